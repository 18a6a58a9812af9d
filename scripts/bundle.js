// Bundles the program that scan pods run into one file, with the licences of the packages in it.
const fs = require("node:fs");
const path = require("node:path");

const root = path.join(__dirname, "..");

function licenceOf(folder) {
  const name = fs.readdirSync(path.join(root, folder)).find((file) => /^licen[cs]e/i.test(file));
  const { license } = require(path.join(root, folder, "package.json"));
  const text = name ? fs.readFileSync(path.join(root, folder, name), "utf8") : license;
  return `/* ${folder.split("node_modules/").at(-1)}\n${text.replaceAll("*/", "* /").trim()}\n*/\n`;
}

module.exports = function bundle() {
  const { outputFiles, metafile } = require("esbuild").buildSync({
    absWorkingDir: root,
    entryPoints: ["components/scans/runtime/main.ts"],
    bundle: true,
    minify: true,
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    preserveSymlinks: true,
    metafile: true,
    write: false,
  });
  const inputs = Object.keys(Object.values(metafile.outputs)[0].inputs);
  const packages = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return outputFiles[0].text + [...packages].sort().map(licenceOf).join("");
};
