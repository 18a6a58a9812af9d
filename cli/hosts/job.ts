// Runs one of the host scripts for a command.
import { CroftError } from "../../components/core/errors";
import { envFile } from "../../components/hosts/formats";
import { readable, type Job, run, splitFacts } from "../../components/hosts/ssh/jobs";
import { DATA_READY, MOUNT_POINTS } from "../../components/hosts/workload";
import { BACKUP_COMMAND, RESCUE } from "../../components/services/backup/workload";
import { FAILED, CONNECT, type StackHost, UNREACHABLE } from "./select";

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

export async function runOn(
  host: StackHost,
  job: Omit<Job, "files"> & Partial<Job>,
  { values }: { values?: Record<string, string | readonly string[]> } = {},
): Promise<Report> {
  const settings = envFile({
    MOUNT_POINTS: Object.values(MOUNT_POINTS),
    BACKUP_COMMAND,
    RESCUE,
    DATA_READY,
    ...values,
  });
  const files = { ...job.files, "job.env": settings };
  try {
    const { status, output } = await run(host, { ...job, files }, CONNECT);
    return reportOf(status === 0 ? 0 : FAILED, output, host.release?.secrets);
  } catch (error) {
    if (!(error instanceof CroftError)) throw error;
    return reportOf(UNREACHABLE, error.message);
  }
}
