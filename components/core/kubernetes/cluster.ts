// Which cluster a component's objects go to. A program knows a cluster only by its provider.
import * as pulumi from "@pulumi/pulumi";

/** A Kubernetes provider, or undefined for the default one. */
export type Cluster = pulumi.ProviderResource | undefined;

/** The provider that the component has through `provider`, `providers` or a parent. */
export function clusterOf(component: pulumi.Resource): Cluster {
  return component.getProvider("kubernetes:core/v1:Namespace");
}

export const SAME_PROVIDER = "give both the same provider, through provider, providers or a parent";

/** What a program has declared so far, for components that find each other by name. */
export class Declarations<Entry> {
  /** By deployment, as one process may run many under the Automation API or under mocks. */
  readonly #deployments = new WeakMap<object, Map<Cluster, Entry[]>>();

  #clusters(): Map<Cluster, Entry[]> {
    const deployment = pulumi.runtime.getMonitor() ?? this;
    const clusters = this.#deployments.get(deployment) ?? new Map<Cluster, Entry[]>();
    this.#deployments.set(deployment, clusters);
    return clusters;
  }

  /** The entries of one cluster, oldest first. Later ones are added to the same list. */
  of(cluster: Cluster): Entry[] {
    const clusters = this.#clusters();
    const entries = clusters.get(cluster) ?? [];
    clusters.set(cluster, entries);
    return entries;
  }

  /** The entries of every cluster. */
  all(): Entry[] {
    return [...this.#clusters().values()].flat();
  }
}
