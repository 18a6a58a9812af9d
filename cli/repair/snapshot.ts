// Makes a list of resources one that the engine accepts, and can go on from.
import type { StackResource } from "../../components/core/stack";
import { groupBy } from "../../components/core/values";
import { providerUrn } from "../stack";

/**
 * Whether it was deleted to make room for a replacement. A refresh never forgets such a one. CLIs before 3.131 delete
 * it again, which fails for a server, and then write a state that they refuse to read.
 */
export const isReplaced = ({ pendingReplacement, type }: StackResource): boolean =>
  pendingReplacement === true && !type.startsWith("pulumi:providers:");

/** A refresh drops an entry of these types, or fails on it, if its outputs lack its id. */
const READ_BY_OUTPUTS = /^hcloud:.*:(PrimaryIp|SshKey|ZoneRrset)$/;

const readable = (resource: StackResource): StackResource =>
  READ_BY_OUTPUTS.test(resource.type) ? { ...resource, outputs: { id: resource.id, ...resource.outputs } } : resource;

function withoutDangling(resource: StackResource, present: Set<string>, all: readonly StackResource[]): StackResource {
  const known = (urns: readonly string[]): string[] => urns.filter((urn) => present.has(urn));
  const nearestParent = (urn: string | undefined): string | undefined =>
    urn === undefined || present.has(urn) ? urn : nearestParent(all.find((other) => other.urn === urn)?.parent);
  const { parent, dependencies, propertyDependencies: byProperty, deletedWith } = resource;
  return {
    ...resource,
    parent: nearestParent(parent),
    dependencies: dependencies && known(dependencies),
    propertyDependencies:
      byProperty && Object.fromEntries(Object.entries(byProperty).map(([key, urns]) => [key, urns && known(urns)])),
    deletedWith: deletedWith && present.has(deletedWith) ? deletedWith : undefined,
  };
}

/** Each resource after what it refers to, and otherwise where it was. */
function inOrder(resources: readonly StackResource[]): StackResource[] {
  const byUrn = groupBy(resources, ({ urn }) => urn);
  const [entered, ordered] = [new Set<StackResource>(), new Set<StackResource>()];
  const visit = (resource: StackResource): void => {
    if (entered.has(resource)) return;
    entered.add(resource);
    const { parent, dependencies = [], propertyDependencies = {}, deletedWith } = resource;
    const urns = [parent, providerUrn(resource), deletedWith, ...dependencies, ...Object.values(propertyDependencies)];
    for (const urn of urns.flat()) {
      const [first] = byUrn.get(urn ?? "") ?? [];
      if (first) visit(first);
    }
    ordered.add(resource);
  };
  resources.forEach(visit);
  return [...ordered];
}

/** The resources less the replaced ones, with those that were `made` and not recorded. A sound list stays as it is. */
export function repairState(resources: readonly StackResource[], made: readonly StackResource[]): StackResource[] {
  const all = resources.filter((resource) => !isReplaced(resource)).map(readable);
  for (const resource of made) {
    // A replacement that was made before its forerunner went. The next update deletes it, and makes another.
    const taken = all.some((other) => other.urn === resource.urn && !other.delete);
    all.push(taken ? { ...resource, delete: true } : resource);
  }
  const present = new Set(all.map(({ urn }) => urn));
  return inOrder(all.map((resource) => withoutDangling(resource, present, resources)));
}
