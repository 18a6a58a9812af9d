// Leads one run. All that it knows is in the run's record, and each Job's name follows from the run's GUID, so another
// pod can take over at any point.
import { readFileSync } from "node:fs";
import { MINUTE, SECOND } from "../../core/duration";
import { CroftError, messageOf } from "../../core/errors";
import { shorten } from "../../core/names";
import { deriveGuid } from "../../guid/derive";
import { cascade, type Child, LIMITS } from "../cascades/rules";
import { hookGroups, selects } from "../cascades/selectors";
import type { HookModel, Plan, RunRecord, ScanRecord, Site, State } from "../model";
import { type Context, hookJob, type Job, parseJob, scanJob } from "../native/jobs";
import { scanObject } from "../operator/scan-object";
import { isComplete } from "../reports/findings";
import { Bucket, Results } from "../results";
import { Cluster, Refusal } from "./cluster";
import { awaitJob } from "./watch";

/** Ends a scan. Any other error ends this pod, and the next one resumes. */
class Failure extends Error {}

/** The rules take their turn as secureCodeBox's cascading hook does: among the hooks of priority 0 that only read. */
const RULES: HookModel = { name: "" };

const now = (): string => new Date().toISOString();

function newRecord(child: Child, name: string): ScanRecord {
  return { ...child, name, createdAt: now(), state: "waiting", jobs: {} };
}

class Coordinator {
  #saving: Promise<void> = Promise.resolve();
  readonly #active = new Map<ScanRecord, Promise<void>>();

  constructor(
    private readonly shared: Omit<Context, "record">,
    private readonly run: RunRecord,
    private readonly results: Results,
    private readonly cluster: Cluster,
  ) {}

  /** One at a time, so that an older record never lands on a newer. */
  save(): Promise<void> {
    const write = (): Promise<void> => this.results.write(Object.assign(this.run, { updatedAt: now() }));
    return (this.#saving = this.#saving.then(write, write));
  }

  async lead(): Promise<State> {
    const { run } = this;
    this.#fill();
    while (this.#active.size > 0) await Promise.race(this.#active.values());
    const [first, ...others] = run.scans.filter(({ state }) => state === "failed");
    run.state = first ? "failed" : "done";
    run.reason =
      first && `${first.name}: ${first.reason}${others.length > 0 ? ` (and ${others.length} more failed)` : ""}`;
    run.finishedAt = now();
    await this.save();
    console.log(`The run ${run.id} ${first ? `failed. ${run.reason}` : "is done."}`);
    return run.state;
  }

  #fill(): void {
    const { concurrency = LIMITS.concurrency } = this.shared.plan.cascades ?? {};
    for (const record of this.run.scans) {
      if (this.#active.size >= concurrency) return;
      if (this.#active.has(record) || record.state === "done" || record.state === "failed") continue;
      const work = this.#scan(record).then(() => {
        this.#active.delete(record);
        this.#fill();
      });
      this.#active.set(record, work);
    }
  }

  async #scan(record: ScanRecord): Promise<void> {
    const context = { ...this.shared, record, parentName: this.run.scans.find(({ id }) => id === record.parent)?.name };
    const hooks = this.shared.plan.hooks.filter(({ labels }) => selects(record.target.hookSelector, labels));
    record.state = "running";
    try {
      await this.#step(record, "scan", scanJob(context));
      await this.#step(record, "parse", parseJob(context));
      for (const group of hookGroups([...hooks, RULES])) {
        const turns = group.map((hook) =>
          hook === RULES
            ? this.#cascade(context, record)
            : this.#step(record, `hook:${hook.name}`, hookJob(context, hook)),
        );
        await Promise.allSettled(turns);
        await Promise.all(turns);
      }
      const findings = await this.results.findings(this.run.id, record.id);
      record.findings = findings.length;
      if (!isComplete(findings)) record.incomplete = true;
      record.state = "done";
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      Object.assign(record, { state: "failed", reason: error.message });
    }
    await this.save();
  }

  async #step(record: ScanRecord, step: string, job: Job): Promise<void> {
    const { name } = job.metadata;
    const { timeout, pendingTimeout } = this.shared.plan;
    const timeouts = { deadline: Date.parse(this.run.startedAt) + timeout * SECOND, pending: pendingTimeout * SECOND };
    if (record.jobs[step]?.state === "done") return;
    let reason: string | undefined;
    try {
      let warning: string | undefined;
      // A Job that was made once is never made again, even if it is gone.
      if (!record.jobs[step]) {
        if (Date.now() > timeouts.deadline) throw new Failure("the run went past its timeout");
        warning = await this.cluster.create(job);
        record.jobs[step] = { name, state: "running" };
        await this.save();
        console.log(`${record.name}: ${step} runs as ${name}`);
      }
      reason = await awaitJob(this.cluster, name, timeouts, warning);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      reason = `the API server refused it: ${error.message}`;
    }
    record.jobs[step] = { name, state: reason ? "failed" : "done" };
    if (reason) throw new Failure(`its ${step.replace(":", " ")} Job failed: ${reason}`);
    await this.save();
  }

  async #cascade(context: Context, record: ScanRecord): Promise<void> {
    const { plan } = this.shared;
    if (record.decisions || plan.rules.length === 0) return;
    const findings = await this.results.findings(this.run.id, record.id);
    const existing = this.run.scans.map(({ target }) => target);
    const { children, decisions } = cascade(plan, { record, object: scanObject(context), findings }, existing);
    record.decisions = decisions;
    for (const child of children) {
      this.run.scans.push(
        newRecord(child, `${shorten(`${plan.name}-${child.chain.join("-")}`, 54)}-${child.id.slice(0, 8)}`),
      );
    }
    await this.save();
    this.#fill();
  }
}

export async function coordinate(planFile: string): Promise<State> {
  const mounted = JSON.parse(readFileSync(planFile, "utf8")) as { plan: Plan; site: Site };
  const { site } = mounted;
  const cluster = new Cluster(site.namespace);
  const results = new Results(Bucket.from(process.env), site.prefix);
  const job = await cluster.job(process.env.JOB_NAME ?? "");
  if (!job) throw new CroftError("The run's own Job is gone.");
  const { name, uid: id, creationTimestamp: startedAt } = job.metadata;

  // A deployment during the run must not change it.
  const earlier = await results.json<Plan>(`${id}/plan.json`);
  const plan = earlier ?? mounted.plan;
  if (!earlier) await results.bucket.put(`${site.prefix}${id}/plan.json`, JSON.stringify(plan));
  const scans = [newRecord({ id, chain: [], target: plan.target }, plan.name)];
  if (plan.ipv6Target)
    scans.push(
      newRecord({ id: deriveGuid(id, "ipv6"), chain: [], target: plan.ipv6Target }, shorten(`${plan.name}-ipv6`, 253)),
    );
  const fresh: RunRecord = {
    format: 2,
    id,
    scan: plan.name,
    state: "running",
    startedAt,
    updatedAt: now(),
    scans,
  };
  const run = (await results.read(fresh)) ?? fresh;
  if (run.state !== "running") return run.state;
  console.log(`${run === fresh ? "Starting" : "Resuming"} the run ${id}`);

  const coordinator = new Coordinator({ plan, site, owner: { name, uid: id } }, run, results, cluster);
  await coordinator.save();
  setInterval(() => void coordinator.save().catch((error: unknown) => console.error(messageOf(error))), MINUTE).unref();
  return coordinator.lead();
}
