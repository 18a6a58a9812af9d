// Keeps dist/ in step with the sources. Run as a script, it makes the full, type-checked build with declarations.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const root = path.join(__dirname, "..");
const dist = path.join(root, "dist");
const settingsFile = path.join(root, "tsconfig.json");
const stampFile = path.join(dist, ".stamp");
const runtimeFile = path.join(dist, "components/scans/runtime.cjs");
const outputOf = (file) => path.join(dist, path.relative(root, file).replace(/\.ts$/, ".js"));

function filesIn(folder, pattern) {
  // With the types, Node has no need to look at each entry. Every command and provider in a checkout runs this.
  const entries = fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  return entries.filter(({ name }) => pattern.test(name)).map(({ parentPath, name }) => path.join(parentPath, name));
}

/** Writes by rename, because the program and the dynamic provider may both be building. */
function write(file, content) {
  const temporary = `${file}.${process.pid}`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(temporary, content);
  fs.renameSync(temporary, file);
}

/** If any source has changed since the last build, compiles them all without type checks, and drops those that are gone. */
function refresh() {
  const sources = require(settingsFile).include.flatMap((folder) => filesIn(path.join(root, folder), /\.(ts|sh)$/));
  const outputs = [...sources.map(outputOf), runtimeFile];
  const hash = createHash("sha256");
  for (const file of [settingsFile, ...sources]) hash.update(path.relative(root, file)).update(fs.readFileSync(file));
  const stamp = hash.digest("hex");
  if ([stampFile, ...outputs].every(fs.existsSync) && fs.readFileSync(stampFile, "utf8") === stamp) return;

  const { buildSync } = require("esbuild");
  const options = { platform: "node", target: "node20", format: "cjs", loader: { ".sh": "copy" }, write: false };
  const { outputFiles } = buildSync({ ...options, entryPoints: sources, outbase: root, outdir: dist });
  // Until the last line the stamp vouches for nothing, so an interrupted build is done again.
  write(stampFile, "");
  for (const file of filesIn(dist, /\.(js|sh)$/)) if (!outputs.includes(file)) fs.rmSync(file, { force: true });
  for (const { path: file, contents } of outputFiles) write(file, contents);
  write(runtimeFile, require("./bundle")());
  write(stampFile, stamp);
}

/** What is published is TypeScript's own code, which replaces esbuild's, with its declarations. */
function build() {
  fs.rmSync(dist, { recursive: true, force: true });
  refresh();
  if (!require("./compile")(root)) process.exit(1);
}

module.exports = { refresh };
// `npx croft` in a checkout links the package, and so runs `prepare`, with its output hidden. It needs no declarations.
if (require.main === module)
  (process.env.npm_command === "exec" && process.env.npm_lifecycle_event === "prepare" ? refresh : build)();
