// What follows `env:` in `${env:...}`. A form that a shell has too means what it does there, or is refused.
import type { Problem } from "../core/errors";

export type Variables = Readonly<Record<string, string | undefined>>;
export type Failure = Pick<Problem, "message" | "fix">;

/** By the character that starts it: what a shell does, and Croft does not. */
const EDITS: Record<string, string | undefined> = {
  "#": "cuts a value's start off",
  "%": "cuts a value's end off",
  "/": "replaces a part of a value",
  "^": "changes a value's case",
  ",": "changes a value's case",
  "~": "changes a value's case",
  "@": "transforms a value",
  "[": "picks from an array",
};
/** The same for one that stands before the name. */
const PREFIXES: Record<string, string | undefined> = {
  "#": "gives a value's length",
  "!": "reads the variable that a value names",
};

/** An offset with a length, or one from the end. A time of day, and a pair of ports or of user ids, is a fallback. */
const SUBSTRING = /^(?!\d\d:\d\d$)(\d{1,2}:-?\d+|( +-\d+|\(-\d+\))(:-?\d+)?)$/;

function unsupported(sign: string, effect: string, name: string): Failure {
  return {
    message: `in a shell "${sign}" ${effect}, but \${env:...} cannot`,
    fix: `work the value out in the shell that runs Croft, export it, and write \${env:${name}}`,
  };
}

function notSet(name: string, value: string | undefined, why: string = ""): Failure {
  const fix = name.startsWith("CROFT_SANDBOX_")
    ? "run the command in the sandbox: npx croft sandbox -- COMMAND"
    : `set it, or give a fallback: \${env:${name}:-fallback}`;
  const state = value === undefined ? "not set" : "empty";
  return { message: `the environment variable ${name} is ${state}${why && `: ${why}`}`, fix };
}

/** The text that a reference such as `NAME`, `NAME:fallback` or `NAME:-fallback` stands for. */
export function readVariable(reference: string, variables: Variables): string | Failure {
  const [, prefix = "", name = "", rest = ""] = /^([#!]?)([A-Za-z_]\w*)(.*)$/s.exec(reference) ?? [];
  const [, colon, operator, word = ""] = /^(:?)([-=?+]?)(.*)$/s.exec(rest) ?? [];
  const sign = prefix || rest.charAt(0);
  const effect = prefix ? PREFIXES[sign] : EDITS[sign];
  if (effect) return unsupported(sign, effect, name);
  if (!name || (!colon && !operator && word)) {
    const message = `"${reference.split(":")[0]}" is not a variable's name`;
    return { message, fix: "write ${env:NAME} or ${env:NAME:-fallback}" };
  }

  const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
  // With a colon, an empty variable counts as unset. CI systems set a variable that they lack to the empty string.
  const present = colon ? value || undefined : value;
  if (operator === "-") return present ?? word;
  if (operator === "+") return present === undefined ? "" : word;
  if (operator === "?") return present ?? notSet(name, value, word);
  if (operator === "=") {
    return {
      message: `in a shell "${colon}=" sets the variable, but \${env:...} cannot`,
      fix: `write \${env:${name}${colon}-fallback} in each place that uses it`,
    };
  }
  if (!colon) return value ?? notSet(name, value);
  if (!SUBSTRING.test(word)) return present ?? word;
  const { message, fix } = unsupported(rest, "takes a part of a value", name);
  return { message, fix: `${fix}; or, for a fallback, write \${env:${name}:-${word}}` };
}
