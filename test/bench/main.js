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
/** These need root. */
const BOOTED = ["releases", "switches", "recovery", "postgresql", "sites", "watch"];

// The tests' helpers register their clean-up with jest.
const cleanUps = [];
globalThis.afterAll = (cleanUp) => cleanUps.push(cleanUp);

async function measure(parts) {
  console.log("\n| Measure | Croft | Baseline | Ratio | Target | Result |\n|---|---|---|---|---|---|");
  try {
    for (const part of parts)
      for (const row of await require(`./${part}.ts`).measure()) console.log(`| ${row.join(" | ")} |`);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

async function measureUnbooted(parts) {
  await setUp();
  const stop = () => globalThis.stopSandbox().finally(() => process.exit(1));
  process.once("SIGINT", stop).once("SIGTERM", stop);
  await measure(parts).finally(globalThis.stopSandbox);
  process.off("SIGINT", stop).off("SIGTERM", stop);
}

async function main(named) {
  const all = [...PARTS, ...BOOTED];
  if (!named.every((part) => all.includes(part))) throw new Error(`Name no part, or some of ${all.join(", ")}.`);
  const chosen = named.length > 0 ? named : process.getuid() === 0 ? all : PARTS;
  const [unbooted, booted] = [PARTS, BOOTED].map((parts) => chosen.filter((part) => parts.includes(part)));
  // The booted sandbox starts this program a second time, with that variable.
  if (!process.env.CROFT_TEST_DIR) {
    const cpus = os.cpus();
    const memory = Math.round(os.totalmem() / 2 ** 30);
    console.log(`${cpus.length} x ${cpus[0].model}, ${memory} GiB, Node ${process.version}`);
    if (unbooted.length > 0) await measureUnbooted(unbooted);
  }
  if (booted.length === 0) return;
  await inBootedSandbox({}, (env) => {
    process.env.CROFT_TEST_ENV = JSON.stringify(env);
    return measure(booted).then(() => 0);
  });
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
