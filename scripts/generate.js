// Writes the config's JSON Schema and its reference page from the zod schemas. With --check, it only compares.
const fs = require("node:fs");
const path = require("node:path");
const jsonSchema = require("./generate/json-schema");
const readModel = require("./generate/model");
const reference = require("./generate/reference");

const model = readModel();
const outputs = { "cloud.schema.json": jsonSchema(model), "docs/reference.md": reference(model) };

for (const [name, text] of Object.entries(outputs)) {
  const file = path.join(__dirname, "..", name);
  if (!process.argv.includes("--check")) fs.writeFileSync(file, text);
  else if (!fs.existsSync(file) || fs.readFileSync(file, "utf8") !== text) {
    console.error(`${name} is stale.\n    fix: npm run generate`);
    process.exitCode = 1;
  }
}
