// Fills in `${...}`. A form that a shell has too means what it does there, or is refused.
import path from "node:path";
import { type Location, messageOf, type Problem } from "../core/errors";
import { readText } from "../core/files";
import { SecretText } from "../core/schema/deferred";
import { closest } from "../core/schema/suggest";
import type { Budget } from "./budget";

export type Variables = Readonly<Record<string, string | undefined>>;
type Failure = Pick<Problem, "message" | "fix">;
type Part = SecretText["parts"][number];

/** What the references in one config draw on. */
export interface Sources {
  variables: Variables;
  budget: Budget;
  /** The files that were read, as each is read once. */
  files: Map<string, string>;
}

const SOURCES = ["env", "secret", "file"];

/** The shell's operators that follow a name. A secret's path may have a hyphen or a slash, and a file's anything. */
const OPERATOR = /:[-=?+]?|[=?+#%^,]/;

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
    fix: `compute the value in the shell that runs Croft, export it, and write \${env:${name}}`,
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
function readVariable(reference: string, variables: Variables): string | Failure {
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

function noOperators(source: string, sign: string): Failure {
  return {
    message: `\${${source}:...} takes only a path, without "${sign}"`,
    fix: "remove all but the path: only ${env:...} has fallbacks",
  };
}

function lookUp(source: string, argument: string, { variables, files }: Sources, folder: string): Part | Failure {
  if (source === "secret") {
    if (/^[\w.-]+(\/[\w.-]+)*$/.test(argument) && !argument.split("/").includes("..")) return { secret: argument };
    const [sign] = OPERATOR.exec(argument) ?? [];
    if (sign) return noOperators(source, sign);
    return { message: `"${argument}" is not a secret's path`, fix: "write it like ${secret:s3/secret-key}" };
  }
  if (source === "file") {
    try {
      const file = path.resolve(folder, argument);
      const text = files.get(file) ?? readText(file);
      files.set(file, text);
      return text;
    } catch (error) {
      const [sign] = /:[-=?+]/.exec(argument) ?? [];
      if (sign) return noOperators(source, sign);
      return { message: messageOf(error), fix: "give the path relative to this file's folder" };
    }
  }
  return readVariable(argument, variables);
}

/** A whole value in a shell's form, such as `${NAME}` or `${NAME:-fallback}`, and the `$` that may escape it. */
const BARE = /^(\$?)\$\{([A-Za-z_]\w*)(:?[-=?+][^{}]*)?\}$/;

/** The warning for such a value. It stays as it is, which someone who is used to Compose files does not expect. */
export function bareVariable(text: string): Failure | undefined {
  const [, escaped, name, rest] = BARE.exec(text) ?? [];
  if (!name || escaped) return undefined;
  const tail = rest ? `${/^:?./.exec(rest)?.[0].replace("=", "-")}...` : "";
  return {
    message: `\${${name}${rest ? "..." : ""}} is not interpolated, and stays as literal text`,
    fix: `write \${env:${name}${tail}} for the variable, or start it with $$ to keep the text`,
  };
}

/**
 * Fills in `${env:NAME}`, with any fallback, and `${file:path}`, and sets `${secret:path}` aside for `Platform`.
 * `$${env:NAME}` stands for the text itself. Other uses of `${`, such as a shell's, are left alone.
 */
export function interpolate(text: string, sources: Sources, at: Location): string | SecretText | Failure {
  if (BARE.exec(text)?.[1]) return text.slice(1);
  const folder = path.dirname(path.resolve(at.file));
  const parts: Part[] = [];
  let done = 0;
  for (const match of text.matchAll(/(\$?)\$\{([#!]?)([a-z]+):(?![-=?+\d ])([^}]*)(\}?)/g)) {
    const [whole, escaped, prefix = "", source = "", argument = "", closed] = match;
    sources.budget.spend("values", 1, at, "${...} expands to");
    const meant = SOURCES.includes(source) ? source : closest(source, SOURCES);
    if (!meant) continue;
    parts.push(text.slice(done, match.index));
    done = match.index + whole.length;
    if (escaped) {
      parts.push(whole.slice(1));
      continue;
    }
    if (meant !== source) return { message: `\${${source}:...} is not known`, fix: `did you mean \${${meant}:...}?` };
    if (!closed) return { message: `\${${source}:... is not closed`, fix: "add the }" };
    if (argument.includes("${")) return { message: "${...} cannot be nested", fix: "use a plain fallback" };
    if (prefix && source !== "env") return noOperators(source, prefix);
    const part = lookUp(source, prefix + argument, sources, folder);
    if (typeof part !== "string" && "message" in part) return part;
    if (typeof part === "string") sources.budget.spend("characters", part.length, at, "${...} expands to");
    parts.push(part);
  }
  parts.push(text.slice(done));
  return parts.every((part) => typeof part === "string") ? parts.join("") : new SecretText(parts.filter(Boolean));
}
