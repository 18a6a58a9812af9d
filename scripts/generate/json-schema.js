// The JSON Schema of a config file as people write it. It accepts what the loader does: see docs/config.md, "Forms".
// Any entry may be completed by an environment or a manifest, so it requires only what identifies one.

const INTERPOLATED = String.raw`\$\{(env|file|secret):`;
const NUMBER = String.raw`[-+]?\d+(\.\d+)?`;
const TRUTHS = { true: ["true", "yes", "on"], false: ["false", "no", "off"] };

const ref = (pointer) => ({ $ref: `#/definitions/${pointer}` });
const idOf = ({ path }) => path.replace(/\W+/g, ".").replace(/\.$/, "") || "layer";
const snakeCase = (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const either = (schemas) => (schemas.length === 1 ? schemas[0] : { anyOf: schemas });

/** Matches a word in any case, and in snake_case. */
const spellings = (word) =>
  word.replace(/[a-z]|[-_.]/gi, (sign, index) => {
    if (/[-_.]/.test(sign)) return sign === "." ? "\\." : "[-_]?";
    const isHump = /[A-Z]/.test(sign) && index > 0;
    return `${isHump ? "[-_]?" : ""}[${sign.toLowerCase()}${sign.toUpperCase()}]`;
  });
const anyWord = (words) =>
  words
    .flatMap((word) => TRUTHS[word] ?? word)
    .map(spellings)
    .join("|");

/** Text that the loader reads as another kind of value. Editors show the message in the place of the pattern. */
const readAs = (pattern, expected) => ({
  pattern: `^\\s*(${pattern})\\s*$|${INTERPOLATED}`,
  patternErrorMessage: `Must be ${expected}.`,
});

/** The entry has one of these types. */
const typeIs = (types) => ({
  required: ["type"],
  properties: { type: { type: "string", pattern: `^(${anyWord(types.map(({ type }) => type))})$` } },
});

/** `null` is a value of every key: it is the same as leaving the key out, or removes it in an environment. */
function schemaOf(form) {
  switch (form.kind) {
    case "text":
      return { type: ["string", "number", "boolean", "null"] };
    case "boolean":
      return ref("boolean");
    case "number":
      return {
        type: [form.whole ? "integer" : "number", "string", "null"],
        minimum: form.least,
        maximum: form.most,
        ...(form.gigabytes
          ? readAs(`${NUMBER}( ?[gGtT][iI]?[bB]?)?`, "a number of GB, such as 16, 16GB or 1TB")
          : readAs(NUMBER, "a number")),
      };
    case "words": {
      const written = readAs(anyWord(form.words), `one of: ${form.words.join(", ")}`);
      return { anyOf: [{ enum: form.words }, { type: ["string", "null"], ...written }] };
    }
    case "list":
      return { type: ["array", "null"], items: valueOf(form.items) };
    case "map":
      return { type: ["object", "null"], additionalProperties: valueOf(form.values) };
    case "shape":
      return { allOf: [ref(idOf(form.shape))] };
    case "types": {
      const known = form.types.map(({ type, shape }) => ({ const: type, description: shape.keys[0].description }));
      return {
        type: "object",
        properties: { type: { anyOf: [...known, { type: ["string", "null"] }] } },
        allOf: form.types.map((one) => ({ if: typeIs([one]), then: ref(idOf(one.shape)) })),
      };
    }
  }
}

function valueOf(forms) {
  const schemas = forms.map(schemaOf).map((schema) => (schema.$ref ? { allOf: [schema] } : schema));
  return forms.length === 0 ? {} : either(schemas);
}

const describe = ({ description, fallback, required }) =>
  [description, required && "Required.", fallback && `Default: ${fallback}`].filter(Boolean).join("\n\n");

/** Other spellings are patterns, so that editors accept them and do not offer them. */
function otherSpellings(shape) {
  const snakes = shape.keys.map(({ name }) => [snakeCase(name), name]).filter(([snake, name]) => snake !== name);
  const all = [...snakes, ...Object.entries(shape.aliases)];
  const patterns = all.map(([spelling, name]) => [`^${spelling}$`, ref(`${idOf(shape)}/properties/${name}`)]);
  return patterns.length > 0 ? Object.fromEntries(patterns) : undefined;
}

const definitionOf = (shape) => ({
  type: ["object", "null"],
  properties: Object.fromEntries(
    shape.keys.map((key) => [
      key.name,
      { description: describe(key), examples: key.example && [key.example.value], ...valueOf(key.forms) },
    ]),
  ),
  patternProperties: otherSpellings(shape),
  additionalProperties: shape.open,
});

module.exports = function jsonSchema({ root, shapes }) {
  const definitions = Object.fromEntries(shapes.map((shape) => [idOf(shape), definitionOf(shape)]));
  const inEnvironments = (schema) => ({ properties: { environments: { additionalProperties: schema } } });
  Object.assign(definitions.layer.properties.environments, {
    type: ["object", "null"],
    additionalProperties: { allOf: [ref("layer")], properties: { environments: { type: "null" } } },
  });

  const typedLists = root.keys.flatMap(({ name, forms }) => {
    const types = forms[0]?.items?.[0].types;
    return types ? [{ name, types }] : [];
  });
  const eachEntry = (rule) => ({
    properties: Object.fromEntries(typedLists.map(({ name, types }) => [name, { items: rule(types) }])),
  });
  const noPlugins = { properties: { plugins: { maxItems: 0 } } };

  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    $comment: "Written by `npm run generate` from the zod schemas.",
    title: "Croft config",
    type: "object",
    required: ["name"],
    allOf: [ref("layer"), eachEntry(() => ({ required: ["type"] }))],
    // Without plugins, every type is a built-in one, and an override that gives none must fit one of them.
    if: { allOf: [noPlugins, inEnvironments(noPlugins)] },
    then: { allOf: [ref("builtIn"), inEnvironments(ref("builtIn"))] },
    definitions: {
      ...definitions,
      boolean: { type: ["boolean", "string", "null"], ...readAs(anyWord([true, false]), "true or false") },
      builtIn: eachEntry((types) => ({
        properties: { type: schemaOf({ kind: "words", words: types.map(({ type }) => type) }) },
        if: { required: ["type"], properties: { type: { type: "string" } } },
        else: either(types.map(({ shape }) => ref(idOf(shape)))),
      })),
    },
  };
  return `${JSON.stringify(schema, undefined, 2)}\n`;
};
