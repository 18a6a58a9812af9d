// What a job has said, for programs and for people.
import { CroftError } from "../../core/errors";
import { withLogs } from "./journal";

const OUTPUT_LIMIT = 64 * 1024;
const FACT = "fact\t";

export interface Outcome {
  status: number;
  output: string;
}

/** Strikes secrets from a host's output. Logs come line by line, so each line of a secret counts on its own. */
export function redact(output: string, secrets: readonly string[]): string {
  const lines = secrets.flatMap((secret) => secret.split(/[\r\n]+/).map((line) => line.trim())).filter(Boolean);
  const forms = lines.flatMap((line) => [line, JSON.stringify(line).slice(1, -1), encodeURIComponent(line)]);
  if (forms.length === 0) return output;
  const escaped = forms.sort((a, b) => b.length - a.length).map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return output.replace(new RegExp(escaped.join("|"), "g"), "[secret]");
}

/** What a job said, for people: the cause of any failure first, and its notices last. */
export function readable(output: string, secrets: readonly string[]): string {
  const strike = (text: string): string => redact(text, secrets);
  const lines = strike(splitFacts(withLogs(output, strike)).text).split("\n");
  const isNotice = (line: string): boolean => line.startsWith("notice: ");
  return [...lines.filter((line) => !isNotice(line)), ...lines.filter(isNotice)].join("\n");
}

/** Throws, with the host's output, unless the job succeeded. `what` completes "Cannot ...". */
export function expectSuccess(what: string, { status, output }: Outcome, secrets: readonly string[] = []): void {
  if (status !== 0) throw new CroftError(`Cannot ${what}:\n${readable(output, secrets).slice(0, OUTPUT_LIMIT)}`);
}

/** Passes on the lines that a job marked as notices. */
export function showNotices(server: string, { output }: Outcome, secrets: readonly string[]): void {
  for (const [, notice = ""] of output.matchAll(/^notice: (.*)/gm))
    console.warn(`${server}: ${redact(notice, secrets)}`);
}

/** The fields of each line that a job marked as a fact of some kind, and what else it printed. */
export function splitFacts(output: string): { facts(kind: string): string[][]; text: string } {
  const lines = output.split("\n");
  const facts = lines.filter((line) => line.startsWith(FACT)).map((line) => line.split("\t").slice(1));
  return {
    facts: (kind) => facts.filter(([first]) => first === kind).map((fields) => fields.slice(1)),
    text: lines.filter((line) => !line.startsWith(FACT)).join("\n"),
  };
}
