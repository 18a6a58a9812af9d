// Finds what runs in a Kubernetes object, whatever its kind, and what a Croft release puts on a host.
import {
  at,
  fromJson,
  isChildOf,
  kubernetesKind,
  listAt,
  mapsIn,
  type Resource,
  textAt,
} from "../components/core/planned";
import { PLAN_FILE } from "../components/scans/native/coordinator-job";
import { plannedRelease } from "../components/services/state";

/** A CRD describes pods, and a patch is only a part of its object. */
export const isWhole = (resource: Resource): boolean =>
  !/^$|Patch$|^CustomResourceDefinition$/.test(kubernetesKind(resource) ?? "");

/** Whether it writes a ConfigMap's data. That of a store ignores its own, which may be outdated, and leaves it to a patch. */
export function writesConfigMap(resource: Resource): boolean {
  const isShell = isChildOf(resource, /^S3(Bucket|Connection)$/) && !at(resource.props, "immutable");
  return kubernetesKind(resource) === "ConfigMapPatch" || (kubernetesKind(resource) === "ConfigMap" && !isShell);
}

export function podsOf(resource: Resource): unknown[] {
  if (kubernetesKind(resource) === undefined) return [];
  return mapsIn(resource.props).flatMap(([map]) => (Array.isArray(map.containers) ? [map] : []));
}

export const containersOf = (pod: unknown): unknown[] =>
  ["initContainers", "containers", "ephemeralContainers"].flatMap((key) => listAt(pod, key));

/** The plan and the site of a scan on the native backend, from which its coordinator makes Jobs. */
export function planOf(resource: Resource): unknown {
  return isChildOf(resource, /^Scan$/) ? fromJson(textAt(resource.props, "data", PLAN_FILE)) : undefined;
}

/** The variables of a resource's containers that have a value of their own. */
export function variablesOf(resource: Resource): [name: string, value: string][] {
  const pairs =
    kubernetesKind(resource) === undefined ? [] : literalEnv(resource.props).map(({ name, value }) => [name, value]);
  return [...pairs, ...(plannedRelease(resource)?.variables() ?? [])].flatMap(([name, value]) =>
    typeof name === "string" && typeof value === "string" ? [[name, value] as [string, string]] : [],
  );
}

/** Each entry with a `value`, of each `env` list at any depth. */
export function literalEnv(props: unknown) {
  return mapsIn(props).flatMap(([{ name, value }, path]) =>
    path.at(-2) === "env" && value !== undefined ? [{ name, value, path }] : [],
  );
}
