// Merges the layers of a config (manifests, base, environment) into one tree with canonical keys and typed scalars.
// The schema leads the way, so the keys of users' own maps are never touched.
import path from "node:path";
import { z } from "zod";
import { formatPath, type Location, type Path, type Problem } from "../core/errors";
import { Deferred } from "../core/schema/deferred";
import { formatCount, LIMITS } from "../core/schema/limits";
import { closest, unknownKey } from "../core/schema/suggest";
import { groupBy } from "../core/values";
import { LimitError } from "./budget";
import { canonicalKey, coerce, type Field, itemField, mapForm, parentsOf, valueField } from "./fields";
import { bareVariable, interpolate, type Sources } from "./interpolate";
import { entriesOf, isNull, itemsOf, List, Mapping, type Node, Scalar, textAt } from "./tree";

/** Stands in for a value whose error is already reported. */
export const BROKEN: Deferred = new Deferred();

/** Inside a Kubernetes fragment, which has no schema to carry the mark. */
const ALWAYS_REPLACED = new Set(["affinity"]);

const SHELL_TEXT = new Set<Path[number]>(["command", "args", "release", "content"]);

export class Merger {
  readonly problems: Problem[] = [];
  readonly notices: Problem[] = [];
  /** The keys that unknown ones were probably meant to be. Their absence is no second mistake. */
  readonly misspelt: Path[] = [];

  /** The nodes whose keys were checked with no other layer over them, and as which field. */
  readonly #checked = new Map<Node, Field>();

  /** Without `sources`, nothing is interpolated: that checks the keys of environments that are not in use. */
  constructor(private readonly sources?: Sources) {}

  /** `layers` run from general to specific. */
  merge(layers: readonly [Node, ...Node[]], field: Field, at: Path = []): Node {
    const last = layers.at(-1) as Node;
    if (this.problems.length > LIMITS.mistakes) return last;
    if (last instanceof Scalar) return this.sources ? this.#scalar(last, field, at, this.sources) : last;
    if (!this.sources && layers.length === 1) {
      if (this.#checked.get(last) === field) return last;
      this.#checked.set(last, field);
    }
    const replaced = field.marks.replace ?? (field.forms.length === 0 && ALWAYS_REPLACED.has(String(at.at(-1))));
    const alike = layers.slice(layers.findLastIndex((layer) => layer.constructor !== last.constructor) + 1);
    const merged = replaced ? [last] : alike;
    return last instanceof List
      ? this.#list(merged as List[], field, at)
      : this.#mapping(merged as Mapping[], field, at);
  }

  #scalar(node: Scalar, field: Field, at: Path, sources: Sources): Scalar {
    let { value, typed } = node;
    if (typeof value === "string" && !node.literal && value.includes("${")) {
      // A word of a command, or a file for a host, may well be meant for a shell.
      const forShell = at.some((key) => SHELL_TEXT.has(key));
      const notice = forShell ? undefined : bareVariable(value);
      if (notice && this.notices.length < LIMITS.mistakes)
        this.notices.push({ ...notice, path: at, location: node.at });
      const result = interpolate(value, sources, node.at);
      if (result instanceof Deferred) return new Scalar(node.at, result, typed);
      if (typeof result !== "string") {
        this.problems.push({ ...result, path: at, location: node.at });
        return new Scalar(node.at, BROKEN, typed);
      }
      value = typed = result;
    }
    return new Scalar(node.at, coerce(value, typed, field, path.dirname(node.at.file)), typed);
  }

