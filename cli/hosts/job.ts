// Runs one of the host scripts for a command.
import { CroftError } from "../../components/core/errors";
import { BACKUP_COMMAND } from "../../components/services/backup/workload";
import { envFile } from "../../components/services/host/formats";
import { type Job, redact, run } from "../../components/services/host/ssh";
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

const FACT = "fact\t";

export function reportOf(status: number, output: string, secrets: readonly string[] = []): Report {
  const lines = output.split("\n");
  const facts = lines.filter((line) => line.startsWith(FACT)).map((line) => line.split("\t").slice(1));
  return {
    status,
    facts: (kind) => facts.filter(([first]) => first === kind).map((fields) => fields.slice(1)),
    text: redact(lines.filter((line) => !line.startsWith(FACT)).join("\n"), secrets),
  };
}

export async function runOn(
  host: StackHost,
  job: Omit<Job, "files">,
  { values }: { values?: Record<string, readonly string[]> } = {},
): Promise<Report> {
  const files = { "job.env": envFile({ MOUNT_POINTS: Object.values(MOUNT_POINTS), BACKUP_COMMAND, ...values }) };
  try {
    const { status, output } = await run(host, { ...job, files }, PATIENCE);
    return reportOf(status === 0 ? 0 : FAILED, output, host.release?.secrets);
  } catch (error) {
    if (!(error instanceof CroftError)) throw error;
    return reportOf(UNREACHABLE, error.message);
  }
}
