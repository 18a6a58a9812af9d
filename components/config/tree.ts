// A parsed file as a tree in which every value knows where it was written.
import type { Location, Path } from "../core/errors";
import type { Deferred } from "../core/schema/deferred";
import { isPlainObject } from "../core/values";

export class Scalar {
  constructor(
    readonly at: Location,
    readonly value: string | number | boolean | null | Deferred,
    /** The value as typed, so that `1.10` and `007` can stay what they are where text is wanted. */
    readonly typed: string = String(value),
    /** True for text that is data, in which `${...}` means nothing. */
    readonly literal: boolean = false,
  ) {}
}

export class List {
  constructor(
    readonly at: Location,
    /** An item taken out leaves a hole, so that the others keep their numbers in messages. */
    readonly items: (Node | undefined)[],
  ) {}
}

export class Mapping {
  readonly entries: Map<string, Node> = new Map();
  /** Where each key was written. */
  readonly keys: Map<string, Location> = new Map();

  constructor(readonly at: Location) {}

  set(key: string, node: Node, at: Location = node.at): void {
    this.entries.set(key, node);
    this.keys.set(key, at);
  }
}

export type Node = Scalar | List | Mapping;

export function isNull(node: Node): boolean {
  return node instanceof Scalar && node.value === null;
}

/** The node at a path of keys, unless it is absent or null. */
export function get(node: Node | undefined, ...keys: readonly string[]): Node | undefined {
  const found = keys.reduce((at, key) => (at instanceof Mapping ? at.entries.get(key) : undefined), node);
  return found && !isNull(found) ? found : undefined;
}

export function textAt(node: Node | undefined, ...keys: readonly string[]): string | undefined {
  const found = get(node, ...keys);
  return found instanceof Scalar ? found.typed : undefined;
}

export function itemsOf(node: Node | undefined): Node[] {
  return node instanceof List ? node.items.filter((item) => item !== undefined) : [];
}

export function entriesOf(node: Node | undefined): [string, Node][] {
  return node instanceof Mapping ? [...node.entries] : [];
}

/** A copy of a map that lacks some keys. */
export function without(node: Mapping, keys: readonly string[]): Mapping {
  const copy = new Mapping(node.at);
  for (const [key, value] of node.entries) if (!keys.includes(key)) copy.set(key, value, node.keys.get(key));
  return copy;
}

export function toPlain(node: Node): unknown {
  if (node instanceof Scalar) return node.value;
  if (node instanceof List) return itemsOf(node).map(toPlain);
  return Object.fromEntries(entriesOf(node).map(([key, value]) => [key, toPlain(value)]));
}

/** A tree from plain data that may hold nodes. Those keep their own places, and the rest is placed `at`. */
export function fromPlain(value: unknown, at: Location): Node {
  if (value instanceof Scalar || value instanceof List || value instanceof Mapping) return value;
  const convert = (item: unknown): Node => fromPlain(item, at);
  if (Array.isArray(value)) return new List(at, value.map(convert));
  if (!isPlainObject(value)) return new Scalar(at, value as Scalar["value"], String(value), true);
  const mapping = new Mapping(at);
  for (const [key, item] of Object.entries(value)) if (item !== undefined) mapping.set(key, convert(item));
  return mapping;
}

/** One step of a way down the tree. `node` is undefined where a map lacks the key. */
export interface Step {
  parent: List | Mapping;
  key: string | number;
  node: Node | undefined;
}

/** Follows a path in the tree's plain form as far as it leads. */
export function follow(root: Node, path: Path): Step[] {
  const steps: Step[] = [];
  let parent: Node | undefined = root;
  for (const step of path) {
    if (parent === undefined || parent instanceof Scalar) break;
    const node: Node | undefined =
      parent instanceof List ? itemsOf(parent)[Number(step)] : parent.entries.get(String(step));
    if (parent instanceof List && !node) break;
    steps.push({ parent, key: parent instanceof List ? parent.items.indexOf(node) : String(step), node });
    parent = node;
  }
  return steps;
}
