// Runs scripts on a host over SSH.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import type { Client } from "ssh2";
import { formatDuration, MINUTE, SECOND } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { fromBase64, toBase64 } from "../../core/text";
import { script } from "../formats";
import type { ConnectOptions } from "./connect";
import { withLogs } from "./journal";
import { Dropped, reconnecting } from "./reconnect";
import type { Login } from "./target";

export { connect, ConnectError } from "./connect";

const OUTPUT_LIMIT = 64 * 1024;
/** Longer than the keepalives take to find that a connection has gone silent. */
const NOTICING = 2 * MINUTE;
const FACT = "fact\t";

/** A script from `scripts/`, and the files that it finds in its working folder. */
export interface Job {
  script: string;
  /** The folder that holds `scripts/`, where it is not this one. */
  folder?: string;
  files: Record<string, string>;
  /** In milliseconds. */
  timeout: number;
  /** Jobs on a host take turns, but for those that change nothing. */
  readOnly?: boolean;
}

export interface Outcome {
  status: number;
  output: string;
}

/** What `receive.sh` reads. Content travels on standard input, so it shows in no process's arguments. */
function pack({ script: name, folder = __dirname, files, readOnly }: Job): string {
  const all = {
    ...files,
    ...(readOnly && { "read-only": "" }),
    "lib.sh": script(__dirname, "lib.sh"),
    "job.sh": script(folder, name),
  };
  const lines = Object.entries(all).map(([path, content]) => `${path} ${toBase64(content)}\n`);
  return `${lines.join("")}.\n`;
}

/** One job's exchanges with `receive.sh`, of which there is one for each connection. */
interface Delivery {
  job: Job;
  /** The first line, by which the host knows the job again. */
  header: string;
  deadline: number;
  /** The host's boot id when the job was first sent. */
  boot?: string;
  /** Once it has arrived it counts, whatever becomes of the connection. */
  outcome?: Outcome;
}

function deliver(client: Client, server: string, delivery: Delivery): Promise<Outcome> {
  const { job, header, deadline } = delivery;
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Outcome>((resolve, reject) => {
    const fail = (why: string): void => {
      reject(new CroftError(`${job.script} on ${server} ${why}.\n    fix: run this again`));
    };
    timer = setTimeout(
      () => fail(`took over ${formatDuration(job.timeout)}. It may still finish there`),
      Math.min(deadline - Date.now(), 2 ** 31 - 1),
    );
    client.on("close", () => reject(new Dropped("it was closed")));
    client.exec(script(__dirname, "receive.sh"), (error, channel) => {
      if (error) return fail(`could not start: ${error.message}`);
      let said = "";
      channel.stderr.on("data", (chunk: Buffer) => (said += chunk.toString()));
      createInterface({ input: channel }).on("line", (line) => {
        const [word, first = "", second = ""] = line.split(" ");
        if (word === "croft-boot") {
          if ((delivery.boot ??= first) === first) channel.write(`${header}\n${pack(job)}`);
          else fail("lost its connection, and the server has restarted since, so it may be half done");
        } else if (word === "croft-outcome") {
          // A drop may have cut the line short.
          if (!line.endsWith(" .")) return;
          const output = fromBase64(second).trim();
          delivery.outcome = { status: Number(first), output };
          channel.end("\n");
        } else if (word === "croft-lost") fail("was cut off, and how it ended is not known");
        else said += `${line}\n`;
      });
      channel.on("close", (status: unknown) => {
        if (delivery.outcome) resolve(delivery.outcome);
        else if (typeof status === "number") resolve({ status: status || 1, output: said.trim() });
        else reject(new Dropped("it was cut off"));
      });
    });
  }).finally(() => clearTimeout(timer));
}

/** Runs a job once, on a connection of its own. If that drops, the host carries on, and a new one collects the outcome. */
export function run(target: Login, job: Job, options?: ConnectOptions): Promise<Outcome> {
  const kept = (options?.timeout ?? target.connectTimeout) + NOTICING;
  const header = `${randomUUID()} ${Math.ceil(kept / SECOND)}`;
  let delivery: Delivery | undefined;
  const work = async (client: Client): Promise<Outcome> =>
    delivery?.outcome ??
    deliver(client, target.server, (delivery ??= { job, header, deadline: Date.now() + job.timeout }));
  return reconnecting(target, `${job.script} on ${target.server}`, work, options).catch(
    (error: unknown) => delivery?.outcome ?? Promise.reject(error),
  );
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
