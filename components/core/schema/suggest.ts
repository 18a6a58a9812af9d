import type { Path, Problem } from "../errors";
import { LIMITS } from "./limits";

/** Only this much of a word is compared. */
const COMPARED = 64;
const newRow = (): Uint8Array => new Uint8Array(COMPARED + 1);
let [twoBack, last, row] = [newRow(), newRow(), newRow()];

/** Edits between two words, where swapping two neighbours counts as one. */
function distance(a: string, b: string): number {
  for (let j = 0; j <= b.length; j++) last[j] = j;
  for (let i = 1; i <= a.length; i++) {
    row[0] = i;
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (last[j] ?? 0) + 1,
        (row[j - 1] ?? 0) + 1,
        (last[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? (twoBack[j - 2] ?? 0) + 1 : COMPARED,
      );
    }
    const spare = twoBack;
    twoBack = last;
    last = row;
    row = spare;
  }
  return last[b.length] ?? 0;
}

// Cut twice, as some letters grow in lower case.
const fold = (word: string): string => word.slice(0, COMPARED).toLowerCase().replace(/[-_]/g, "").slice(0, COMPARED);

/** The known word that `given` was most likely meant to be. */
export function closest(given: string, known: readonly string[]): string | undefined {
  const folded = fold(given);
  let best: string | undefined;
  let fewest = Infinity;
  for (const word of known) {
    const allowed = Math.min(fewest - 1, Math.max(1, Math.floor(Math.max(word.length, given.length) / 3)));
    const other = fold(word);
    if (Math.abs(other.length - folded.length) > allowed) continue;
    const edits = distance(folded, other);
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
/** The steps of `distance` that one config may take over users' own names: a small part of a second. */
const STEPS = 1_500_000;

/** The wrong names that are met while a config is checked. Each costs a look at all the right ones. */
let tally: { count: number; steps: number; first?: Problem } | undefined;

class TooMany extends Error {}

/** Runs a synchronous check. One that meets too many wrong names is cut short, and gives only the first. */
export function boundedCheck(check: () => readonly Problem[]): readonly Problem[] {
  const own: typeof tally = (tally = { count: 0, steps: 0 });
  try {
    return check();
  } catch (error) {
    if (!(error instanceof TooMany) || !own.first) throw error;
    const message = `more than ${LIMITS.wrongNames} references lead nowhere. The first: ${own.first.message}`;
    return [{ ...own.first, path: [], message }];
  } finally {
    tally = undefined;
  }
}

/** A reference to something that is not declared. */
export function dangling(path: Path, kind: string, name: string, known: readonly string[]): Problem {
  const meant = (tally?.steps ?? 0) < STEPS ? closest(name, known) : undefined;
  const others = known.length > LISTED_NAMES ? `, and ${known.length - LISTED_NAMES} more` : "";
  const problem = {
    path,
    message: `there is no ${kind} named "${name}" (known: ${known.slice(0, LISTED_NAMES).join(", ") || "none"}${others})`,
    fix: meant ? `did you mean "${meant}"?` : "declare it, or use a known name",
    missing: name,
  };
  if (!tally) return problem;
  tally.first ??= problem;
  tally.steps += known.length * (fold(name).length + 4) ** 2;
  if (++tally.count > LIMITS.wrongNames) throw new TooMany();
  return problem;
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
