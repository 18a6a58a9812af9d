// Finds and replaces the secret classes that a connection or bucket names.
import type { Path } from "../../core/errors";
import { isPlainObject, mapValues } from "../../core/values";

/** `credentials` that name a class want its keys, and `tls` wants its CA. */
export interface ClassUse {
  name: string;
  wants: "keys" | "ca";
  path: Path;
}

/** Copies a connection or bucket, giving each secret class that lacks its values to `supply`. */
export function withClasses<T>(spec: T, supply: (use: ClassUse) => object | undefined, path: Path = []): T {
  if (!isPlainObject(spec)) return spec;
  const key = path.at(-1);
  if (key !== "credentials" && key !== "tls") {
    return mapValues(spec, (value, child) => withClasses(value, supply, [...path, child])) as T;
  }
  if (typeof spec.secretClass !== "string" || spec.accessKey !== undefined || spec.ca !== undefined) return spec;
  const wants = key === "tls" ? "ca" : "keys";
  return { ...spec, ...supply({ name: spec.secretClass, wants, path: [...path, "secretClass"] }) };
}

/** The secret classes whose values a connection or bucket lacks. */
export function classUses(spec: unknown): ClassUse[] {
  const uses: ClassUse[] = [];
  withClasses(spec, (use) => void uses.push(use));
  return uses;
}
