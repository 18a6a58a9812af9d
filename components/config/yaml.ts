import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { isAlias, isMap, isScalar, isSeq, LineCounter, parseAllDocuments, type YAMLError, type YAMLMap } from "yaml";
import { CroftError, type Location, type Problem } from "../core/errors";
import { itemsOf, List, Mapping, type Node, Scalar } from "./tree";

const MAX_BYTES = 8 * 1024 * 1024;
const MAX_VALUES = 1_000_000;

const READ_ERRORS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
};

/** How messages name a file: from the working directory if it is below that. */
export function displayPath(file: string): string {
  const relative = path.relative(process.cwd(), file);
  return relative.startsWith("..") || relative === "" ? file : relative;
}

function decode(bytes: Buffer): string {
  const littleEndian = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0);
  const bigEndian = (bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0);
  const encoding = littleEndian ? "utf-16le" : bigEndian ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

/** A user's text file, in UTF-8 or UTF-16, with Unix line ends. */
export function readText(file: string): string {
  let reason = `it is larger than ${MAX_BYTES / 1024 / 1024} MiB`;
  try {
    if (statSync(file).size <= MAX_BYTES) return decode(readFileSync(file)).replace(/\r\n?/g, "\n");
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    reason = code.includes("ENCODING")
      ? "it is not UTF-8 or UTF-16 text; save it as UTF-8"
      : (READ_ERRORS[code] ?? message);
  }
  throw new CroftError(`cannot read ${displayPath(file)}: ${reason}`);
}

const SYNTAX_FIXES: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "indent with spaces",
  BAD_INDENT: "line it up with its neighbours",
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and quote a value that holds ": "',
  TAG_RESOLVE_FAILED: 'quote a value that starts with "!"',
};

/** Turns one document into a tree, with its aliases and merge keys worked out. */
class Converter {
  readonly #anchors = new Map<string, { node: Node; values: number }>();
  #values = 0;

  constructor(
    private readonly locate: (offset: number) => Location,
    private readonly problems: Problem[],
  ) {}

  convert(source: unknown, near: Location): Node {
    const offset = (source as { range?: number[] } | null)?.range?.[0];
    const at = offset === undefined ? near : this.locate(offset);
    if (isAlias(source)) return this.#alias(source.source, at);
    const before = this.#values++;
    let node: Node = new Scalar(at, null, "");
    if (isScalar(source)) node = new Scalar(at, source.value as Scalar["value"], source.source);
    if (isMap(source)) node = this.#mapping(source, at);
    if (isSeq(source)) {
      node = new List(
        at,
        source.items.map((item) => this.convert(item, at)),
      );
    }
    const anchor = (source as { anchor?: string } | null)?.anchor;
    if (anchor) this.#anchors.set(anchor, { node, values: this.#values - before });
    return node;
  }

  #alias(name: string, at: Location): Node {
    const anchor = this.#anchors.get(name);
    if (!anchor) return this.#refuse(at, "this alias has no anchor before it", 'quote a value that starts with "*"');
    this.#values += anchor.values;
    if (this.#values <= MAX_VALUES) return anchor.node;
    throw new CroftError(`${at.file}:${at.line}:${at.column}: aliases expand to more than ${MAX_VALUES} values`);
  }

  #mapping(source: YAMLMap, at: Location): Mapping {
    const mapping = new Mapping(at);
    const merged: Node[] = [];
    for (const pair of source.items) {
      const key = this.convert(pair.key, at);
      const value = this.convert(pair.value, key.at);
      if (!(key instanceof Scalar)) {
        this.#refuse(key.at, "a key must be text", "fill in {{ ... }} placeholders, or quote them to keep them");
      } else if (key.typed === "<<") {
        merged.push(...(value instanceof List ? itemsOf(value) : [value]));
      } else if (mapping.entries.has(key.typed)) {
        const first = mapping.keys.get(key.typed)?.line;
        this.#refuse(key.at, `the key "${key.typed}" is already given on line ${first}`, "remove one of the two");
      } else if (key.typed === "__proto__") {
        this.#refuse(key.at, 'the key "__proto__" cannot be used', "choose another name");
      } else {
        mapping.set(key.typed, value, key.at);
      }
    }
    for (const other of merged) {
      if (!(other instanceof Mapping)) this.#refuse(other.at, '"<<" merges only maps', "point it at a map");
      else
        for (const [key, node] of other.entries)
          if (!mapping.keys.has(key)) mapping.set(key, node, other.keys.get(key));
    }
    return mapping;
  }

  #refuse(location: Location, message: string, fix: string): Node {
    this.problems.push({ path: [], location, message, fix });
    return new Scalar(location, null, "");
  }
}

/** The documents of a YAML or JSON file, less the empty ones. Undefined where its syntax is broken. */
export function readDocuments(file: string, problems: Problem[]): Node[] | undefined {
  const lineCounter = new LineCounter();
  const shown = displayPath(file);
  const locate = (offset: number): Location => {
    const { line, col } = lineCounter.linePos(offset);
    return { file: shown, line, column: col };
  };
  const text = readText(file);
  // Without prettyErrors, no message quotes a line of the file, which might hold a secret.
  const options = { lineCounter, prettyErrors: false, uniqueKeys: false, schema: "core", resolveKnownTags: false };
  const documents = parseAllDocuments(text, options);
  // One slip in YAML's syntax sets off many more, so the first in each document stands for them all.
  const errors = documents.flatMap(({ errors, warnings }) =>
    [...errors, ...warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED")].slice(0, 1),
  );
  for (const { code, message, pos } of errors) {
    const line = text.slice(text.lastIndexOf("\n", pos[0]) + 1, pos[0] + 1);
    const fix = /[[{].*\$\{/.test(line) ? 'inside [...] or {...}, put "${...}" in quotes' : SYNTAX_FIXES[code];
    const reason = message.replace(/(: |found ).*/s, "");
    problems.push({
      path: [],
      location: locate(pos[0]),
      message: `invalid YAML: ${reason}`,
      fix: fix ?? "check the quotes, brackets and indentation here",
    });
  }
  if (errors.length > 0) return undefined;
  return documents
    .map((document) => new Converter(locate, problems).convert(document.contents, locate(0)))
    .filter((node) => !(node instanceof Scalar && node.value === null));
}
