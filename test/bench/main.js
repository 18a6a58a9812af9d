// npm run bench [-- PART...]: measures Croft beside its baselines in a sandbox, and prints a Markdown table.
const fs = require("node:fs");
const os = require("node:os");
const { inBootedSandbox } = require("../support/booted");
const setUp = require("../support/global-setup");

require.extensions[".ts"] = (module, file) => {
  const { code } = require("esbuild").transformSync(fs.readFileSync(file, "utf8"), { loader: "ts", format: "cjs" });
  module._compile(code, file);
};

const PARTS = ["preview", "secrets", "scale", "guids", "limits"];
/** These need root, and run only when they are named. */
const BOOTED = ["releases", "switches", "recovery", "postgresql", "sites", "watch"];

// The tests' helpers register their clean-up with jest.
const cleanUps = [];
globalThis.afterAll = (cleanUp) => cleanUps.push(cleanUp);

async function measure(parts) {
  const cpus = os.cpus();
  console.log(
    `${cpus.length} x ${cpus[0].model}, ${Math.round(os.totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
  );
  console.log("| Measure | Croft | Baseline | Ratio | Target | Result |\n|---|---|---|---|---|---|");
  try {
    for (const part of parts)
      for (const row of await require(`./${part}.ts`).measure()) console.log(`| ${row.join(" | ")} |`);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

async function main(chosen) {
  if (chosen.length > 0 && chosen.every((part) => BOOTED.includes(part))) {
    return inBootedSandbox({}, (env) => {
      process.env.CROFT_TEST_ENV = JSON.stringify(env);
      return measure(chosen).then(() => 0);
    });
  }
  if (!chosen.every((part) => PARTS.includes(part))) {
    throw new Error(`Name no part, some of ${PARTS.join(", ")}, or some of ${BOOTED.join(", ")}.`);
  }
  await setUp();
  const stop = () => globalThis.stopSandbox().finally(() => process.exit(1));
  process.once("SIGINT", stop).once("SIGTERM", stop);
  await measure(chosen.length > 0 ? chosen : PARTS).finally(globalThis.stopSandbox);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
