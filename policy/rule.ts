import type { EnforcementLevel, PolicyConfigSchema } from "@pulumi/policy";
import type { Path } from "../components/core/errors";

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

/** Neither text holds a secret's value. */
export interface Violation {
  message: string;
  fix: string;
}

/** Every rule judges single resources, as Pulumi judges a whole stack only after an update has made it. */
export interface Rule {
  name: string;
  description: string;
  /** Its level in the lenient profile. In the strict one it is mandatory. */
  lenient: EnforcementLevel;
  /** Off in both profiles. */
  optional?: boolean;
  readsSecretMarks?: boolean;
  settings?: PolicyConfigSchema["properties"];
  check(resource: Resource, config: Record<string, unknown>): Violation[];
}

/** The violation if the condition holds. */
export const where = (condition: unknown, message: string, fix: string): Violation[] =>
  condition ? [{ message, fix }] : [];

/** The last part of a type, such as `Server`, where it is of that provider. */
function kindIn(prefix: string): (resource: Resource) => string | undefined {
  return ({ type }) => (type.startsWith(prefix) ? type.split(":").at(-1) : undefined);
}

export const hcloudKind = kindIn("hcloud:");
export const kubernetesKind = kindIn("kubernetes:");
export const croftKind = kindIn("pulumi-nodejs:dynamic/croft:");

/** Whether its parent is one of Croft's components, of a type that the pattern matches. */
export function isChildOf({ urn }: Resource, component: RegExp = /./): boolean {
  const [, parent] = /^croft:index:(\w+)$/.exec(urn.split("::")[2]?.split("$").at(-2) ?? "") ?? [];
  return parent !== undefined && component.test(parent);
}
