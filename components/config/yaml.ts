// Reads a YAML or JSON file into trees, and explains the errors in its syntax.
import * as YAML from "yaml";
import type { Location, Problem } from "../core/errors";
import { displayPath, readText } from "../core/files";
import { formatCount, LIMITS } from "../core/schema/limits";
import { type Budget, LimitError } from "./budget";
import { entriesOf, isNull, itemsOf, List, Mapping, type Node, Scalar } from "./tree";

type Locate = (offset: number) => Location;

const OPTIONS = { schema: "core", resolveKnownTags: false, uniqueKeys: false, prettyErrors: false } as const;
const PUNCTUATION = /[-?:,[\]{}&*!"'\\\n]/g;

const SYNTAX_FIXES: Partial<Record<YAML.YAMLError["code"], string>> = {
  TAB_AS_INDENT: "indent with spaces",
  BAD_INDENT: "line it up with its neighbours",
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and quote a value that holds ": "',
  TAG_RESOLVE_FAILED: 'quote a value that starts with "!"',
  BAD_DQ_ESCAPE: "put text with backslashes, such as a Windows path, in single quotes",
};

/** What comes along with text that is copied from a page or a chat. */
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "remove the ``` lines around the text"],
  [/[\u00a0\u2000-\u200b\u202f\u3000]/, "there is a no-break or invisible space here; retype it as a plain one"],
];

const tooDeep = (at: Location): LimitError =>
  new LimitError(at, `maps and lists are nested more than ${LIMITS.depth} deep`, "close a bracket, or flatten them");

