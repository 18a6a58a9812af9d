// Which cluster a component's objects go to. A program knows a cluster only by its provider.
import type * as pulumi from "@pulumi/pulumi";
import { perDeployment } from "../pulumi/scope";
import { getOrAdd } from "../values";

/** A Kubernetes provider, or undefined for the default one. */
export type Cluster = pulumi.ProviderResource | undefined;

/** The provider that the component has through `provider`, `providers` or a parent. */
export function clusterOf(component: pulumi.Resource): Cluster {
  return component.getProvider("kubernetes:core/v1:Namespace");
}

export const SAME_PROVIDER = "give both the same provider, through provider, providers or a parent";

/** What a program has declared so far, for components that find each other by name. */
export class Declarations<Entry> {
  readonly #clusters = perDeployment(() => new Map<Cluster, Entry[]>());

  /** The entries of one cluster, oldest first. Later ones are added to the same list. */
  of(cluster: Cluster): Entry[] {
    return getOrAdd(this.#clusters(), cluster, () => []);
  }

  /** The entries of every cluster. */
  all(): Entry[] {
    return [...this.#clusters().values()].flat();
  }
}
