// npm run bench [-- PART...]: measures Croft beside its baselines in a sandbox, and prints a Markdown table.
const fs = require("node:fs");
const os = require("node:os");
const setUp = require("../support/global-setup");

require.extensions[".ts"] = (module, file) => {
  const { code } = require("esbuild").transformSync(fs.readFileSync(file, "utf8"), { loader: "ts", format: "cjs" });
  module._compile(code, file);
};

const PARTS = ["preview", "secrets", "scale", "guids"];

async function main(chosen) {
  const unknown = chosen.find((part) => !PARTS.includes(part));
  if (unknown) throw new Error(`There is no part "${unknown}". Name none, or some of: ${PARTS.join(", ")}.`);
  await setUp();
  const stop = () => globalThis.stopSandbox().finally(() => process.exit(1));
  process.once("SIGINT", stop).once("SIGTERM", stop);
  try {
    const cpus = os.cpus();
    console.log(
      `${cpus.length} x ${cpus[0].model}, ${Math.round(os.totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
    );
    console.log("| Measure | Croft | Baseline | Ratio | Target | Result |\n|---|---|---|---|---|---|");
    for (const part of chosen.length > 0 ? chosen : PARTS)
      for (const row of await require(`./${part}.ts`).measure()) console.log(`| ${row.join(" | ")} |`);
  } finally {
    await globalThis.stopSandbox();
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
