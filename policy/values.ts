// Reads a resource's inputs. Pulumi ends a rule that reads an unknown value, with only a warning, so rules get a copy in
// which that cannot happen. What is unknown in a preview is judged in the update, before the resource is made.
import { Secret, UnknownValueError } from "@pulumi/policy";
import type { Path } from "../components/core/errors";
import { isObject, UNKNOWN } from "../components/core/planned";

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
