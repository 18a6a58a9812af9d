// Pulumi would type-check a TypeScript entry at every run.
require("../bin/load")("policy/index.js");
