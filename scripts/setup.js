// Readies a checkout for `npm start` and `npm test`: installs the locked dependencies if they are missing, then builds.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const root = path.join(__dirname, "..");

function installed() {
  const { packages } = require("../package-lock.json");
  return Object.entries(packages).every(([folder, { version, optional }]) => {
    if (folder === "" || optional) return true;
    const manifest = path.join(root, folder, "package.json");
    if (!fs.existsSync(manifest)) return false;
    return JSON.parse(fs.readFileSync(manifest, "utf8")).version.replace(/^v/, "") === version;
  });
}

if (!installed()) {
  console.error("Installing dependencies with npm ci");
  // Install scripts stay off: that of @pulumi/kubernetes downloads a plugin, which the sandbox does not need.
  const npm = spawnSync("npm", ["ci", "--ignore-scripts", "--include=dev"], { cwd: root, stdio: "inherit" });
  if (npm.status !== 0) process.exit(1);
}
require("./build").refresh();
