// Runs a schema as `safeParse` does, but words only the first issues. Wording is most of what a failure costs.
import { z } from "zod";
import { LIMITS } from "./limits";

/** Far more than are ever listed, as the loader drops those that only echo another. */
const ENOUGH = 20 * LIMITS.mistakes;
const CONTEXT = { async: false, reportInput: true } as const;

/** The fields that have failed within the current `runWhole`. */
let failures = 0;

function runIn(context: z.core.ParseContextInternal, schema: z.ZodType, value: unknown): z.core.ParsePayload {
  const result = schema._zod.run({ value, issues: [] }, context);
  if (result instanceof Promise) throw new z.core.$ZodAsyncError();
  return result;
}

/** For a schema that another one calls. The issues are not worded yet. */
export function runField(schema: z.ZodType, value: unknown): z.core.ParsePayload {
  const result = runIn({ ...CONTEXT }, schema, value);
  if (result.issues.length > 0) failures++;
  return result;
}

/** Once enough fields have failed, each list and map is left at its first mistake. */
export function runWhole(schema: z.ZodType, value: unknown): { value: unknown; issues: z.core.$ZodIssue[] } {
  failures = 0;
  const context = {
    ...CONTEXT,
    get abortEarly(): boolean {
      return failures > ENOUGH;
    },
  };
  const result = runIn(context, schema, value);
  const issues = result.issues.slice(0, ENOUGH).map((issue) => z.core.util.finalizeIssue(issue, context, z.config()));
  return { value: result.value, issues };
}
