const { existsSync } = require("node:fs");
const path = require("node:path");

/** Loads a compiled module. In a checkout it first brings dist/ up to date; an installed package has no build script. */
module.exports = function load(name) {
  const build = path.join(__dirname, "../scripts/build.js");
  if (existsSync(build)) require(build).refresh();
  return require(path.join(__dirname, "../dist", name));
};
