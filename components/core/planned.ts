// A resource as the policy pack sees it, before it is made. Each domain's `state.ts` reads its own with these.
import { CroftError, type Path } from "./errors";

/** A resource as it is about to be made. */
export interface Resource {
  type: string;
  name: string;
  urn: string;
  /** Its inputs, with `UNKNOWN` for each that a preview does not know. */
  props: unknown;
  protect: boolean;
  /** Where the inputs are Pulumi secrets. Empty unless the rule has `readsSecretMarks`. */
  secrets: Path[];
}

export const UNKNOWN = Symbol("unknown");

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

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

/** The last part of a type, such as `Server`, where it is of that provider. */
function kindIn(prefix: string): (resource: Resource) => string | undefined {
  return ({ type }) => (type.startsWith(prefix) ? type.split(":").at(-1) : undefined);
}

export const hcloudKind = kindIn("hcloud:");
export const kubernetesKind = kindIn("kubernetes:");
export const croftKind = kindIn("pulumi-nodejs:dynamic/croft:");

/** Whether its parent is one of Croft's components, of a type that the pattern matches. */
export function isChildOf({ urn }: Pick<Resource, "urn">, component: RegExp = /./): boolean {
  const [, parent] = /^croft:index:(\w+)$/.exec(urn.split("::")[2]?.split("$").at(-2) ?? "") ?? [];
  return parent !== undefined && component.test(parent);
}

/** A reader's error for one of Croft's own resources that lacks what it reads. The rule that asked then fails. */
export class Unreadable extends CroftError {}

export function required<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new Unreadable(`The resource does not state ${what}, so this rule cannot check it.`);
  return value;
}
