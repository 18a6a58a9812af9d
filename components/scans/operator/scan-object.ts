// A scan in the form of secureCodeBox's resource, as its operator would show it to a parser or a hook.
import { basename } from "node:path";
import { compact, groupBy, mapValues } from "../../core/values";
import { type Plan, type RawFinding, type ScanObject, type ScanRecord, SEVERITIES, type TypeModel } from "../model";
import { envList, nonEmpty } from "../pods";

export const API_VERSION = "execution.securecodebox.io/v1";

export interface Subject {
  plan: Pick<Plan, "types" | "cascades">;
  site: { namespace: string };
  record: Pick<ScanRecord, "id" | "name" | "createdAt" | "chain" | "target">;
  /** The name of the scan whose finding started this one. */
  parentName?: string;
}

export function typeOf({ plan, record }: Subject): TypeModel & Required<Pick<TypeModel, "command" | "results">> {
  return plan.types.find(({ name }) => name === record.target.scanType) as ReturnType<typeof typeOf>;
}

export function scanObject(subject: Subject): ScanObject {
  const { id: uid, name, createdAt: creationTimestamp, chain, target } = subject.record;
  const { labels = {}, annotations, scanType, parameters = [], env, ...rest } = target;
  const { type, location } = typeOf(subject).results;
  const origin = compact({
    "cascading.securecodebox.io/chain": chain.join(",") || undefined,
    "cascading.securecodebox.io/parent-scan": subject.parentName,
  }) as Record<string, string>;
  const { namespace } = subject.site;
  return {
    apiVersion: API_VERSION,
    kind: "Scan",
    metadata: { name, namespace, uid, creationTimestamp, labels, annotations: { ...annotations, ...origin } },
    spec: { scanType, parameters, ...nonEmpty({ ...rest, env: envList(env), cascades: subject.plan.cascades }) },
    status: { state: "Parsing", rawResultType: type, rawResultFile: basename(location) },
  };
}

/** The scan as a hook gets it. Reports are written from these counts. */
export function withFindings(scan: ScanObject, findings: readonly RawFinding[]): ScanObject {
  const countOf = (level: string): number => findings.filter(({ severity }) => severity === level).length;
  const severities = Object.fromEntries(SEVERITIES.map((level) => [level.toLowerCase(), countOf(level)]));
  const byCategory = Object.fromEntries(groupBy(findings, ({ category }) => category));
  const counts = { count: findings.length, severities, categories: mapValues(byCategory, ({ length }) => length) };
  return { ...scan, status: { ...scan.status, state: "HookProcessing", findings: counts } };
}
