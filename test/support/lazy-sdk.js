// Preloaded into the Node processes of a test's Pulumi runs. The SDK loads TypeScript and npm's Arborist into both the
// program and the dynamic provider, in case a closure is serialized. This puts that off until one is.
const Module = require("node:module");

const UNUSED = /^(\.\.\/\.\.\/typescript-shim|@npmcli\/arborist)$/;
const load = Module.prototype.require;

Module.prototype.require = function (name) {
  if (!UNUSED.test(name) || !this.filename.includes("/@pulumi/pulumi/runtime/closure/")) return load.call(this, name);
  // The SDK copies a module that lacks this mark, and so would load it.
  return new Proxy({}, { get: (_, key) => key === "__esModule" || load.call(this, name)[key] });
};
