// For the code behind dynamic resources, which runs in a process of its own.
import { canonicalJson } from "../values";

/** What a provider sees, during a preview, in the place of a value that is not known yet. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

export function hasUnknown(value: unknown): boolean {
  return value !== undefined && JSON.stringify(value).includes(UNKNOWN);
}

/** Those of `keys` whose values differ. An unknown value differs from every known one. */
export function changedKeys<T extends object, K extends keyof T>(olds: T, news: T, keys: readonly K[]): K[] {
  return keys.filter((key) => canonicalJson(olds[key]) !== canonicalJson(news[key]));
}