  #list(layers: readonly List[], field: Field, at: Path): List {
    const item = itemField(field);
    const last = layers.at(-1) as List;
    for (const layer of layers) checkCount(layer.items.length, at, layer.at);
    const groups = layers.length === 1 ? itemsOf(last).map((entry): Group => [entry]) : groupEntries(layers, item);
    checkCount(groups.length, at, last.at);
    const items = groups.map((group, index) => this.merge(group, item, [...at, index]));
    return new List(last.at, items);
  }

  #mapping(layers: readonly Mapping[], field: Field, at: Path): Mapping {
    for (const layer of layers) checkCount(layer.entries.size, at, layer.at);
    const type = layers.map((layer) => textAt(layer, "type")).findLast(Boolean);
    const written = layers.flatMap((layer) => [...layer.entries.keys()]);
    const form = mapForm(field, written, type);
    const values = new Map<string, { nodes: [Node, ...Node[]]; location: Location }>();
    for (const layer of layers) {
      const spellings = new Map<string, string>();
      for (const [spelling, node] of entriesOf(layer)) {
        const location = layer.keys.get(spelling) ?? node.at;
        const key = form instanceof z.ZodObject ? this.#key(form, spelling, spellings, at, location) : spelling;
        if (key === undefined) continue;
        const earlier = values.get(key)?.nodes;
        // Null takes away what an earlier layer set. Among fixed keys it is the same as leaving the key out.
        if (isNull(node) && (earlier || form instanceof z.ZodObject)) values.delete(key);
        else values.set(key, { nodes: earlier ? [...earlier, node] : [node], location });
      }
    }
    const mapping = new Mapping((layers.at(-1) as Mapping).at);
    for (const [key, { nodes, location }] of values) {
      mapping.set(key, this.merge(nodes, valueField(form, key), [...at, key]), location);
    }
    return mapping;
  }

  #key(
    form: z.ZodObject,
    spelling: string,
    seen: Map<string, string>,
    at: Path,
    location: Location,
  ): string | undefined {
    const key = canonicalKey(form, spelling);
    if (key === undefined) {
      if (this.problems.length > LIMITS.mistakes) return undefined;
      const known = Object.keys(form.shape);
      // A key that only a plugin's loose schema knows is its own business.
      if (form.def.catchall && !(form.def.catchall instanceof z.ZodNever)) return spelling;
      const meant = closest(spelling, known);
      const parents = meant ? [] : parentsOf(form, spelling);
      const misplaced = parents.length === 1 && { fix: `move it under "${parents[0]}"` };
      this.problems.push({ ...unknownKey(at, spelling, known), ...misplaced, location });
      this.misspelt.push([...at, meant ?? spelling]);
      return undefined;
    }
    const other = seen.get(key);
    if (other !== undefined) {
      const message = `"${spelling}" and "${other}" are the same key`;
      this.problems.push({ path: [...at, spelling], location, message, fix: "remove one of the two" });
    }
    seen.set(key, spelling);
    return key;
  }
}

function checkCount(count: number, at: Path, location: Location): void {
  const most = at.length === 1 && (at[0] === "services" || at[0] === "servers") ? LIMITS.services : LIMITS.entries;
  if (count > most)
    throw new LimitError(location, `${formatPath(at) || "this map"} has more than ${formatCount(most)} entries`);
}

type Group = [Node, ...Node[]];

/** The layers of each entry of a merged list. */
function groupEntries(layers: readonly List[], item: Field): Group[] {
  const keyed = item.forms.some(
    (form) => form instanceof z.ZodObject && ("name" in form.shape || "type" in form.shape),
  );
  let groups: Group[] = [];
  for (const layer of layers) {
    const items = itemsOf(layer);
    const merges = keyed && items.some((entry) => entry instanceof Mapping) && items.every(identity);
    if (!merges) groups = [];
    const earlier = groupBy(groups, ([first]) => identity(first));
    const overridden = new Set<Node[]>();
    for (const entry of items) {
      const candidates = earlier.get(identity(entry)) ?? [];
      const namespace = textAt(entry, "namespace");
      const same = candidates.find(([first]) => textAt(first, "namespace") === namespace);
      const unplaced = candidates.filter(([first]) => !namespace || !textAt(first, "namespace"));
      const group = same ?? (unplaced.length === 1 ? unplaced[0] : undefined);
      // An entry given twice in one layer stays two, for the check of duplicate names to find.
      if (!group || overridden.has(group)) {
        groups.push([entry]);
        continue;
      }
      overridden.add(group);
      // A bare name adds nothing to the entry that it names.
      if (!(entry instanceof Scalar)) group.push(entry);
    }
  }
  return groups;
}

/** What an entry of a list is merged by. */
function identity(entry: Node): string | undefined {
  return entry instanceof Scalar ? entry.typed : (textAt(entry, "name") ?? textAt(entry, "type"));
}
