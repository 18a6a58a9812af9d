// Finds what runs in a Kubernetes object, whatever its kind, and what a Croft release puts on a host.
import { kubernetesKind, listAt, mapsIn, type Resource } from "../components/core/planned";
import { isConfigMapShell } from "../components/s3/state";
import { plannedRelease } from "../components/services/state";

/** A CRD describes pods, and a patch is only a part of its object. */
export const isWhole = (resource: Resource): boolean =>
  !/^$|Patch$|^CustomResourceDefinition$/.test(kubernetesKind(resource) ?? "");

export const writesConfigMap = (resource: Resource): boolean =>
  /^ConfigMap(Patch)?$/.test(kubernetesKind(resource) ?? "") && !isConfigMapShell(resource);

export function podsOf(resource: Resource): unknown[] {
  if (kubernetesKind(resource) === undefined) return [];
  return mapsIn(resource.props).flatMap(([map]) => (Array.isArray(map.containers) ? [map] : []));
}

export const containersOf = (pod: unknown): unknown[] =>
  ["initContainers", "containers", "ephemeralContainers"].flatMap((key) => listAt(pod, key));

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
