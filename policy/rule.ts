import type { EnforcementLevel, PolicyConfigSchema } from "@pulumi/policy";
import type { Resource } from "../components/core/planned";
import type { Refusal } from "../components/core/pulumi/holdings";

/** Neither text holds a secret's value. */
export type Violation = Refusal;

/** Every rule judges single resources, as Pulumi judges a whole stack only after an update has made it. */
export interface Rule {
  name: string;
  description: string;
  /** Its level in the lenient profile. */
  lenient: EnforcementLevel;
  /** Its level in the strict profile, where that is not mandatory. */
  strict?: EnforcementLevel;
  /** Off in both profiles. */
  optional?: boolean;
  readsSecretMarks?: boolean;
  settings?: PolicyConfigSchema["properties"];
  check(resource: Resource, config: Record<string, unknown>): Violation[];
}

/** The violation if the condition holds. */
export const where = (condition: unknown, message: string, fix: string): Violation[] =>
  condition ? [{ message, fix }] : [];
