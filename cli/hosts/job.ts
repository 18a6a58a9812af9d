// Runs one of the host scripts for a command.
import { CroftError } from "../../components/core/errors";
import { BACKUP_COMMAND } from "../../components/services/backup/workload";
import { envFile } from "../../components/services/host/formats";
import { type Job, redact, run, splitFacts } from "../../components/services/host/ssh";
import { MOUNT_POINTS } from "../../components/services/host/workload";
import { FAILED, PATIENCE, type StackHost, UNREACHABLE } from "./select";

export interface Report {
  /** 0, `FAILED` or `UNREACHABLE`. */
  status: number;
  /** The fields of each line that the script marked as a fact of this kind. */
  facts(kind: string): string[][];
  /** What else it printed, less the secrets. */
  text: string;
}

export function reportOf(status: number, output: string, secrets: readonly string[] = []): Report {
  const { facts, text } = splitFacts(output);
  return { status, facts, text: redact(text, secrets) };
}

export async function runOn(
  host: StackHost,
  job: Omit<Job, "files"> & Partial<Job>,
  { values }: { values?: Record<string, string | readonly string[]> } = {},
): Promise<Report> {
  const settings = envFile({ MOUNT_POINTS: Object.values(MOUNT_POINTS), BACKUP_COMMAND, ...values });
  const files = { ...job.files, "job.env": settings };
  try {
    const { status, output } = await run(host, { ...job, files }, PATIENCE);
    return reportOf(status === 0 ? 0 : FAILED, output, host.release?.secrets);
  } catch (error) {
    if (!(error instanceof CroftError)) throw error;
    return reportOf(UNREACHABLE, error.message);
  }
}
