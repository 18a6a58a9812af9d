// Finds all of a config's mistakes in one run. The rules across entries need a valid config, so what the schema refuses
// is taken out of the tree until the rest passes, and they run on that.
import type { z } from "zod";
import { formatPath, type Path, type Problem } from "../core/errors";
import { parse } from "../core/schema/issues";
import { LIMITS } from "../core/schema/limits";
import { boundedCheck } from "../core/schema/suggest";
import { BROKEN } from "./layers";
import { follow, List, type Node, Scalar, type Step, textAt, toPlain } from "./tree";

/** Gives a problem the place of the value that it is about, or else of the nearest thing around it. */
function locate(root: Node, problem: Problem): Problem {
  const steps = follow(root, problem.path);
  const { parent, key, node } = steps.findLast((step) => step.node) ?? { parent: root, key: "", node: root };
  const keyAt =
    node instanceof Scalar || parent instanceof List || parent instanceof Scalar
      ? undefined
      : parent.keys.get(String(key));
  const path = [...steps.map((step) => step.key), ...problem.path.slice(steps.length)];
  return { ...problem, path, location: keyAt ?? node?.at };
}

/** Each round validates the whole tree again. What is still wrong after these waits for the next run. */
const ROUNDS = 12;

export const isBroken = (node: Node | undefined): boolean => node instanceof Scalar && node.value === BROKEN;

class Pruner {
  /** The names and keys that were taken out. */
  readonly removed = new Set<string>();
  readonly #tried = new Map<Node, Map<string | number, number>>();

  constructor(private readonly root: Node) {}

  /** Takes out as little as might do: a stand-in for the value first, then the key, then what holds it. */
  prune(paths: readonly Path[]): boolean {
    const routes = new Map(paths.map((path) => [formatPath(path), follow(this.root, path)]));
    return [...routes.values()].map((steps) => this.#pruneOne(steps)).some(Boolean);
  }

  #pruneOne(steps: readonly Step[]): boolean {
    const index = steps.findLastIndex((step) => this.#attempt(step));
    // An entry that has lost a member, such as its only database, may now seem to offer nothing.
    const holder = steps[index]?.parent instanceof List && textAt(steps[index - 2]?.node, "name");
    if (holder) this.removed.add(holder);
    return index >= 0;
  }

  #attempt({ parent, key, node }: Step): boolean {
    const tried = this.#tried.get(parent) ?? new Map<string | number, number>();
    const attempts = tried.get(key) ?? 0;
    this.#tried.set(parent, tried.set(key, attempts + 1));
    const name = textAt(node, "name") ?? (node instanceof Scalar ? node.typed : undefined);
    if (name) this.removed.add(name);
    if (parent instanceof List) {
      parent.items[Number(key)] = undefined;
      return true;
    }
    this.removed.add(String(key));
    if (attempts === 0 && (node === undefined || node instanceof Scalar)) {
      parent.set(String(key), new Scalar(node?.at ?? parent.at, BROKEN, node?.typed ?? ""));
      return true;
    }
    if (parent === this.root && (key === "name" || key === "environment")) {
      parent.set(key, new Scalar(parent.at, "x"));
      return attempts < 3;
    }
    return parent.entries.delete(String(key));
  }
}

/**
 * Validates a merged tree, and adds what is wrong to `problems`. The value is whole only if nothing was added.
 * `misspelt` are keys whose absence is already explained.
 */
export function validateTree<S extends z.ZodType>(
  root: Node,
  schema: S,
  check: (value: z.output<S>) => readonly Problem[],
  misspelt: readonly Path[],
  problems: Problem[],
): z.output<S> | undefined {
  const explained = new Set(misspelt.map(formatPath));
  const pruner = new Pruner(root);
  for (const path of misspelt) pruner.removed.add(String(path.at(-1)));
  const isUnreported = ({ path }: Problem): boolean => {
    const { node } = follow(root, path).at(-1) ?? {};
    return !isBroken(node) && !explained.has(formatPath(path));
  };
  const report = (found: readonly Problem[], counts: (problem: Problem) => boolean): void => {
    for (const problem of found) {
      if (problems.length > LIMITS.mistakes) return;
      if (counts(problem) && isUnreported(problem)) problems.push(locate(root, problem));
    }
  };

  let result = parse(schema, toPlain(root));
  if (!result.ok) {
    // A rule over an object's fields also fails when one of them was misspelt.
    const holders = new Set(misspelt.map((path) => formatPath(path.slice(0, -1))));
    report(result.problems, (problem) => !holders.has(formatPath(problem.path)));
  }
  for (let round = 0; !result.ok; round++) {
    if (problems.length > LIMITS.mistakes || (round >= ROUNDS && problems.length > 0)) return undefined;
    if (!pruner.prune(result.problems.map(({ path }) => path))) return undefined;
    result = parse(schema, toPlain(root));
  }
  const { value } = result;
  const acrossEntries = boundedCheck(() => check(value));
  report(acrossEntries, ({ missing }) => missing === undefined || !pruner.removed.has(missing));
  return value;
}
