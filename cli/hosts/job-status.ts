// What a host tells of its scheduled jobs.
import { formatDuration, SECOND } from "../../components/core/duration";
import { FAILED, raiseExit } from "../exits";
import type { Cells } from "../table";

export interface JobStatus {
  name: string;
  schedule: string;
  /** That of the last run that has ended: ok, failed, timeout or interrupted. Or else pending, or overdue. */
  status: string;
  lastRun?: string;
  lastSeconds?: number;
  runningSince?: string;
  nextRun?: string;
  problem?: string;
}

export const timeOf = (seconds: string | undefined): string | undefined =>
  seconds ? new Date(Number(seconds) * SECOND).toISOString().replace(".000", "") : undefined;

/** One with a problem sets the exit status. */
export function jobsIn(facts: (kind: string) => string[][]): JobStatus[] {
  return facts("job").map(([name = "", schedule = "", status = "", began, ended, since, next, problem]) => {
    if (problem) raiseExit(FAILED);
    const last = { lastRun: timeOf(began), lastSeconds: began ? Number(ended) - Number(began) : undefined };
    return {
      name,
      schedule,
      status,
      ...last,
      runningSince: timeOf(since),
      nextRun: timeOf(next),
      problem: problem || undefined,
    };
  });
}

export const JOB_COLUMNS = ["JOB", "SCHEDULE", "STATUS", "LAST RUN", "NEXT RUN"];

export const jobCells = ({
  name,
  schedule,
  status,
  lastRun,
  lastSeconds = 0,
  runningSince,
  nextRun,
}: JobStatus): Cells => [
  ...[name, schedule, runningSince && status === "pending" ? "running" : status],
  lastRun && `${lastRun}, took ${formatDuration(lastSeconds * SECOND)}`,
  runningSince ? `running since ${runningSince}` : nextRun,
];
