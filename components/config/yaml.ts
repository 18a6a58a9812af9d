import { isAlias, isMap, isScalar, isSeq, type YAMLMap } from "yaml";
import type { Location, Problem } from "../core/errors";
import { formatCount, LIMITS } from "../core/schema/limits";
import { type Budget, LimitError } from "./budget";
import { parseFile } from "./syntax";
import { tooDeep } from "./tokens";
import { itemsOf, List, Mapping, type Node, Scalar } from "./tree";

/** A node, with what each alias of it adds to the config. */
interface Anchor {
  node: Node;
  values: number;
  characters: number;
  height: number;
}

/** Turns one document into a tree, with its aliases and merge keys worked out. */
class Converter {
  readonly #anchors = new Map<string, Anchor>();
  #characters = 0;
  #depth = 0;
  /** The greatest depth within the node that is being converted. */
  #deepest = 0;

  constructor(
    private readonly locate: (offset: number) => Location,
    private readonly problems: Problem[],
    private readonly budget: Budget,
  ) {}

  convert(source: unknown, near: Location): Node {
    const offset = (source as { range?: number[] } | null)?.range?.[0];
    const at = offset === undefined ? near : this.locate(offset);
    if (isAlias(source)) return this.#alias(source.source, at);
    const [values, characters, deepest] = [this.budget.spent.values, this.#characters, this.#deepest];
    this.#deepest = this.#depth;
    this.budget.spend("values", 1, at);
    const node = this.#node(source, at);
    const anchor = (source as { anchor?: string } | null)?.anchor;
    if (anchor) {
      this.#anchors.set(anchor, {
        node,
        values: this.budget.spent.values - values,
        characters: this.#characters - characters,
        height: this.#deepest - this.#depth,
      });
    }
    this.#deepest = Math.max(this.#deepest, deepest);
    return node;
  }

  #node(source: unknown, at: Location): Node {
    if (isScalar(source)) {
      this.#characters += source.source?.length ?? 0;
      return new Scalar(at, source.value as Scalar["value"], source.source);
    }
    if (!isMap(source) && !isSeq(source)) return new Scalar(at, null, "");
    this.#reach(++this.#depth, at);
    const node = isMap(source)
      ? this.#mapping(source, at)
      : new List(
          at,
          source.items.map((item) => this.convert(item, at)),
        );
    this.#depth--;
    return node;
  }

  #reach(depth: number, at: Location): void {
    if (depth > LIMITS.depth) throw tooDeep(at);
    this.#deepest = Math.max(this.#deepest, depth);
  }

  #alias(name: string, at: Location): Node {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      this.budget.spend("values", 1, at);
      return this.#refuse(at, "this alias has no anchor before it", 'quote a value that starts with "*"');
    }
    this.budget.spend("values", anchor.values, at, "aliases expand to");
    this.budget.spend("characters", anchor.characters, at, "aliases expand to");
    this.#characters += anchor.characters;
    this.#reach(this.#depth + anchor.height, at);
    return anchor.node;
  }

  #mapping(source: YAMLMap, at: Location): Mapping {
    const mapping = new Mapping(at);
    const merged: Node[] = [];
    for (const pair of source.items) {
      const key = this.convert(pair.key, at);
      const value = this.convert(pair.value, key.at);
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
export function readDocuments(
  file: string,
  problems: Problem[],
  budget: Budget,
  mostEntries: number = LIMITS.entries,
): Node[] | undefined {
  const documents: Node[] = [];
  const found: Problem[] = [];
  const slips = parseFile(file, budget, mostEntries, ({ contents }, locate) => {
    const node = new Converter(locate, found, budget).convert(contents, locate(0));
    if (!(node instanceof Scalar && node.value === null)) documents.push(node);
  });
  problems.push(...(slips.length > 0 ? slips : found));
  return slips.length > 0 ? undefined : documents;
}
