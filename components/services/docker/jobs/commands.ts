// What the commands, and a rotation, do with a service's jobs.
import { DAY, MINUTE } from "../../../core/duration";
import { commandLine } from "../../../hosts/formats";
import { type Slot, slotOf } from "../../../hosts/slot";
import type { Job } from "../../../hosts/ssh/jobs";
import { JOB_SCRIPT } from "./workload";

const onAll = (verb: string, timeout: number): Job => ({
  ...{ folder: __dirname, script: "jobs.sh", values: { VERB: verb } },
  ...{ timeout, readOnly: true },
});

export const REPORT_JOBS = onAll("report", MINUTE);
/** Each job has a timeout of its own. */
export const DRAIN_JOBS = onAll("drain", 24 * DAY);

/** What prints a job's output as the journal's JSON: that of a run that it starts now, or that of the last. */
export const jobCommand = (host: { slot?: Slot }, verb: "now" | "output", job: string): string =>
  commandLine(["bash", `${slotOf(host).scripts}/${JOB_SCRIPT}`, verb, job]);
