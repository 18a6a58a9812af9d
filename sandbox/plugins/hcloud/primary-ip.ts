import { IPv6 } from "ipaddr.js";
import { z } from "zod";
import { kind } from "../kind";
import { add, datacenter, demand, find, get, labels, off, records, refuse, remove } from "./api";
import { checkLocation } from "./catalog";
import { followUp } from "./faults";
import { changeProject, type IpType, type PrimaryIp as PrimaryIpRecord, type Project, type Server } from "./project";

const IPV4_POOL = ["203.0.113", "198.51.100"].flatMap((net) =>
  Array.from({ length: 254 }, (_, i) => `${net}.${i + 1}`),
);

/** A freed address is not the next one handed out, or a lost address would look as if it had been kept. */
function allocate(project: Project, type: IpType): string {
  if (type === "ipv6")
    return new IPv6([0x2001, 0xdb8, project.lastId >>> 16, project.lastId & 0xffff, 0, 0, 0, 0]).toString();
  const start = project.lastId % IPV4_POOL.length;
  const pool = [...IPV4_POOL.slice(start), ...IPV4_POOL.slice(0, start)];
  const free = pool.find((address) => !project.primaryIps.some(({ ipAddress }) => ipAddress === address));
  return free ?? refuse("resource_limit_exceeded", "the project has too many Primary IPs");
}

export const primaryIpOf = (project: Project, server: Server, type: IpType): PrimaryIpRecord | undefined =>
  project.primaryIps.find((ip) => ip.serverId === server.id && ip.type === type);

function newIp(project: Project, type: IpType, location: string) {
  return { type, ipAddress: allocate(project, type), location, deleteProtection: false };
}

/** Gives a server that is switched off the Primary IP with this id, or else a new one that is deleted with it. */
export function assign(project: Project, server: Server, type: IpType, id?: number): void {
  const own = { name: `primary_ip-${project.lastId + 1}`, labels: {}, autoDelete: true };
  const ip = id
    ? get(project.primaryIps, id, "Primary IP")
    : add(project, project.primaryIps, { ...own, ...newIp(project, type, server.location) });
  if (ip.type !== type) refuse("primary_ip_version_mismatch", `Primary IP '${ip.name}' is not ${type}`);
  if (ip.serverId) refuse("primary_ip_assigned", `Primary IP '${ip.name}' is already assigned to a server`);
  if (ip.location !== server.location) {
    refuse("primary_ip_datacenter_mismatch", `Primary IP '${ip.name}' is in ${ip.location}, not ${server.location}`);
  }
  ip.serverId = server.id;
}

export const primaryIps = records("primaryIps", "Primary IP", ({ id: _id, serverId, ...fields }) => ({
  ...fields,
  ipNetwork: fields.type === "ipv6" ? `${fields.ipAddress}/64` : undefined,
  assigneeId: serverId ?? 0,
  assigneeType: serverId ? "server" : "unassigned",
}));

/** This resource never switches a server off, and servers are always running. */
function refuseAssignee(project: Project, serverId: number): never {
  const { name } = get(project.servers, serverId, "server");
  return refuse("server_not_stopped", `server '${name}' must be off to change its Primary IPs`);
}

export const PrimaryIp = kind({
  inputs: {
    name: z.string(),
    type: z.string(),
    location: z.string().optional(),
    assigneeId: z.int().optional(),
    assigneeType: z.string().optional(),
    autoDelete: off,
    deleteProtection: off,
    labels,
    datacenter,
  },
  conflict({ location, assigneeId, assigneeType }) {
    if ((location === undefined) === (assigneeId === undefined)) return "give exactly one of location and assigneeId";
    return assigneeId !== undefined && assigneeType === undefined ? "assigneeId needs assigneeType" : undefined;
  },
  replaces: ["type", "location"],
  computed: ["location", "assigneeId", "assigneeType", "ipAddress", "ipNetwork"],
  autoName: "framework",
  ...primaryIps.reading,
  async create({ name, type, location, assigneeId = 0, autoDelete, deleteProtection, labels }) {
    const created = await primaryIps.create((project) => {
      demand(type === "ipv4" || type === "ipv6", "type", "must be ipv4 or ipv6");
      const place = checkLocation(location ?? refuseAssignee(project, assigneeId));
      return { name, labels, autoDelete, ...newIp(project, type, place) };
    });
    followUp(name, created);
    if (!deleteProtection) return created;
    return { ...created, outputs: await primaryIps.update(created.id, (ip) => (ip.deleteProtection = true)) };
  },
  update: (id, { name, assigneeId, autoDelete, deleteProtection, labels }) =>
    primaryIps.update(id, (ip, project) => {
      if (assigneeId !== undefined && assigneeId !== (ip.serverId ?? 0)) {
        refuseAssignee(project, ip.serverId ?? assigneeId);
      }
      Object.assign(ip, { name, labels, autoDelete, deleteProtection });
    }),
  async delete(id, state) {
    // The provider takes the address from the server that its state names, even if the delete then fails.
    await changeProject((project) => {
      const ip = find(project.primaryIps, id);
      if (ip && ip.serverId === state.assigneeId) delete ip.serverId;
    });
    await changeProject((project) => {
      const ip = remove(project.primaryIps, id, "Primary IP");
      if (ip?.serverId) refuse("must_be_unassigned", `Primary IP '${ip.name}' is still assigned to a server`);
    });
  },
});
