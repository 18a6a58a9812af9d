// Finds, for `croft adopt` and `croft repair`, what a stack has at Hetzner. Only what bears both its name and the stack's labels counts.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { Finder } from "../../core/pulumi/adoption";
import { mapValues } from "../../core/values";

type Labels = Record<string, string>;
type List = (
  selection: { withSelector: string },
  opts: pulumi.InvokeOptions,
) => Promise<{ id?: number; name?: string; serverId?: number }[]>;

export const selectorOf = (labels: Labels): string =>
  Object.entries(labels)
    .map((pair) => pair.join("="))
    .join(",");

/** A server's other labels may have changed since it was made. */
function ownerOf(labels: Labels): { withSelector: string } {
  const owning = Object.entries(labels).filter(([key]) => /^croft\/(cloud|environment|service)$/.test(key));
  return { withSelector: selectorOf(Object.fromEntries(owning)) };
}

function byName(list: List): Finder {
  return (args: { name: string; labels: Labels }, opts) =>
    pulumi.output({ name: args.name, labels: args.labels }).apply(async ({ name, labels }) => {
      const found = (await list(ownerOf(labels), opts)).find((item) => item.name === name);
      return found && String(found.id);
    });
}

export const RECORD_SET = "hcloud:index/zoneRrset:ZoneRrset";

/** The types that are listed by their labels alone. */
export const LISTS: Record<string, List> = {
  "hcloud:index/server:Server": async (...given) => (await hcloud.getServers(...given)).servers,
  "hcloud:index/volume:Volume": async (...given) => (await hcloud.getVolumes(...given)).volumes,
  "hcloud:index/primaryIp:PrimaryIp": async (...given) => (await hcloud.getPrimaryIps(...given)).primaryIps,
  "hcloud:index/firewall:Firewall": async (...given) => (await hcloud.getFirewalls(...given)).firewalls,
  "hcloud:index/network:Network": async (...given) => (await hcloud.getNetworks(...given)).networks,
  "hcloud:index/sshKey:SshKey": async (...given) => (await hcloud.getSshKeys(...given)).sshKeys,
};

/** A server's place in a network needs none, as its provider takes over one that exists. */
export const FINDERS: Record<string, Finder> = {
  ...mapValues(LISTS, byName),

  // No look-up lists subnets. The network's id is known only if it was found, and it is made together with this.
  "hcloud:index/networkSubnet:NetworkSubnet": ({ networkId, ipRange }: hcloud.NetworkSubnetArgs) =>
    pulumi.interpolate`${networkId}-${ipRange}`,

  "hcloud:index/volumeAttachment:VolumeAttachment": ({ volumeId, serverId }: hcloud.VolumeAttachmentArgs, opts) =>
    pulumi.all([volumeId, serverId]).apply(async ([id, server]) => {
      const { serverId: holder } = await hcloud.getVolume({ id }, opts);
      return holder === server ? String(id) : undefined;
    }),

  [RECORD_SET]: (args: { zone: string; name: string; type: string; labels: Labels }, opts) =>
    pulumi
      .output({ zone: args.zone, name: args.name, type: args.type, labels: args.labels })
      .apply(async ({ zone, name, type, labels }) => {
        const { rrsets } = await hcloud.getZoneRrsets({ zone, ...ownerOf(labels) }, opts);
        return rrsets.some((set) => set.name === name && set.type === type) ? `${zone}/${name}/${type}` : undefined;
      }),
};
