// Scans in a stack's state, and as the policy pack sees them.
import { at, fromJson, isChildOf, kubernetesKind, required, type Resource, textAt, UNKNOWN } from "../core/planned";
import { reveal, type StackResource } from "../core/stack";
import type { Store } from "../s3/api/http";
import { type Plan, PLAN_FILE, type Site } from "./model";

export { type Finding, type RunRecord, SEVERITIES } from "./model";

/** A scan's outputs. One of the operator's has only its name, and one whose first update failed may have none. */
export interface StoredScan {
  scanName?: string;
  namespace?: string;
  cronJob?: string;
  results?: { store: Store; bucket: string; prefix: string };
}

export function storedScans(resources: readonly StackResource[]): StoredScan[] {
  return resources.filter(({ type }) => type === "croft:index:Scan").map(({ outputs = {} }) => reveal(outputs));
}

/** How the names of a native scan's two ConfigMaps end. */
export const SUFFIXES = { plan: "-plan", runtime: "-runtime" };

export const isOfScan = (resource: Resource): boolean => isChildOf(resource, /^Scan$/);

const isConfigMap = (resource: Resource, suffix: string): boolean =>
  kubernetesKind(resource) === "ConfigMap" && isOfScan(resource) && resource.name.endsWith(suffix);

/** Whether it holds Croft's own code. */
export const isRuntime = (resource: Resource): boolean => isConfigMap(resource, SUFFIXES.runtime);

/** What a native scan's coordinator makes Jobs from. Undefined for other resources, and while a preview does not know it. */
export function planOf(resource: Resource): { plan: Plan; site: Site } | undefined {
  const text = at(resource.props, "data", PLAN_FILE);
  if (!isConfigMap(resource, SUFFIXES.plan) || text === UNKNOWN) return undefined;
  const file = fromJson(textAt(text));
  for (const key of ["target", "types", "parsers", "hooks", "rules"])
    required(at(file, "plan", key), `the scan's ${key}`);
  required(at(file, "site", "image"), "the scan's runtime image");
  return file as { plan: Plan; site: Site };
}
