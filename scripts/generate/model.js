// The config file as plain data, which the JSON Schema and the reference are both written from.
//
// A shape is a map with fixed keys: { path, uses, keys, aliases, open }. One that several keys share is there once.
// A key is { name, place, description, fallback, example, required, secret, forms }.
// An example is { text, value }. Its text is `key: value`, written so that it is both YAML and TypeScript.
// A form is one way to write a value. Its `kind` is text, number, boolean, words, list, map, shape or types.
const { parse } = require("yaml");
const { z } = require("zod");
const commentOf = require("./comments");
const { fieldOf, wordsOf } = require("../../components/config/fields");
const { layerSchema } = require("../../components/config/schema");
const { duration, marksOf, name } = require("../../components/core/schema/parts");
const { registry } = require("../../components/services/registry");

const isTyped = (form) => form instanceof z.ZodObject && form.shape.type instanceof z.ZodLiteral;
const refines = (form, base) => form.def.checks?.includes(base.def.checks[0]);
const bound = (limit) => (Math.abs(limit ?? Infinity) < Number.MAX_SAFE_INTEGER ? limit : undefined);

function textForm(form, marks) {
  const label = marks.path ? "path" : refines(form, duration) ? "duration" : refines(form, name) ? "name" : "text";
  return { kind: "text", label };
}

function exampleOf(name, schema, { place, example: text }) {
  if (text === undefined) return undefined;
  const value = parse(text)?.[name];
  if (value === undefined) throw new Error(`${place}: the @example must be written as "${name}: VALUE"`);
  const { error } = schema.safeParse(value);
  if (error) throw new Error(`${place}: the @example of ${name} is invalid:\n${z.prettifyError(error)}`);
  return { text, value };
}

module.exports = function readModel() {
  const shapes = new Map();
  const undocumented = new Set();

  function keyOf(name, schema, path) {
    const comment = commentOf(schema) ?? { place: path };
    const { place, description, fallback } = comment;
    const example = exampleOf(name, schema, comment);
    if (!description) undocumented.add(`${place}: ${name}`);
    const required = !schema.safeParse(undefined).success;
    const { secret } = fieldOf(schema).marks;
    return { name, place, description, fallback, example, required, secret, forms: formsOf(schema, path) };
  }

  function shapeOf(form, path) {
    const entries = Object.entries(form.shape);
    const identity = entries.map(([name, schema]) => commentOf(schema)?.place ?? `${path}.${name}`).join();
    if (!shapes.has(identity)) {
      const open = form.def.catchall instanceof z.ZodUnknown;
      const shape = { path, uses: [], aliases: marksOf(form).aliases ?? {}, open };
      shapes.set(identity, shape);
      shape.keys = entries.map(([name, schema]) => keyOf(name, schema, path ? `${path}.${name}` : name));
    }
    shapes.get(identity).uses.push(path);
    return shapes.get(identity);
  }

  /** None where anything goes. */
  function formsOf(schema, path) {
    const { forms, marks } = fieldOf(schema);
    if (forms.length > 1 && forms.every(isTyped)) {
      const types = forms.map((form) => [form.shape.type.value, form]);
      const typed = types.map(([type, form]) => ({ type, shape: shapeOf(form, path.replace(/\[\]$/, `[${type}]`)) }));
      return [{ kind: "types", types: typed }];
    }
    const maps = forms.filter((form) => form instanceof z.ZodObject);
    return forms.map((form) => {
      if (form.def.type === "string") return textForm(form, marks);
      if (form instanceof z.ZodBoolean) return { kind: "boolean" };
      if (wordsOf(form).length > 0) return { kind: "words", words: wordsOf(form) };
      if (form instanceof z.ZodArray) return { kind: "list", items: formsOf(form.element, `${path}[]`) };
      if (form instanceof z.ZodRecord) return { kind: "map", values: formsOf(form.valueType, `${path}.*`) };
      if (form instanceof z.ZodNumber) {
        const [least, most] = [form.minValue, form.maxValue].map(bound);
        return { kind: "number", whole: form.isInt, least, most, gigabytes: marks.gigabytes };
      }
      if (!(form instanceof z.ZodObject)) throw new Error(`${path}: there is no form for zod's ${form.def.type}`);
      // Several maps in one place are told apart by their first key.
      const suffix = maps.indexOf(form) > 0 ? ` (${Object.keys(form.shape)[0]})` : "";
      return { kind: "shape", shape: shapeOf(form, path + suffix) };
    });
  }

  const root = shapeOf(layerSchema(registry()), "");
  if (undocumented.size > 0) throw new Error(`These keys need a JSDoc comment:\n${[...undocumented].join("\n")}`);
  return { root, shapes: [...shapes.values()] };
};
