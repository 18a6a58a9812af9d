// docs/reference.md: a section for each map of the config, in the order of the file.

const INTRODUCTION = `# Config reference

<!-- Written by \`npm run generate\` from the zod schemas and their JSDoc. Edit those. -->

This page lists every key of the [config file](config.md). In a heading, \`[]\` stands for each entry of a list,
\`[docker]\` for an entry of that type, and \`*\` for a key that you choose. Values may be [written in several ways](config.md#forms).

| Type | Meaning |
| --- | --- |
| name | At most 63 lower-case letters, digits and hyphens, with no hyphen at either end |
| duration | Such as \`90s\`, \`1h30m\` or \`30d\`, from 1 second to 100 years |
| path | A file or folder, relative to the config file's folder |
| secret | Masked when the config is printed. Give it as \`\${secret:path}\` or \`\${env:NAME}\`. |`;

/** Fewer keys than this are repeated, which is quicker to read than a link. */
const WORTH_A_LINK = 4;

const code = (text) => `\`${text}\``;
const isMain = (path) => !/[. ]/.test(path.replace(/^(s3|scans)\./, ""));
const titleOf = ({ path }) => (path ? code(path) : "Top level");
const anchorOf = (shape) =>
  titleOf(shape)
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
const link = (shape, text = titleOf(shape)) => `[${text}](#${anchorOf(shape)})`;

function numberType({ whole, least, most, gigabytes }) {
  const range = least === undefined ? "" : most === undefined ? `, from ${least}` : `, ${least} to ${most}`;
  return `${gigabytes ? "GB" : whole ? "integer" : "number"}${range}`;
}

function formType(form) {
  const inner = (forms) => (forms.length > 1 ? `(${typeOf(forms)})` : typeOf(forms));
  switch (form.kind) {
    case "text":
      return form.label;
    case "boolean":
      return "boolean";
    case "number":
      return numberType(form);
    case "words":
      return form.words.map(code).join(", ");
    case "list":
      return `list of ${inner(form.items)}`;
    case "map":
      return form.values.length > 0 ? `map of ${inner(form.values)}` : "map";
    case "shape":
      return link(form.shape, /\((\w+)\)$/.exec(form.shape.path)?.[1] ?? "keys");
    case "types":
      return form.types.map(({ type, shape }) => link(shape, code(type))).join(", ");
  }
}

const typeOf = (forms) => forms.map(formType).join(" or ") || "any";

/** A default is a value, or a phrase. */
function defaultOf({ required, fallback = "" }) {
  if (required) return "required";
  const isValue = /^[^\s`]+$/.test(fallback) && !/^(none|all|anywhere|self-signed)$/.test(fallback);
  return isValue ? code(fallback.replaceAll('"', "")) : fallback.replace(/"([^"\s]+)"/g, "`$1`");
}

function row(key) {
  const type = key.name === "environments" ? "map of overrides" : typeOf(key.forms);
  const description = key.example ? `${key.description} Example: ${code(key.example.text)}` : key.description;
  const cells = [code(key.name), key.secret ? `${type}, secret` : type, defaultOf(key), description];
  // Outside code, Markdown would take <name> for a tag.
  const escape = (cell) => cell.replace(/`[^`]*`|</g, (part) => (part === "<" ? "&lt;" : part)).replaceAll("|", "\\|");
  return `| ${cells.map(escape).join(" | ")} |`;
}

/** `homes` holds, for each key that is described already, the shape in whose section that is. */
function section(shape, homes) {
  const borrowed = [...new Set(shape.keys.map(({ place }) => homes.get(place)))]
    .map((home) => ({ home, keys: shape.keys.filter(({ place }) => homes.get(place) === home) }))
    .filter(({ home, keys }) => home && keys.length >= WORTH_A_LINK);
  const own = shape.keys.filter((key) => !borrowed.some(({ keys }) => keys.includes(key)));
  for (const { place } of own) if (!homes.has(place)) homes.set(place, shape);
  const elsewhere = shape.uses.slice(1);
  return [
    `${isMain(shape.path) ? "##" : "###"} ${titleOf(shape)}`,
    elsewhere.length > 0 && `The same keys apply at ${elsewhere.map(code).join(", ")}.`,
    own.length > 0 &&
      ["| Key | Type | Default | Description |", "| --- | --- | --- | --- |", ...own.map(row)].join("\n"),
    ...borrowed.map(
      ({ home, keys }) => `Also has these keys of ${link(home)}: ${keys.map(({ name }) => code(name)).join(", ")}.`,
    ),
    shape.open && "Any other key is passed through unchanged.",
  ].filter(Boolean);
}

module.exports = function reference({ shapes }) {
  const homes = new Map();
  const parts = shapes.filter(({ path }) => path && isMain(path)).map((shape) => link(shape));
  return `${[INTRODUCTION, `Go to: ${parts.join(", ")}.`, ...shapes.flatMap((shape) => section(shape, homes))].join("\n\n")}\n`;
};
