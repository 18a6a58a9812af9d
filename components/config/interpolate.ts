import path from "node:path";
import { SecretText } from "../core/deferred";
import { type Location, messageOf, type Problem } from "../core/errors";
import { readText } from "../core/files";
import { SHELL_VARIABLE } from "../core/patterns";
import { closest } from "../core/suggest";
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

function lookUp(source: string, argument: string, { variables, files }: Sources, folder: string): Part | Failure {
  if (source === "secret") {
    if (/^[\w.-]+(\/[\w.-]+)*$/.test(argument) && !argument.split("/").includes("..")) return { secret: argument };
    return { message: `"${argument}" is not a secret's path`, fix: "write it like ${secret:s3/secret-key}" };
  }
  if (source === "file") {
    try {
      const file = path.resolve(folder, argument);
      const text = files.get(file) ?? readText(file);
      files.set(file, text);
      return text;
    } catch (error) {
      return { message: messageOf(error), fix: "give the path from this file's folder" };
    }
  }
  const [name = "", ...rest] = argument.split(":");
  if (!SHELL_VARIABLE.test(name)) {
    return { message: `"${name}" is not a variable's name`, fix: "write ${env:NAME} or ${env:NAME:fallback}" };
  }
  const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
  // CI systems set a variable that they lack to the empty string.
  if (rest.length > 0) return value || rest.join(":");
  const fix = name.startsWith("CROFT_SANDBOX_")
    ? "run the command in the sandbox: npx croft sandbox -- COMMAND"
    : `set it, or give a fallback: \${env:${name}:fallback}`;
  return value ?? { message: `the environment variable ${name} is not set`, fix };
}

/**
 * Fills in `${env:NAME}`, `${env:NAME:fallback}` and `${file:path}`, and sets `${secret:path}` aside for `Platform`.
 * `$${env:NAME}` stands for the text itself. Other uses of `${`, such as a shell's, are left alone.
 */
export function interpolate(text: string, sources: Sources, at: Location): string | SecretText | Failure {
  const folder = path.dirname(path.resolve(at.file));
  const parts: Part[] = [];
  let done = 0;
  for (const match of text.matchAll(/(\$?)\$\{([a-z]+):(?![-=?+\d ])([^}]*)(\}?)/g)) {
    const [whole, escaped, source = "", argument = "", closed] = match;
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
    const part = lookUp(source, argument, sources, folder);
    if (typeof part !== "string" && "message" in part) return part;
    if (typeof part === "string") sources.budget.spend("characters", part.length, at, "${...} expands to");
    parts.push(part);
  }
  parts.push(text.slice(done));
  return parts.every((part) => typeof part === "string") ? parts.join("") : new SecretText(parts.filter(Boolean));
}
