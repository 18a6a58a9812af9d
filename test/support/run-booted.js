// run-booted.js NAME [JEST ARGUMENT...]: runs one system test file inside a booted sandbox.
const fs = require("node:fs");
const path = require("node:path");
const { inBootedSandbox } = require("./booted");
const { installReleases } = require("./released");
const { sharePlugins } = require("./shared-plugins");
const { runCommand } = require("../../dist/sandbox");
const { extraFiles } = require("../../dist/sandbox/boot/guest-files");
const { installPackage } = require("../../dist/sandbox/tools");

/** What a file needs beyond guests. The booted world has no way out, so what it installs is fetched first. */
const NEEDS = {
  "moving-in": { cluster: true, fetch: () => ({ CROFT_TEST_OLD_POSTGRESQL: installPackage("postgresql=16.14") }) },
  scans: { cluster: true },
  upgrade: { cluster: true, fetch: (dir) => ({ CROFT_TEST_RELEASES: installReleases(path.join(dir, "releases")) }) },
};

const [name, ...args] = process.argv.slice(2);
const file = path.join(__dirname, "../system", `${name}.test.ts`);
const jest = [process.execPath, require.resolve("jest/bin/jest"), "--selectProjects", "system", "--runInBand"];

void inBootedSandbox(NEEDS[name] ?? {}, async (env) => {
  await sharePlugins(env);
  const restic = path.join(extraFiles(env.CROFT_SANDBOX_DIR), "usr/local/sbin/restic");
  fs.cpSync(path.join(__dirname, "quick-restic.sh"), restic);
  return runCommand([...jest, "--verbose", "--runTestsByPath", file, ...args], {
    ...env,
    CROFT_TEST_ENV: JSON.stringify(env),
  });
});
