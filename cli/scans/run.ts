// `croft scan run`: a Job from the template in the scan's CronJob.
import { MINUTE, SECOND } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { poll } from "../../components/core/retry";
import { compact } from "../../components/core/values";
import { type Caller, type CallerOptions, kubeCaller } from "../../components/guid/commands";
import {
  failureOf,
  type FoundScan,
  hasEnded,
  pendingReasonOf,
  isRunning,
  type LiveJob,
  type LivePod,
} from "../../components/scans/commands";
import { during } from "../progress";
import { printable } from "../table";
import { NOT_DONE, type Output, report, thresholdOf } from "./results";
import { findScans, type Source } from "./select";

/** How long the coordinator's pod may go without running. */
const PENDING_TIMEOUT = 10 * MINUTE;

async function request<T>(caller: Caller, path: string, body?: object): Promise<T> {
  const answer = await caller.request(body ? "POST" : "GET", path, body);
  if (answer.status < 300) return answer.body as T;
  const { message = `status ${answer.status}` } = answer.body as { message?: string };
  throw new CroftError(
    `The API server answered: ${message}\n    fix: check that the kubeconfig names the stack's cluster`,
  );
}

async function start(caller: Caller, { namespace, cronJob }: FoundScan): Promise<LiveJob> {
  const batch = `/apis/batch/v1/namespaces/${namespace}`;
  type CronJob = LiveJob & { spec: { jobTemplate: { metadata: object; spec: object } } };
  const { metadata, spec } = await request<CronJob>(caller, `${batch}/cronjobs/${cronJob}`);
  // As its owner, the CronJob clears it away with its other old Jobs.
  const owner = { apiVersion: "batch/v1", kind: "CronJob", name: metadata.name, uid: metadata.uid, controller: true };
  const { jobTemplate } = spec;
  const own = {
    generateName: `${cronJob}-`,
    annotations: { "cronjob.kubernetes.io/instantiate": "manual" },
    ownerReferences: [owner],
  };
  return request(caller, `${batch}/jobs`, {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { ...jobTemplate.metadata, ...own },
    spec: jobTemplate.spec,
  });
}

/** Tells each of the run's Jobs once, as the coordinator records them. */
async function printNewJobs({ results }: FoundScan, { metadata }: LiveJob, told: Set<string>): Promise<void> {
  const run = await results.read({ id: metadata.uid, startedAt: metadata.creationTimestamp }).catch(() => undefined);
  for (const { name, jobs } of run?.scans ?? []) {
    for (const [step, job] of Object.entries(jobs)) {
      if (!told.has(job.name)) console.error(`${name}: ${step} runs as the Job ${job.name}`);
      told.add(job.name);
    }
  }
}

/** Returns why the coordinator failed, if it did. */
async function awaitEnd(caller: Caller, scan: FoundScan, started: LiveJob): Promise<string | undefined> {
  const { name, uid } = started.metadata;
  const selector = encodeURIComponent(`batch.kubernetes.io/controller-uid=${uid}`);
  const podsPath = `/api/v1/namespaces/${scan.namespace}/pods?labelSelector=${selector}`;
  const steps = new Set<string>();
  let [activeAt, told] = [Date.now(), ""];
  /** False while the Job goes on. */
  const check = async (): Promise<string | undefined | false> => {
    const job = await request<LiveJob>(caller, `/apis/batch/v1/namespaces/${scan.namespace}/jobs/${name}`);
    const { items: pods } = await request<{ items: LivePod[] }>(caller, podsPath);
    await printNewJobs(scan, started, steps);
    if (hasEnded(job)) return failureOf(job, pods);
    if (isRunning(pods)) activeAt = Date.now();
    const pendingReason = pendingReasonOf(pods) ?? "no pod was created for it";
    if (Date.now() - activeAt > PENDING_TIMEOUT) return pendingReason;
    if (Date.now() - activeAt > 30 * SECOND && told !== pendingReason)
      console.error(printable(`The coordinator is not running: ${(told = pendingReason)}`));
    return false;
  };
  return (await poll(check, { pauses: [SECOND], timeout: Infinity }, (outcome) => outcome !== false)) || undefined;
}

export async function run(
  name: string,
  options: Source & Output & Pick<CallerOptions, "kubeconfig" | "context"> & { wait: boolean },
): Promise<void> {
  thresholdOf(options);
  const [scan] = (await findScans(name, options)) as [FoundScan];
  const caller = kubeCaller(compact({ kubeconfig: options.kubeconfig, context: options.context }));
  const job = await start(caller, scan);
  const { uid: id, creationTimestamp: startedAt } = job.metadata;
  if (!options.wait) return console.log(id);
  console.error(`Started the run ${id}, as the Job ${job.metadata.name}.`);
  const failure = await during("Waiting for the run", options.format !== "table", () => awaitEnd(caller, scan, job));
  const record = await scan.results.read({ id, startedAt });
  if (record && record.state !== "running") return report(scan, record, options);
  console.error(printable(`The run's coordinator failed: ${failure ?? "it left no record in the bucket"}`));
  process.exitCode = NOT_DONE;
}
