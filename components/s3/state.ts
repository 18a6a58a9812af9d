// Buckets and connections in a stack's state, and as the policy pack sees them.
import { at, croftKind, isChildOf, kubernetesKind, required, type Resource, textAt } from "../core/planned";
import { dynamicType, inputsOf, type StackResource } from "../core/stack";
import type { BucketState } from "./bucket-provider";

/** A bucket's inputs, which a create that did not finish has too. */
export const storedBucket = (resource: StackResource): BucketState | undefined =>
  resource.type === dynamicType("Bucket") ? inputsOf<BucketState>(resource) : undefined;

/** Whether it is a bucket that Croft is known to reach without verified TLS. */
export function isUnverifiedBucket(resource: Resource): boolean {
  if (croftKind(resource) !== "Bucket") return false;
  return /^(none|unverified)$/.test(textAt(required(at(resource.props, "endpoint", "tls"), "its TLS mode")) ?? "");
}

export const isOfStore = (resource: Resource): boolean => isChildOf(resource, /^S3(Bucket|Connection)$/);

/** Whether it is a store's ConfigMap that ignores its own data, which may be outdated, and leaves that to a patch. */
export const isConfigMapShell = (resource: Resource): boolean =>
  kubernetesKind(resource) === "ConfigMap" && isOfStore(resource) && !at(resource.props, "immutable");
