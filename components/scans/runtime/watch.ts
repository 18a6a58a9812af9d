import { formatDuration } from "../../core/duration";
import { backoff, poll } from "../../core/retry";
import { failureOf, hasEnded, pendingReasonOf, isRunning, stageOf } from "../native/progress";
import type { Cluster } from "./cluster";

/** In milliseconds. */
export interface Timeouts {
  /** When the run's time is up. */
  deadline: number;
  /** How long nothing may run. */
  pending: number;
}

/** Waits for a Job's end, and returns why it failed, if it did. One that is given up on is deleted, so that it never starts late. */
export async function awaitJob(
  cluster: Cluster,
  name: string,
  timeouts: Timeouts,
  warning?: string,
): Promise<string | undefined> {
  let [stage, activeAt] = ["", Date.now()];
  /** False while the Job goes on. */
  const check = async (): Promise<string | undefined | false> => {
    const job = await cluster.job(name);
    if (!job) return "it was deleted";
    const pods = await cluster.pods(job);
    if (hasEnded(job)) return failureOf(job, pods);
    if (isRunning(pods) || stageOf(pods) !== stage) [stage, activeAt] = [stageOf(pods), Date.now()];

    const refused = `no pod was created. ${warning ?? "A quota or the namespace's Pod Security level may refuse it."}`;
    const stuck = `nothing ran for ${formatDuration(timeouts.pending)}, as ${pendingReasonOf(pods) ?? refused}`;
    const reason =
      Date.now() > timeouts.deadline
        ? "the run went past its timeout"
        : Date.now() - activeAt > timeouts.pending && stuck;
    if (reason) await cluster.delete(name);
    return reason;
  };
  const schedule = { pauses: backoff(500, 10_000, 1.05), timeout: Infinity };
  return (await poll(check, schedule, (outcome) => outcome !== false)) || undefined;
}
