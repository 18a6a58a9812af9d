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

/** A layer, with what to call it. */
export interface Layer extends Scheduling {
  source: string;
}

export interface Inheritance {
  inheritAffinity?: boolean;
  inheritTolerations?: boolean;
}

/** The layers that count for a scan that these rules led to. A flag that is false leaves only the last rule's value. */
export function layersOf<L extends Scheduling>(scan: L, rules: readonly L[], flags: Inheritance = {}): L[] {
  const { inheritAffinity = true, inheritTolerations = true } = flags;
  const inherited = (layer: L): L => ({
    ...layer,
    affinity: inheritAffinity ? layer.affinity : undefined,
    tolerations: inheritTolerations ? layer.tolerations : undefined,
  });
  return [scan, ...rules].map((layer, depth) => (depth === rules.length ? layer : inherited(layer)));
}

/** What `resolveScheduling` decides, each value with the source of the layer that it came from. */
export function explainScheduling(
  layers: readonly Layer[],
): Record<keyof Scheduling, { value?: object; source?: string }> {
  const resolved = resolveScheduling(...layers);
  const explain = (key: keyof Scheduling) => ({
    value: resolved[key],
    source: layers.findLast((layer) => resolveScheduling(layer)[key] !== undefined)?.source,
  });
  return { affinity: explain("affinity"), tolerations: explain("tolerations") };
}
