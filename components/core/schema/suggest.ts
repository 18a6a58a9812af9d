import { distance } from "fastest-levenshtein";
import type { Path, Problem } from "../errors";
import { LIMITS } from "./limits";

/** The form in which a word is matched, so that `web_pki`, `WebPki` and `webPki` are one. */
export const foldWord = (word: string): string => word.toLowerCase().replace(/[-_]/g, "");

/** Two swapped neighbours, as in "mian", are one typo, where `distance` counts two edits. */
function typos(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const swapped = at + 1 < a.length && a[at] === b[at + 1] && a[at + 1] === b[at];
  return Math.min(distance(a, b), swapped ? 1 + distance(a.slice(at + 2), b.slice(at + 2)) : Infinity);
}

/** The known word that `given` was most likely meant to be. */
export function closest(given: string, known: readonly string[]): string | undefined {
  const folded = foldWord(given);
  let best: string | undefined;
  let fewest = Infinity;
  for (const word of known) {
    const allowed = Math.min(fewest - 1, Math.max(1, Math.floor(Math.max(word.length, given.length) / 3)));
    const other = foldWord(word);
    if (Math.abs(other.length - folded.length) > allowed) continue;
    const edits = typos(folded, other);
    if (edits <= allowed) [best, fewest] = [word, edits];
  }
  return best;
}

export function unknownKey(path: Path, key: string, known: readonly string[]): Problem {
  const meant = closest(key, known);
  return {
    path: [...path, key],
    message: `unknown key "${key}"`,
    fix: meant ? `did you mean "${meant}"?` : `remove it, or use one of: ${known.join(", ")}`,
  };
}

const LISTED_NAMES = 30;

/** The wrong names that the running `boundedCheck` has met. Each costs a comparison with all the right ones. */
let wrongNames: Problem[] | undefined;

/** Runs a synchronous check. One that meets too many wrong names is cut short, and gives only the first. */
export function boundedCheck(check: () => readonly Problem[]): readonly Problem[] {
  wrongNames = [];
  try {
    return check();
  } catch (error) {
    const [first] = wrongNames;
    if (!first || wrongNames.length <= LIMITS.wrongNames) throw error;
    const message = `more than ${LIMITS.wrongNames} references name something that does not exist. The first: ${first.message}`;
    return [{ ...first, path: [], message }];
  } finally {
    wrongNames = undefined;
  }
}

/** A reference to something that is not declared. */
export function dangling(path: Path, kind: string, name: string, known: readonly string[]): Problem {
  const meant = closest(name, known);
  const others = known.length > LISTED_NAMES ? `, and ${known.length - LISTED_NAMES} more` : "";
  const problem = {
    path,
    message: `there is no ${kind} named "${name}" (known: ${known.slice(0, LISTED_NAMES).join(", ") || "none"}${others})`,
    fix: meant ? `did you mean "${meant}"?` : "declare it, or use a known name",
    missing: name,
  };
  if (wrongNames && wrongNames.push(problem) > LIMITS.wrongNames) throw new Error("too many wrong names");
  return problem;
}

/** The problem of something that needs a cluster, in a config that names none. `what` is a subject and its verb. */
export function needsNamespace(path: Path, what: string = "needs"): Problem {
  return { path, message: `${what} a Kubernetes namespace`, fix: "set namespace", missing: "namespace" };
}

/** One problem for each entry whose name an earlier entry of the list has taken. */
export function duplicates<T extends { name: string }>(
  path: Path,
  kind: string,
  entries: readonly T[],
  identity: (entry: T) => string = (entry) => entry.name,
): Problem[] {
  const seen = new Set<string>();
  return entries.flatMap((entry, index) => {
    const repeated = seen.has(identity(entry));
    seen.add(identity(entry));
    const message = `another ${kind} is already named "${entry.name}"`;
    return repeated ? [{ path: [...path, index, "name"], message, fix: "rename or remove one of them" }] : [];
  });
}
