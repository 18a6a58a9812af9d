// Reads a resource's inputs. Pulumi ends a rule that reads an unknown value, with only a warning, so rules get a copy in
// which that cannot happen. What is unknown in a preview is judged in the update, before the resource is made.
import { Secret, UnknownValueError } from "@pulumi/policy";
import type { Path } from "../components/core/errors";

export const UNKNOWN = Symbol("unknown");

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

export function known(value: unknown): unknown {
  if (!isObject(value)) return value;
  const entries = Object.keys(value).map((key) => {
    try {
      return [key, known(value[key])] as const;
    } catch (error) {
      if (error instanceof UnknownValueError) return [key, UNKNOWN] as const;
      throw error;
    }
  });
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** Where a remediation's inputs are secrets. They come in proxies that hide this, and that give up what they wrap. */
export function secretPaths(value: unknown, path: Path = []): Path[] {
  if (!isObject(value)) return [];
  if (value.__isSpecialProxy) return secretPaths(value.__getSpecialProxyTarget, path);
  if (value instanceof Secret) return [path];
  return Object.entries(value).flatMap(([key, item]) =>
    secretPaths(item, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

/** The value at a path, which is unknown if anything on the way is. */
export function at(value: unknown, ...path: Path): unknown {
  return path.reduce(
    (found, key) => (found === UNKNOWN ? found : isObject(found) ? (found[key] ?? undefined) : undefined),
    value,
  );
}

export function textAt(value: unknown, ...path: Path): string | undefined {
  const found = at(value, ...path);
  return typeof found === "string" ? found : undefined;
}

export function listAt(value: unknown, ...path: Path): unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

export function entriesAt(value: unknown, ...path: Path): [string, unknown][] {
  const found = at(value, ...path);
  return isObject(found) ? Object.entries(found) : [];
}

/** True where nothing, or an empty list, is known to be there. */
export function lacks(value: unknown, ...path: Path): boolean {
  const found = at(value, ...path);
  return found === undefined || (Array.isArray(found) && found.length === 0);
}

/** Every map in a tree, with its path. */
export function mapsIn(value: unknown, path: Path = []): [Record<string, unknown>, Path][] {
  if (Array.isArray(value)) return value.flatMap((item, index) => mapsIn(item, [...path, index]));
  if (!isObject(value)) return [];
  return [[value, path], ...Object.entries(value).flatMap(([key, item]) => mapsIn(item, [...path, key]))];
}

/** Undefined where the text is none, or no JSON. */
export function fromJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}
