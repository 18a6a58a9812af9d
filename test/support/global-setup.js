// Starts one sandbox for the whole jest run, in a temporary folder. Workers inherit its environment.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { sharePlugins } = require("./shared-plugins");

module.exports = async function setup() {
  const { startSandbox } = require("../../bin/load")("sandbox/index.js");
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "croft-test-")));
  const remove = () => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  const official = process.env.CROFT_TEST_OFFICIAL === "1";
  const sandbox = await startSandbox({
    dir,
    official,
    reuse: false,
    log: (banner) => console.error(`\n${banner}`),
  }).catch((error) => {
    remove();
    throw error;
  });
  // These commands reach only the sandbox, so they need none of the machine's CAs, which Node would parse at every start.
  process.env.CROFT_TEST_ENV = JSON.stringify({ ...sandbox.env, NODE_EXTRA_CA_CERTS: undefined });
  globalThis.stopSandbox = () => sandbox.stop().then(() => process.env.CROFT_TEST_KEEP === "1" || remove());
  if (!official) await sharePlugins(sandbox.env);
};
