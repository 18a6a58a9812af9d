// An ESLint rule. Those that are published pass over imports of types, and a circle of types is as hard to read as any.
const fs = require("node:fs");
const path = require("node:path");
const ts = require("typescript");

/** What a file imports or requires of the project's own TypeScript, each with its place in the text. */
function importsIn(file, text) {
  return ts.preProcessFile(text, true, true).importedFiles.flatMap(({ fileName, pos }) => {
    const stem = path.resolve(path.dirname(file), fileName);
    const target = fileName.startsWith(".") && [`${stem}.ts`, path.join(stem, "index.ts")].find(fs.existsSync);
    return target ? [{ target, pos }] : [];
  });
}

const known = new Map();

function savedImports(file) {
  const { mtimeMs } = fs.statSync(file);
  if (known.get(file)?.mtimeMs !== mtimeMs) {
    known.set(file, { mtimeMs, imports: importsIn(file, fs.readFileSync(file, "utf8")) });
  }
  return known.get(file).imports;
}

module.exports = {
  create: ({ filename, sourceCode, cwd, report }) => ({
    Program() {
      const ways = new Map(importsIn(filename, sourceCode.text).map(({ target, pos }) => [target, { pos, files: [] }]));
      // A map's iterator also visits what is added meanwhile, so the shortest way back is found first.
      for (const [file, { pos, files }] of ways) {
        if (file === filename) {
          const circle = [filename, ...files, file].map((it) => path.relative(cwd, it)).join(" -> ");
          return report({ loc: sourceCode.getLocFromIndex(pos), message: `This import makes a circle: ${circle}` });
        }
        for (const { target } of savedImports(file)) {
          if (!ways.has(target)) ways.set(target, { pos, files: [...files, file] });
        }
      }
    },
  }),
};
