import { z } from "zod";
import { cidr, holds, isPrivateRange, within } from "../../../components/core/ranges";
import { kind } from "../kind";
import { demand, find, get, labels, off, records, remove } from "./api";
import { NETWORK_ZONES } from "./catalog";
import { boundsOf, formatCidr, parseCidr, toAddress } from "./cidr";
import { changeProject, type Project, readProject } from "./project";

export const networks = records("networks", "network", ({ id: _id, subnets: _subnets, ...fields }) => fields);

export const Network = kind({
  inputs: {
    name: z.string(),
    ipRange: z.string().refine(parseCidr, "must be a range in CIDR notation"),
    labels,
    deleteProtection: off,
    exposeRoutesToVswitch: off,
  },
  replaces: ["ipRange"],
  computed: [],
  autoName: "sdk",
  ...networks.reading,
  create: (inputs) =>
    networks.create(() => {
      const range = cidr(inputs.ipRange);
      const ipRange = formatCidr(range);
      demand(isPrivateRange(ipRange) && range.prefix <= 24, "ip_range", "must be a private IPv4 range, /24 or larger");
      return { ...inputs, ipRange, subnets: [] };
    }),
  update: (id, inputs) => networks.update(id, (network) => Object.assign(network, inputs)),
  delete: (id) =>
    changeProject((project) => {
      remove(project.networks, id, "network");
      for (const server of project.servers) {
        server.privateNets = server.privateNets.filter(({ networkId }) => networkId !== Number(id));
      }
    }),
});

/** A subnet's id is `NETWORK-RANGE`. */
export function parseSubnetId(id: string): { networkId: number; ipRange: string } | undefined {
  const [, networkId, text = ""] = /^(\d+)-(.+)$/.exec(id) ?? [];
  const range = parseCidr(text);
  return range && { networkId: Number(networkId), ipRange: formatCidr(range) };
}

function findSubnet(project: Project, id: string) {
  const parsed = parseSubnetId(id);
  const network = parsed && find(project.networks, parsed.networkId);
  const subnet = network?.subnets.find(({ ipRange }) => ipRange === parsed?.ipRange);
  return network && subnet && { network, subnet };
}

function readSubnet(id: string) {
  const found = findSubnet(readProject(), id);
  return found && { id, outputs: { ...found.subnet, networkId: found.network.id } };
}

export const NetworkSubnet = kind({
  inputs: { networkId: z.int(), type: z.enum(["cloud", "server"]), networkZone: z.string(), ipRange: z.string() },
  replaces: ["networkId", "type", "networkZone", "ipRange"],
  computed: ["gateway"],
  read: readSubnet,
  import: readSubnet,
  create: ({ networkId, type, networkZone, ipRange }) =>
    changeProject((project) => {
      const range = parseCidr(ipRange);
      if (!range) throw new Error(`invalid CIDR address: ${ipRange}`);
      const network = get(project.networks, networkId, "network");
      const outer = cidr(network.ipRange);
      demand(within(range, outer) && range.prefix <= 30, "ip_range", `must be /30 or larger, in ${network.ipRange}`);
      demand(Object.values(NETWORK_ZONES).includes(networkZone), "network_zone", `'${networkZone}' does not exist`);
      for (const other of network.subnets) {
        const overlaps = within(range, cidr(other.ipRange)) || within(cidr(other.ipRange), range);
        demand(!overlaps, "ip_range", `overlaps the subnet ${other.ipRange}`);
        demand(other.networkZone === networkZone, "network_zone", `the network is in ${other.networkZone}`);
      }
      const gateway = toAddress(boundsOf(network.ipRange)[0] + 1);
      const subnet = { type, networkZone, ipRange: formatCidr(range), gateway };
      network.subnets.push(subnet);
      return { id: `${networkId}-${subnet.ipRange}`, outputs: subnet };
    }),
  delete: (id) =>
    changeProject((project) => {
      const { network, subnet } = findSubnet(project, id) ?? {};
      if (!network || !subnet) return;
      const members = project.servers.flatMap((server) => server.privateNets);
      // The API refuses while servers are attached. The provider then reports success, and the subnet stays.
      if (members.some(({ networkId, ip }) => networkId === network.id && holds(subnet.ipRange, ip))) return;
      network.subnets.splice(network.subnets.indexOf(subnet), 1);
    }),
});
