// Keeps dist/ in step with the sources. Run as a script, it makes the full, type-checked build with declarations.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const root = path.join(__dirname, "..");
const dist = path.join(root, "dist");
const stampFile = path.join(dist, ".stamp.json");
const runtimeFile = path.join(dist, "components/scans/runtime.cjs");
const read = (file) => fs.readFileSync(path.join(root, file));
const outputOf = (file) => path.join(dist, file.replace(/\.ts$/, ".js"));

/** Every file that goes into dist/, with a digest of its content and of the compiler's settings. */
function digests() {
  const settings = read("tsconfig.json");
  const files = JSON.parse(settings)
    .include.filter((folder) => fs.existsSync(path.join(root, folder)))
    // With the types, Node has no need to look at each entry. Every command and provider in a checkout runs this.
    .flatMap((folder) => fs.readdirSync(path.join(root, folder), { recursive: true, withFileTypes: true }))
    .filter(({ name }) => /\.(ts|sh)$/.test(name))
    .map(({ parentPath, name }) => path.relative(root, path.join(parentPath, name)));
  return Object.fromEntries(
    files.map((file) => [file, createHash("sha256").update(settings).update(read(file)).digest("hex")]),
  );
}

/** Writes by rename, because the program and the dynamic provider may both be building. */
function write(file, content) {
  const temporary = `${file}.${process.pid}`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(temporary, content);
  fs.renameSync(temporary, file);
}

function compile(file) {
  if (!file.endsWith(".ts")) return read(file);
  const ts = require("typescript");
  const { options } = ts.convertCompilerOptionsFromJson(JSON.parse(read("tsconfig.json")).compilerOptions, root);
  const { outputText, diagnostics } = ts.transpileModule(read(file).toString(), {
    fileName: path.join(root, file),
    reportDiagnostics: true,
    compilerOptions: { ...options, module: ts.ModuleKind.CommonJS },
  });
  if (diagnostics.length > 0) {
    const host = { getCanonicalFileName: String, getCurrentDirectory: () => root, getNewLine: () => "\n" };
    throw new Error(`Croft's sources do not compile:\n${ts.formatDiagnostics(diagnostics, host)}`);
  }
  return outputText;
}

/** Recompiles the files that changed since the last build, without type checks, and drops those that are gone. */
function refresh() {
  const before = fs.existsSync(stampFile) ? JSON.parse(fs.readFileSync(stampFile, "utf8")) : {};
  const now = digests();
  const changed = Object.keys(now).filter((file) => now[file] !== before[file] || !fs.existsSync(outputOf(file)));
  const gone = Object.keys(before).filter((file) => !(file in now));
  if (changed.length + gone.length === 0 && fs.existsSync(runtimeFile)) return;
  // Until the last line the stamp vouches for none of these, so an interrupted build is done again.
  write(stampFile, JSON.stringify({ ...before, ...Object.fromEntries([...changed, ...gone].map((f) => [f, ""])) }));
  for (const file of gone) fs.rmSync(outputOf(file), { force: true });
  for (const file of changed) write(outputOf(file), compile(file));
  write(runtimeFile, require("./bundle")());
  write(stampFile, JSON.stringify(now));
}

/** The compiler writes the code and its declarations, and `refresh` what is then still missing. */
function build() {
  const now = digests();
  fs.rmSync(dist, { recursive: true, force: true });
  if (!require("./compile")(root)) process.exit(1);
  write(stampFile, JSON.stringify(now));
  refresh();
}

module.exports = { refresh };
// `npx croft` in a checkout links the package, and so runs `prepare`, with its output hidden. It needs no declarations.
if (require.main === module)
  (process.env.npm_command === "exec" && process.env.npm_lifecycle_event === "prepare" ? refresh : build)();
