// What commands do with scans, apart from reading a state.
import { inherit } from "./cascades/rules";
import { hookGroups, selects } from "./cascades/selectors";
import type { Plan, RuleModel } from "./model";
import { Bucket, Results } from "./results";
import { explainScheduling, layersOf, type Scheduling } from "./scheduling";
import type { StoredScan } from "./state";

export { bucketKeyOf, planEntry } from "./check";
export { failureOf, hasEnded, pendingReasonOf, isRunning, type LiveJob, type LivePod } from "./native/progress";
export { compare, type Compared } from "./reports/compare";
export { isComplete, isGap } from "./reports/findings";
export { baselineOf, recordsOf } from "./reports/history";
export { toSarif } from "./reports/sarif";

export interface FoundScan extends Pick<StoredScan, "namespace" | "cronJob"> {
  name: string;
  results: Results;
}

/** Those of a stack's scans whose results Croft keeps. */
export function nativeScans(scans: readonly StoredScan[]): FoundScan[] {
  return scans.flatMap(({ scanName: name = "", results: at, namespace, cronJob }) =>
    at ? [{ name, namespace, cronJob, results: new Results(new Bucket(at.store, at.bucket), at.prefix) }] : [],
  );
}

/** The scans under a stack's folder of results, reached by the `AWS_*` variables. Undefined where the URL names no such folder. */
export async function scansAt(url: string, ca: string | undefined): Promise<FoundScan[] | undefined> {
  const [, name, folder] = /^s3:\/\/([^/]+)\/(scans\/[^/]+)\/?$/.exec(url) ?? [];
  if (!name) return undefined;
  const bucket = Bucket.from(process.env, name, ca);
  const scans = new Set((await bucket.keys(`${folder}/`)).flatMap((key) => key.split("/")[2] ?? []));
  return [...scans].map((scan) => ({ name: scan, results: new Results(bucket, `${folder}/${scan}/`) }));
}

/** The Jobs of the scan that these rules lead to. */
export function explainJobs(plan: Plan, rules: readonly RuleModel[]) {
  const last = rules.at(-1)?.scanSpec ?? plan.target;
  const layer = (source: string, { affinity, tolerations }: Scheduling = {}) => ({ source, affinity, tolerations });
  const ruleLayers = rules.map(({ name, scanSpec }) => layer(`rule ${name}`, scanSpec));
  const specific = layersOf(layer(`scan ${plan.name}`, plan.target), ruleLayers, plan.cascades);
  const type = plan.types.find(({ name }) => name === last.scanType);
  const parser = plan.parsers.find(({ name }) => name === type?.results?.type);
  const { hookSelector } = inherit(plan, plan.target, last);
  const hooks = hookGroups(plan.hooks.filter(({ labels }) => selects(hookSelector, labels))).flat();
  const templates = [
    ["scan", layer(`scan type ${last.scanType}`, type)],
    ["parse", layer(`parser ${parser?.name}`, parser)],
    ...hooks.map((hook) => [`hook ${hook.name}`, layer(`hook ${hook.name}`, hook)] as const),
  ] as const;
  const via = rules.map(({ name }) => name);
  return templates.map(([job, template]) => ({
    scan: plan.name,
    via,
    job,
    ...explainScheduling([template, ...specific]),
  }));
}
