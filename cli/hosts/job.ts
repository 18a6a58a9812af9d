// Runs one of the host scripts for a command.
import { CroftError } from "../../components/core/errors";
import { groupBy } from "../../components/core/values";
import { type Job, readable, run, splitFacts } from "../../components/hosts/commands";
import type { StackHost } from "../../components/services/state";
import { FAILED, UNREACHABLE } from "../exits";
import { CONNECT } from "./select";

/** sshd drops connections at random while ten others have yet to log in. */
const AT_ONCE = 4;

export interface Report {
  /** 0, `FAILED` or `UNREACHABLE`. */
  status: number;
  /** The fields of each line that the script marked as a fact of this kind. */
  facts(kind: string): string[][];
  /** What else it printed, less the secrets. */
  text: string;
}

export function reportOf(status: number, output: string, secrets: readonly string[] = []): Report {
  return { status, facts: splitFacts(output).facts, text: readable(output, secrets) };
}

export async function runOn(host: StackHost, job: Job): Promise<Report> {
  try {
    const { status, output } = await run(host, job, CONNECT);
    return reportOf(status === 0 ? 0 : FAILED, output, host.release?.secrets);
  } catch (error) {
    if (!(error instanceof CroftError)) throw error;
    return reportOf(UNREACHABLE, error.message);
  }
}

/** As `Promise.all` over the hosts, but with only a few at a time on each server. */
export async function onEach<T>(hosts: readonly StackHost[], work: (host: StackHost) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  const queues = [...groupBy(hosts.entries(), ([, host]) => host.server).values()].map((queue) => queue.values());
  const workers = queues.flatMap((queue) =>
    Array.from({ length: AT_ONCE }, async () => {
      for (const [index, host] of queue) results[index] = await work(host);
    }),
  );
  await Promise.all(workers);
  return results;
}
