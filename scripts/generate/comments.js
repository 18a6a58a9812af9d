// Lets `require` load the TypeScript sources, such that the schema under each key of a zod shape knows that key's JSDoc.
const fs = require("node:fs");
const path = require("node:path");
const { transformSync } = require("esbuild");
const ts = require("typescript");
const { z } = require("zod");

const comments = new WeakMap();

/** Many keys share one schema, so each gets a copy. */
function commented(comment, value) {
  if (!(value instanceof z.ZodType)) return value;
  const copy = value.clone();
  comments.set(copy, comment);
  return copy;
}

function commentOf(node, source) {
  const { line, character } = source.getLineAndCharacterOfPosition(node.getStart(source));
  const jsDoc = node.jsDoc?.at(-1);
  const textOf = (part) => ts.getTextOfJSDocComment(part?.comment)?.replace(/\s+/g, " ");
  const tag = (name) => textOf(jsDoc?.tags?.find(({ tagName }) => tagName.text === name));
  return {
    place: `${path.relative(process.cwd(), source.fileName)}:${line + 1}:${character + 1}`,
    description: textOf(jsDoc),
    fallback: tag("default"),
    example: tag("example"),
  };
}

/** Rewrites each `key: value` as `key: module.commented(comment, value)`. */
function instrument(file, text) {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
  const insertions = [];
  const visit = (node) => {
    const call = () => `module.commented(${JSON.stringify(commentOf(node, source))}, `;
    if (ts.isShorthandPropertyAssignment(node)) insertions.push([node.end, `: ${call()}${node.name.text})`]);
    if (ts.isPropertyAssignment(node)) insertions.push([node.initializer.pos, call()], [node.end, ")"]);
    ts.forEachChild(node, visit);
  };
  visit(source);
  return insertions
    .sort(([a], [b]) => b - a)
    .reduce((result, [at, added]) => result.slice(0, at) + added + result.slice(at), text);
}

require.extensions[".ts"] = (module, file) => {
  const text = fs.readFileSync(file, "utf8");
  const source = /^import \{ z \} from "zod"/m.test(text) ? instrument(file, text) : text;
  const { code } = transformSync(source, { loader: "ts", format: "cjs", target: "node20", sourcefile: file });
  Object.assign(module, { commented })._compile(code, file);
};

/** The `place`, `description`, `fallback` (its `@default`) and `example` of the key that holds this schema. */
module.exports = (schema) => comments.get(schema);
