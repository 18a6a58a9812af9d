import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration } from "../../core/duration";
import { failureOf, hasEnded, holdUpOf, isRunning, stageOf } from "../native/progress";
import type { Cluster } from "./cluster";

/** In milliseconds. */
export interface Patience {
  /** When the run's time is up. */
  deadline: number;
  /** How long nothing may run. */
  pending: number;
}

/** Waits for a Job's end, and returns why it failed, if it did. One that is given up on is deleted, so that it never starts late. */
export async function awaitJob(
  cluster: Cluster,
  name: string,
  patience: Patience,
  warning?: string,
): Promise<string | undefined> {
  let [stage, activeAt] = ["", Date.now()];
  for (let pause = 500; ; pause = Math.min(1.05 * pause, 10_000)) {
    const job = await cluster.job(name);
    if (!job) return "it was deleted";
    const pods = await cluster.pods(job);
    if (hasEnded(job)) return failureOf(job, pods);
    if (isRunning(pods) || stageOf(pods) !== stage) [stage, activeAt] = [stageOf(pods), Date.now()];

    const refused = `no pod was created. ${warning ?? "A quota or the namespace's Pod Security level may refuse it."}`;
    const stuck = `nothing ran for ${formatDuration(patience.pending)}, as ${holdUpOf(pods) ?? refused}`;
    const reason =
      Date.now() > patience.deadline
        ? "the run went past its timeout"
        : Date.now() - activeAt > patience.pending && stuck;
    if (reason) {
      await cluster.delete(name);
      return reason;
    }
    await sleep(pause);
  }
}
