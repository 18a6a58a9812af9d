// The random and tls stand-ins keep no state and take no settings, so one process of each can serve a whole sandbox.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");

/** Starts both until this process ends. A run with CROFT_TEST_WARM set is sent to them, and any other starts its own. */
exports.sharePlugins = async function ({ PULUMI_HOME }) {
  for (const name of ["random", "tls"]) {
    const main = require.resolve(`../../dist/sandbox/plugins/${name}/main`);
    const plugin = spawn(process.execPath, [main], { stdio: ["ignore", "pipe", "ignore"] });
    const [line] = await once(plugin.stdout, "data");
    plugin.stdout.destroy();
    plugin.unref();
    const launcher = path.join(PULUMI_HOME, "plugins", `resource-${name}-v999.0.0`, `pulumi-resource-${name}`);
    // The engine reads a port from a plugin, and holds its input open for as long as it runs.
    const shortcut = `[ -z "$CROFT_TEST_WARM" ] || { echo ${Number(line)}; exec cat; }`;
    fs.writeFileSync(launcher, fs.readFileSync(launcher, "utf8").replace("\n", `\n${shortcut}\n`));
  }
};
