// How rules and scopes must be written.
import Mustache from "mustache";
import { messageOf } from "../../core/errors";
import { formatCount, LIMITS } from "../../core/schema/limits";

/** Starts the names of the annotations that hold a scan's scope. */
export const SCOPE_PREFIX = "scope.cascading.securecodebox.io/";

export function templateError(template: string): string | undefined {
  if (!template.includes("{{")) return undefined;
  if (template.length > LIMITS.templateLength)
    return `it has more than ${formatCount(LIMITS.templateLength)} characters`;
  try {
    Mustache.parse(template);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
