// A server's `publicNets` and `networks` inputs.
import { z } from "zod";
import { holds } from "../../../components/core/ranges";
import { equal, setOf } from "../kind";
import type { Props, Value } from "../values";
import { remove } from "./api";
import { parseSubnetId } from "./network";
import { assign, primaryIpOf } from "./primary-ip";
import type { Project, Server } from "./project";
import { join, leave, membership, type Membership, networkOf, privateNet, setAliases } from "./server-network";

export const IP_TYPES = ["ipv4", "ipv6"] as const;

const publicNet = z.strictObject({
  ipv4Enabled: z.boolean().default(true),
  ipv6Enabled: z.boolean().default(true),
  ipv4: z.int().default(0),
  ipv6: z.int().default(0),
});
export type PublicNet = z.output<typeof publicNet>;
export const DEFAULT_PUBLIC_NET = publicNet.parse({});

export const publicNets = z.array(publicNet).max(1).default([]);
export const inlineNetworks = setOf(z.strictObject(membership)).default([]);

type Step = (server: Server, project: Project) => void;

/** The provider's calls for a changed `publicNets`. It goes by the old input, and not by what the server has. */
export function publicNetSteps(before: PublicNet, after: PublicNet): Step[] {
  return IP_TYPES.flatMap((type): Step[] => {
    const enabled = after[`${type}Enabled`];
    if (!enabled && after[type]) throw new Error(`${type}Enabled cannot be false while ${type} is given`);
    if (enabled && !after[type] && before[`${type}Enabled`] && !before[type]) return [];
    const release: Step = (server, project) => {
      const current = primaryIpOf(project, server, type);
      if (!current) return;
      delete current.serverId;
      // An address that the old input did not name counts as the server's own. After an import that is any address.
      if (!before[type]) remove(project.primaryIps, current.id, "Primary IP");
    };
    return enabled ? [release, (server, project) => assign(project, server, type, after[type])] : [release];
  });
}

export function networksConflict(networks: Membership[]): string | undefined {
  for (const { networkId, subnetId, ip } of networks) {
    const subnet = subnetId ? parseSubnetId(subnetId) : undefined;
    if (!networkId && !subnet) return "each of networks must specify either networkId or a valid subnetId";
    if (subnet && networkId && subnet.networkId !== networkId)
      return `subnet ${subnetId} is not in network ${networkId}`;
    if (subnet && ip && !holds(subnet.ipRange, ip)) return `server IP ${ip} is outside the subnet ${subnet.ipRange}`;
  }
  const distinct = new Set(networks.map(networkOf)).size === networks.length;
  return distinct ? undefined : "a server is only allowed to be attached to each network once";
}

/** Also leaves the networks that a ServerNetwork joined, which is why the two must not be mixed. */
export function setNetworks(project: Project, server: Server, wanted: Membership[]): void {
  for (const net of server.privateNets) {
    const entry = wanted.find((item) => networkOf(item) === net.networkId);
    if (entry?.ip === net.ip) setAliases(project, server, net, entry.aliasIps);
    else leave(server, net.networkId);
  }
  for (const entry of wanted) if (!privateNet(server, networkOf(entry))) join(project, server, entry);
}

/** The provider reports a server's networks only where the input is in use. */
export function networksView(server: Server, given: Value): Props[] {
  const entries = (given ?? []) as Membership[];
  if (entries.length === 0) return [];
  return server.privateNets.map((net) => ({
    ...net,
    subnetId: entries.find((entry) => networkOf(entry) === net.networkId)?.subnetId ?? "",
  }));
}

export function sameNetworks(state: Value, wanted: Value): boolean {
  const [nets, entries] = [state ?? [], wanted] as [Membership[], Membership[]];
  const matches = (entry: Membership, net: Membership) =>
    networkOf(entry) === net.networkId &&
    (!entry.subnetId || entry.subnetId === net.subnetId) &&
    (!entry.ip || entry.ip === net.ip) &&
    equal(entry.aliasIps, net.aliasIps);
  return nets.length === entries.length && entries.every((entry) => nets.some((net) => matches(entry, net)));
}
