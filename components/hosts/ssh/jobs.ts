// Runs scripts on a host over SSH.
import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import type { Client } from "ssh2";
import { formatDuration, MINUTE, SECOND } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { fromBase64, toBase64 } from "../../core/text";
import { envFile, script, type Settings } from "../formats";
import { library, slotOf } from "../slot";
import type { ConnectOptions } from "./connect";
import type { Outcome } from "./output";
import { Dropped, reconnecting } from "./reconnect";
import type { Login, Target } from "./target";

/** Longer than the keepalives take to find that a connection has gone silent. */
const NOTICING = 2 * MINUTE;

/** A script, and what it finds in its working folder beside the library. */
export interface Job {
  /** The folder that holds `scripts/`, and the script's name there. */
  folder: string;
  script: string;
  /** For job.env. */
  values?: Settings;
  files?: Record<string, string>;
  /** Files that are meant for the host, by their paths there. The job finds them under files/. */
  hostFiles?: Record<string, string>;
  /** In milliseconds. */
  timeout: number;
  /** Jobs on a slot take turns, but for those that change nothing in it. */
  readOnly?: boolean;
  /** Takes each line of progress, while the job runs. */
  onProgress?(text: string): void;
}

/** What `receive.sh` reads. Content travels on standard input, so it shows in no process's arguments. */
function pack(target: Login & Partial<Target>, job: Job): string {
  const { folder, script: name, values, files, hostFiles = {}, readOnly } = job;
  const slot = slotOf(target);
  const all = {
    ...Object.fromEntries(Object.entries(hostFiles).map(([path, content]) => [`files${path}`, content])),
    ...files,
    ...library(slot),
    ...(!readOnly && { lock: slot.lock }),
    "job-lib.sh": script(dirname(__dirname), "job-lib.sh"),
    "job.env": envFile({ SERVER_ID: target.serverId ?? "", ...values }),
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

function deliver(client: Client, target: Login, delivery: Delivery): Promise<Outcome> {
  const { job, header, deadline } = delivery;
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Outcome>((resolve, reject) => {
    const fail = (why: string): void => {
      reject(new CroftError(`${job.script} on ${target.server} ${why}.\n    fix: run this again`));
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
          if ((delivery.boot ??= first) === first) channel.write(`${header}\n${pack(target, job)}`);
          else fail("lost its connection, and the server has restarted since, so it may be half done");
        } else if (word === "croft-outcome") {
          // A drop may have cut the line short.
          if (!line.endsWith(" .")) return;
          const output = fromBase64(second).trim();
          delivery.outcome = { status: Number(first), output };
          channel.end("\n");
        } else if (word === "croft-progress") job.onProgress?.(line.slice(word.length + 1));
        else if (word === "croft-lost") fail("was interrupted, and its result is unknown");
        else said += `${line}\n`;
      });
      channel.on("close", (status: unknown) => {
        if (delivery.outcome) resolve(delivery.outcome);
        else if (typeof status === "number") resolve({ status: status || 1, output: said.trim() });
        else reject(new Dropped("it was interrupted"));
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
    delivery?.outcome ?? deliver(client, target, (delivery ??= { job, header, deadline: Date.now() + job.timeout }));
  return reconnecting(target, `${job.script} on ${target.server}`, work, options).catch(
    (error: unknown) => delivery?.outcome ?? Promise.reject(error),
  );
}
