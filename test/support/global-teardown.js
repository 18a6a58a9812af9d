module.exports = () => globalThis.stopSandbox?.();
