// Runs jest inside a booted sandbox, in a temporary folder. Arguments go to jest.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { report, runCommand, withSandbox } = require("../../bin/load")("sandbox/index.js");

// The sandbox starts this program a second time, in its own namespaces.
const made = !process.env.CROFT_TEST_DIR;
const dir = (process.env.CROFT_TEST_DIR ||= fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "croft-system-"))));
const jest = [process.execPath, require.resolve("jest/bin/jest"), ...process.argv.slice(2)];

// The booted world has no way out, so what its tests install is fetched first. See old-postgresql.ts.
const oldPostgresql = require("../../dist/sandbox/tools.js").installPackage("postgresql=16.14");

withSandbox({ dir, boot: true }, (env) =>
  runCommand([...jest, "--runInBand", "--selectProjects", "system"], {
    ...env,
    CROFT_TEST_ENV: JSON.stringify(env),
    CROFT_TEST_OLD_POSTGRESQL: oldPostgresql,
  }),
)
  .catch(report)
  .finally(() => made && process.env.CROFT_TEST_KEEP !== "1" && fs.rmSync(dir, { recursive: true, maxRetries: 3 }));
