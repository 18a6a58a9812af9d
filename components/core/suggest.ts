import type { Path, Problem } from "./errors";

/** Edits between two words, where swapping two neighbours counts as one. */
function distance(a: string, b: string): number {
  let twoBack: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (last[j] ?? Infinity) + 1,
        (row[j - 1] ?? Infinity) + 1,
        (last[j - 1] ?? Infinity) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? (twoBack[j - 2] ?? Infinity) + 1 : Infinity,
      );
    }
    [twoBack, last] = [last, row];
  }
  return last[b.length] ?? Infinity;
}

const fold = (word: string): string => word.slice(0, 64).toLowerCase().replace(/[-_]/g, "");

/** The known word that `given` was most likely meant to be. */
export function closest(given: string, known: readonly string[]): string | undefined {
  const [best] = known
    .map((word) => ({ word, edits: distance(fold(given), fold(word)) }))
    .filter(({ word, edits }) => edits <= Math.max(1, Math.floor(Math.max(word.length, given.length) / 3)))
    .sort((a, b) => a.edits - b.edits);
  return best?.word;
}

export function unknownKey(path: Path, key: string, known: readonly string[]): Problem {
  const meant = closest(key, known);
  return {
    path: [...path, key],
    message: `unknown key "${key}"`,
    fix: meant ? `did you mean "${meant}"?` : `remove it, or use one of: ${known.join(", ")}`,
  };
}

/** A reference to something that is not declared. */
export function dangling(path: Path, kind: string, name: string, known: readonly string[]): Problem {
  const meant = closest(name, known);
  return {
    path,
    message: `there is no ${kind} named "${name}" (known: ${known.join(", ") || "none"})`,
    fix: meant ? `did you mean "${meant}"?` : "declare it, or use a known name",
    missing: name,
  };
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
