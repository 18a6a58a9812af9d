import type { z } from "zod";
import type { Path, Problem } from "../errors";
import { Deferred } from "./deferred";
import { LIMITS } from "./limits";
import type { Fault } from "./parts";
import { closest, unknownKey } from "./suggest";

type Issue = z.core.$ZodIssue;

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
  function: "a function",
};

export const NOT_DEFERRABLE: Pick<Problem, "message" | "fix"> = {
  message: "cannot be a secret or another resource's output, because it decides which resources exist",
  fix: "give a plain value",
};

const typeName = (type: string): string => TYPE_NAMES[type] ?? type;

function kindOf(value: unknown): string {
  return value === null ? "nothing" : typeName(Array.isArray(value) ? "array" : typeof value);
}

/** A short scalar as typed, less any password in a URL. Anything else is named by its kind. */
function show(value: unknown): string {
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (typeof value !== "string" || value.length > 120 || value.includes("\n")) return kindOf(value);
  return JSON.stringify(value.replace(/^(\w+:\/\/)?.*:.*@/, "$1***@"));
}

function oneOf(allowed: readonly unknown[], value: unknown, given: string): Omit<Problem, "path"> {
  const words = allowed.map(String);
  if (value === undefined) return { message: "is required", fix: `add it, with one of: ${words.join(", ")}` };
  const meant = typeof value === "string" ? closest(value, words) : undefined;
  return {
    message: `got ${given}, but must be one of: ${words.join(", ")}`,
    fix: meant ? `did you mean "${meant}"?` : "use one of those",
  };
}

/** A schema's own error that starts with "write" says how to give its value, and serves as the fix. */
const fixOf = ({ message }: Issue, otherwise: string): string => (message.startsWith("write ") ? message : otherwise);

function bound(issue: z.core.$ZodIssueTooBig | z.core.$ZodIssueTooSmall, given: string): Omit<Problem, "path"> {
  const small = issue.code === "too_small";
  const limit = small ? issue.minimum : issue.maximum;
  const words = issue.inclusive === false ? ["more than", "less than"] : ["at least", "at most"];
  const range = `${words[small ? 0 : 1]} ${limit}`;
  if (issue.origin !== "string" && issue.origin !== "array") {
    return { message: `got ${given}, but must be ${range}`, fix: fixOf(issue, `${small ? "raise" : "lower"} it`) };
  }
  if (small && limit === 1) return { message: "must not be empty", fix: "give it a value" };
  const unit = issue.origin === "string" ? "characters" : "entries";
  return { message: `must have ${range} ${unit}`, fix: `${small ? "lengthen" : "shorten"} it` };
}

/** True where a union's branch failed only because the value is of another kind altogether. */
function wrongKind(branch: readonly Issue[]): boolean {
  return branch.some(
    (issue) =>
      issue.path.length === 0 &&
      (issue.code === "invalid_type" || (issue.code === "invalid_value" && typeof issue.input === "object")),
  );
}

const isStrayWord = (issue: Issue): boolean => issue.code === "invalid_value" && issue.path.length === 0;

function explain(issue: Issue, base: Path, mayReveal: boolean): Problem[] {
  const reveal = mayReveal && !("secret" in issue);
  const path = [...base, ...(issue.path as Path)];
  const given = reveal ? show(issue.input) : kindOf(issue.input);
  const one = (problem: Omit<Problem, "path">): Problem[] => [{ path, ...problem }];
  if (issue.input instanceof Deferred) return one(NOT_DEFERRABLE);
  switch (issue.code) {
    case "invalid_type": {
      const expected = typeName(issue.expected);
      if (issue.input === undefined) return one({ message: "is required", fix: `add it, as ${expected}` });
      // Text in the place of a map or list may be a misplaced secret.
      const found = ["number", "int", "boolean"].includes(issue.expected) ? given : kindOf(issue.input);
      return one({ message: `got ${found}, but must be ${expected}`, fix: fixOf(issue, `write it as ${expected}`) });
    }
    case "invalid_value":
      return one(oneOf(issue.values, issue.input, given));
    case "too_big":
    case "too_small":
      return one(bound(issue, given));
    case "unrecognized_keys":
      return issue.keys.map((key) => unknownKey(path, key, issue.message.split(" ")));
    case "invalid_key":
      return issue.issues.flatMap((inner) => explain(inner, path, reveal));
    case "invalid_union": {
      if ("options" in issue && issue.options && issue.discriminator) {
        const type = (issue.input as Record<string, unknown>)[issue.discriminator];
        // A schema may say more of a type that it knows it lacks: a line that starts with the type, and one with the fix.
        const [message = "", fix] = issue.message.split("\n");
        if (message.startsWith(`"${String(type)}" `)) return one({ message, fix });
        return one(oneOf(issue.options, type, show(type)));
      }
      const [best] = issue.errors.filter((branch) => !wrongKind(branch)).sort((a, b) => a.length - b.length);
      // Text that is none of a field's words, where a map could stand too, may be a misplaced secret.
      if (best?.some(isStrayWord)) {
        const problems = best.flatMap((inner) => explain(inner, path, false));
        return problems.map((problem) => ({ ...problem, message: `${problem.message}; or a map` }));
      }
      if (best) return best.flatMap((inner) => explain(inner, path, reveal));
      const kinds = issue.errors
        .flat()
        .map((inner) => (inner.code === "invalid_type" ? typeName(inner.expected) : "text"));
      const expected = [...new Set(kinds)].join(" or ");
      if (issue.input === undefined) return one({ message: "is required", fix: `add it, as ${expected}` });
      const fix = fixOf(issue, `write it as ${expected}`);
      return one({ message: `got ${kindOf(issue.input)}, but must be ${expected}`, fix });
    }
    default: {
      const params = (issue.code === "custom" ? issue.params : undefined) as Partial<Problem & Fault> | undefined;
      const aboutValue = typeof issue.input === "string" && issue.message.startsWith("must ");
      const message = aboutValue ? `got ${given}, but ${issue.message}` : issue.message;
      return one({ message, fix: (reveal && params?.exactFix) || params?.fix, missing: params?.missing });
    }
  }
}

/** What validation found: the value with its defaults, or the mistakes. */
export type Parsed<T> = { ok: true; value: T } | { ok: false; problems: Problem[] };

/** Validates a value. With `reveal` false, no message repeats any part of it. */
export function parse<S extends z.ZodType>(schema: S, value: unknown, reveal: boolean = true): Parsed<z.output<S>> {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return { ok: true, value: result.data };
  // Far more than are ever listed, as the loader drops those that only repeat another.
  const issues = result.error.issues.slice(0, 20 * LIMITS.mistakes);
  return { ok: false, problems: issues.flatMap((issue) => explain(issue, [], reveal)) };
}