/** No message quotes a line of the file, which might hold a secret. */
function explain({ pos: [offset], code, message }: YAML.YAMLError, text: string, locate: Locate): Problem {
  if (code === "RESOURCE_EXHAUSTION") throw tooDeep(locate(offset));
  const start = text.lastIndexOf("\n", offset) + 1;
  const before = text.slice(start, offset + 1);
  const bracket = before.search(/[[{]/);
  const unquoted = bracket >= 0 && before.includes("${", bracket + 1);
  const nearby = text.slice(start, offset + 200).split("\n", 2);
  const pasted = PASTED.find(([pattern]) => nearby.some((line) => pattern.test(line)))?.[1];
  const marked = /: +(\*[ /]|@)/.test(nearby[0] ?? "")
    ? 'quote a value that starts with "*" or "@", such as a schedule'
    : undefined;
  const fix = unquoted ? 'inside [...] or {...}, put "${...}" in quotes' : (pasted ?? SYNTAX_FIXES[code] ?? marked);
  return {
    path: [],
    location: locate(offset),
    message: `invalid YAML: ${message.replace(/(: |found | \\).*/s, "").slice(0, 200)}`,
    fix: fix ?? "check the quotes, brackets and indentation here",
  };
}

/** One error sets off many more, so a document's first stands for them all. An unknown tag counts as one. */
function firstError({ errors, warnings }: Pick<YAML.Document, "errors" | "warnings">): YAML.YAMLError | undefined {
  const [error] = errors;
  const tag = warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  return tag && (!error || tag.pos[0] < error.pos[0]) ? tag : error;
}

function parse(text: string, lineCounter: YAML.LineCounter, start: Location): YAML.Document[] | YAML.EmptyStream {
  // The parser makes an Error for each stray character, and their stack traces would take most of its time and memory.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return YAML.parseAllDocuments(text, { ...OPTIONS, lineCounter });
  } catch (error) {
    throw error instanceof RangeError ? tooDeep(start) : error;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Turns one document into a tree, with its aliases and merge keys worked out. */
class Converter {
  readonly #anchors = new Map<string, Node>();

  constructor(
    private readonly locate: Locate,
    private readonly problems: Problem[],
    private readonly budget: Budget,
  ) {}

  /** `depth` counts the maps and lists around `source`. */
  convert(source: unknown, near: Location, depth: number): Node {
    const at = YAML.isNode(source) && source.range ? this.locate(source.range[0]) : near;
    if (YAML.isAlias(source)) return this.#alias(source.source, at, depth);
    this.budget.spend("values", 1, at);
    const node = this.#node(source, at, depth);
    if (YAML.isNode(source) && source.anchor) this.#anchors.set(source.anchor, node);
    return node;
  }

  #node(source: unknown, at: Location, depth: number): Node {
    if (YAML.isScalar(source)) return new Scalar(at, source.value as Scalar["value"], source.source);
    if (!YAML.isMap(source) && !YAML.isSeq(source)) return new Scalar(at, null, "");
    if (depth >= LIMITS.depth) throw tooDeep(at);
    if (YAML.isMap(source)) return this.#mapping(source, at, depth + 1);
    const items = source.items.map((item) => this.convert(item, at, depth + 1));
    return new List(at, items);
  }

  #alias(name: string, at: Location, depth: number): Node {
    const node = this.#anchors.get(name);
    if (!node) return this.#refuse(at, "this alias has no anchor before it", 'quote a value that starts with "*"');
    this.#count(node, at, depth);
    return node;
  }

  /** Counts what an alias stands for as if it were written out. The limit on values ends the walk. */
  #count(node: Node | string, at: Location, depth: number): void {
    this.budget.spend("values", 1, at, "aliases expand to");
    if (typeof node === "string" || node instanceof Scalar) {
      const text = node instanceof Scalar ? node.typed : node;
      return this.budget.spend("characters", text.length, at, "aliases expand to");
    }
    if (depth >= LIMITS.depth) throw tooDeep(at);
    for (const part of node instanceof List ? itemsOf(node) : entriesOf(node).flat()) this.#count(part, at, depth + 1);
  }

  #mapping(source: YAML.YAMLMap, at: Location, depth: number): Mapping {
    const mapping = new Mapping(at);
    const merged: Node[] = [];
    for (const pair of source.items) {
      const key = this.convert(pair.key, at, depth);
      const value = this.convert(pair.value, key.at, depth);
      if (!(key instanceof Scalar)) {
        this.#refuse(key.at, "a key must be text", "fill in {{ ... }} placeholders, or quote them to keep them");
      } else if (key.typed.length > LIMITS.keyLength) {
        throw new LimitError(key.at, `a key has more than ${formatCount(LIMITS.keyLength)} characters`, "shorten it");
      } else if (/^[\u00a0\u2000-\u200b\u202f\u3000\ufeff]/.test(key.typed)) {
        const message = "this key starts with a no-break or invisible space, which YAML takes for a letter";
        this.#refuse(key.at, message, "retype the start of the line with plain spaces");
      } else if (key.typed === "<<") {
        for (const other of value instanceof List ? itemsOf(value) : [value]) merged.push(other);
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
    if (this.problems.length <= LIMITS.mistakes) this.problems.push({ path: [], location, message, fix });
    return new Scalar(location, null, "");
  }
}

/** The documents of a YAML or JSON file, less the empty ones. Undefined where its syntax is broken. */
export function readDocuments(file: string, problems: Problem[], budget: Budget): Node[] | undefined {
  const text = readText(file);
  const start = { file: displayPath(file), line: 1, column: 1 };
  budget.spend("characters", text.length, start);
  budget.spend("punctuation marks", text.match(PUNCTUATION)?.length ?? 0, start);

  const lines = new YAML.LineCounter();
  const locate: Locate = (offset) => {
    const { line, col } = lines.linePos(offset);
    return { file: start.file, line, column: col };
  };
  const documents = parse(text, lines, start);
  const found = ("empty" in documents ? [documents] : documents).flatMap((document) => firstError(document) ?? []);
  problems.push(...found.slice(0, LIMITS.mistakes + 1).map((error) => explain(error, text, locate)));
  if (found.length > 0) return undefined;
  return documents
    .map(({ contents }) => new Converter(locate, problems, budget).convert(contents, start, 0))
    .filter((node) => !isNull(node));
}
