// The releases that a stack may have been deployed with, built from git's history.
const fs = require("node:fs");
const path = require("node:path");
const { checkout, copyCheckout, pack, packCopy, run } = require("./pack");

/** Each is upgraded straight to the checkout. */
const RELEASES = [
  "6b634ef", // Format version 1
];

/** No install scripts: that of @pulumi/kubernetes would download a plugin. */
const FLAGS = ["--ignore-scripts", "--prefer-offline"];

function packRelease(commit, folder) {
  fs.mkdirSync(folder, { recursive: true });
  // This fails in a shallow clone, which `git fetch --unshallow` completes.
  run(checkout, ["git", "archive", "--output", `${folder}.tar`, commit]);
  run(folder, ["tar", "--extract", "--file", `${folder}.tar`]);
  run(folder, ["npm", "ci", ...FLAGS]);
  return pack(folder);
}

/**
 * For each release, COMMIT/before is a project that has installed its package, and COMMIT/after is the same project once
 * it has installed the checkout's. Returns the folder.
 */
function installReleases(folder) {
  copyCheckout(path.join(folder, "checkout"));
  const newest = packCopy(path.join(folder, "checkout"));
  for (const commit of RELEASES) {
    const [source, before, after] = ["source", "before", "after"].map((name) => path.join(folder, commit, name));
    const released = packRelease(commit, source);
    // The versions of Pulumi's packages that the release was tested with.
    const { peerDependencies, devDependencies } = require(path.join(source, "package.json"));
    const peers = Object.keys(peerDependencies).map((name) => `${name}@${devDependencies[name]}`);
    fs.mkdirSync(before);
    fs.writeFileSync(path.join(before, "package.json"), "{}");
    run(before, ["npm", "install", ...FLAGS, released, ...peers]);
    // npm replaces a package's folder and changes no file in it, so the two can share their files.
    run(folder, ["cp", "--archive", "--link", before, after]);
    run(after, ["npm", "install", ...FLAGS, newest]);
    fs.rmSync(source, { recursive: true });
  }
  return folder;
}

module.exports = { RELEASES, installReleases };
