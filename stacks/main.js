// Pulumi runs this file, and not the compiled program, so that a changed source is always rebuilt first.
module.exports = require("../bin/load")("stacks/index.js");
