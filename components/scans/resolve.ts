/** Where a pod may run. */
export interface Scheduling<Affinity = object, Tolerations = readonly object[]> {
  affinity?: Affinity;
  tolerations?: Tolerations;
}

/**
 * Decides a Job's scheduling from layers that run from general to specific, such as a scan type, a scan and a rule.
 * For affinity and tolerations each, the last layer that sets it wins whole: nothing merges, and `{}` and `[]` clear.
 * What no layer sets is left out.
 *
 * @example resolveScheduling({ tolerations: [spot] }, { tolerations: [] }) // { tolerations: [] }
 */
export function resolveScheduling<Affinity = object, Tolerations = readonly object[]>(
  ...layers: readonly (Scheduling<Affinity, Tolerations> | undefined)[]
): Scheduling<Affinity, Tolerations> {
  const resolved: Scheduling<Affinity, Tolerations> = {};
  for (const layer of layers) {
    // Kubernetes reads null as not set.
    if (layer?.affinity != null) resolved.affinity = layer.affinity;
    if (layer?.tolerations != null) resolved.tolerations = layer.tolerations;
  }
  return resolved;
}
