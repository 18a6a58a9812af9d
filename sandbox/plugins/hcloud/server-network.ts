// A server's place in a private network, whether a ServerNetwork or the server's own `networks` asks for it.
import { z } from "zod";
import { holds } from "../../../components/core/ranges";
import { GATEWAY } from "../../boot/addresses";
import { kind, setOf } from "../kind";
import { demand, find, get, refuse } from "./api";
import { NETWORK_ZONES } from "./catalog";
import { boundsOf, toAddress } from "./cidr";
import { parseSubnetId } from "./network";
import { changeProject, type PrivateNet, type Project, readProject, type Server, type Subnet } from "./project";
import { locking } from "./server-actions";

const MAX_NETWORKS = 3;

export const membership = {
  networkId: z.int().optional(),
  subnetId: z.string().optional(),
  ip: z.ipv4().optional(),
  aliasIps: setOf(z.ipv4()).default([]),
};
export type Membership = z.output<z.ZodObject<typeof membership>>;

export function networkOf({ networkId, subnetId }: Partial<Membership>): number | undefined {
  if (!subnetId) return networkId;
  return (parseSubnetId(subnetId) ?? refuse("invalid_input", `invalid subnet id '${subnetId}'`)).networkId;
}

export const privateNet = (server: Server, networkId: number | undefined): PrivateNet | undefined =>
  server.privateNets.find((net) => net.networkId === networkId);

export function leave(server: Server, networkId: number | undefined): void {
  server.privateNets = server.privateNets.filter((net) => net.networkId !== networkId);
}

function isReserved(subnet: Subnet, ip: string): boolean {
  return [...boundsOf(subnet.ipRange).map(toAddress), subnet.gateway, GATEWAY].includes(ip);
}

function firstFree(subnet: Subnet, taken: Set<string>): string {
  const [first, last] = boundsOf(subnet.ipRange);
  for (let next = first; next < last; next++) {
    const ip = toAddress(next);
    if (!taken.has(ip) && !isReserved(subnet, ip)) return ip;
  }
  return refuse("no_subnet_available", `the subnet ${subnet.ipRange} is full`);
}

export function join(project: Project, server: Server, wanted: Membership): PrivateNet {
  const network = get(project.networks, networkOf(wanted) ?? 0, "network");
  if (privateNet(server, network.id)) refuse("server_already_attached", "the server is already in this network");
  if (server.privateNets.length >= MAX_NETWORKS)
    refuse("resource_limit_exceeded", "the server is in too many networks");

  const range = wanted.subnetId && parseSubnetId(wanted.subnetId)?.ipRange;
  const zone = NETWORK_ZONES[server.location];
  const usable = network.subnets
    .filter((subnet) => subnet.networkZone === zone && (!range || subnet.ipRange === range))
    .sort((a, b) => boundsOf(a.ipRange)[0] - boundsOf(b.ipRange)[0]);
  const last = usable.at(-1) ?? refuse("no_subnet_available", `the network has no such subnet in the zone ${zone}`);

  const members = project.servers.flatMap((other) => privateNet(other, network.id) ?? []);
  const taken = new Set(members.flatMap(({ ip, aliasIps }) => [ip, ...aliasIps]));
  const ip = wanted.ip ?? firstFree(last, new Set([...taken, ...wanted.aliasIps]));
  for (const address of [ip, ...wanted.aliasIps]) {
    const subnet = usable.find(({ ipRange }) => holds(ipRange, address));
    demand(subnet, "ip", `${address} is outside ${usable.map(({ ipRange }) => ipRange).join(" and ")}`);
    if (taken.has(address) || isReserved(subnet, address)) refuse("ip_not_available", `${address} is not available`);
    taken.add(address);
  }
  const macAddress = `8600${(++project.lastId).toString(16).padStart(8, "0")}`.replace(/..(?!$)/g, "$&:");
  const net = { networkId: network.id, ip, aliasIps: wanted.aliasIps, macAddress };
  server.privateNets.push(net);
  return net;
}

export function setAliases(project: Project, server: Server, net: PrivateNet, aliasIps: string[]): PrivateNet {
  leave(server, net.networkId);
  return Object.assign(join(project, server, { ...net, aliasIps }), { macAddress: net.macAddress });
}

/** The id is `SERVER-NETWORK`. */
function locate(project: Project, id: string) {
  const [serverId = "", networkId] = id.split("-");
  const server = find(project.servers, serverId);
  const net = server && privateNet(server, Number(networkId));
  return server && net && { server, net };
}

function read(id: string) {
  const found = locate(readProject(), id);
  return found && { id, outputs: { ...found.net, serverId: found.server.id } };
}

export const ServerNetwork = kind({
  inputs: { serverId: z.int(), ...membership },
  conflict: ({ networkId, subnetId }) =>
    (networkId === undefined) === (subnetId === undefined) ? "give exactly one of networkId and subnetId" : undefined,
  replaces: ["serverId", "networkId", "subnetId", "ip"],
  computed: ["networkId", "ip", "macAddress"],
  read,
  import: read,
  create: (inputs) =>
    locking(inputs.serverId, (project) => {
      const server = get(project.servers, inputs.serverId, "server");
      // The provider takes over an attachment that exists. So a replacement that creates first ends with none.
      const net = privateNet(server, networkOf(inputs)) ?? join(project, server, inputs);
      return { id: `${server.id}-${net.networkId}`, outputs: net };
    }),
  update: (id, { aliasIps }) =>
    changeProject((project) => {
      const { server, net } = locate(project, id) ?? refuse("not_found", "the server is not in this network");
      return setAliases(project, server, net, aliasIps);
    }),
  delete: (id) =>
    locking(id.split("-")[0], (project) => {
      const found = locate(project, id);
      if (found) leave(found.server, found.net.networkId);
    }),
});
