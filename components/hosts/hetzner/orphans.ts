// Where a create of one of these types fails after its first call, the resource exists and the state learns nothing of it. Each
// later `up` then fails on its name. A program cannot read the state, but a preview shows what it lacks: that has no id yet.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { UNKNOWN } from "../../core/pulumi/provider";
import { getOrAdd, lazy } from "../../core/values";
import { selectorOf } from "./finders";
import type { Survey } from "./survey";

type Orphanable = hcloud.PrimaryIp | hcloud.Firewall | hcloud.ZoneRrset;

/** What Hetzner has in the place of a resource, in words. */
type Describe = (resource: Orphanable) => pulumi.Output<string | false>;

function describer(withSelector: string, parent: pulumi.Resource, survey?: Survey): Describe {
  // Where Hetzner does not answer, the preview goes on without its advice.
  const ask = <Answer>(question: Promise<Answer>): Promise<Partial<Answer>> =>
    question.then((answer) => answer ?? {}).catch(() => ({}));
  const firewalls = lazy(() => ask(hcloud.getFirewalls({ withSelector }, { parent })));
  const zones = new Map<string, Promise<Partial<hcloud.GetZoneRrsetsResult>>>();

  return (resource) => {
    if (hcloud.PrimaryIp.isInstance(resource)) {
      // One in another location is being replaced.
      return pulumi.all([resource.name, resource.location]).apply(async ([name, location]) => {
        const [live] = (await survey?.addresses([name])) ?? [];
        return live?.location === location && `the Primary IP ${name}`;
      });
    }
    if (hcloud.ZoneRrset.isInstance(resource)) {
      return pulumi.all([resource.zone, resource.name, resource.type]).apply(async ([zone, name, type]) => {
        const list = () => ask(hcloud.getZoneRrsets({ zone, withSelector }, { parent }));
        const { rrsets = [] } = await getOrAdd(zones, zone, list);
        return rrsets.some((set) => set.name === name && set.type === type) && `the record set ${name}/${type}`;
      });
    }
    return resource.name.apply(async (name) => {
      const { firewalls: all = [] } = await firewalls();
      return all.some((firewall) => firewall.name === name) && `the firewall ${name}`;
    });
  };
}

/** In a preview, names those of a service's resources that would be created although they exist. Addresses need its survey. */
export function warnOfOrphans(
  resources: readonly Orphanable[],
  labels: Record<string, string>,
  parent: pulumi.Resource,
  survey?: Survey,
): void {
  if (!pulumi.runtime.isDryRun() || !pulumi.runtime.hasEngine()) return;
  const describe = describer(selectorOf(labels), parent, survey);
  const warn = (what: string | false): void => {
    if (!what) return;
    void pulumi.log.warn(
      `Hetzner already has ${what}, so this update would fail to create it. An earlier failed update may have left it behind.\n` +
        "    fix: run `croft repair`, unless you are replacing it on purpose",
      parent,
    );
  };
  for (const resource of resources) {
    resource.urn.apply(async () => {
      if ((await pulumi.runtime.serializeProperty("id", resource.id)) === UNKNOWN) describe(resource).apply(warn);
    });
  }
}
