import { createHash } from "node:crypto";
import { z } from "zod";
import { asSet, equal, type Inputs, kind, setOf } from "../kind";
import { PartialFailure } from "../provider";
import type { Props, Value } from "../values";
import { datacenter, demand, find, findByIdOrName, isHostname, labels, off, records, refuse, remove } from "./api";
import { IMAGES, checkLocation, checkOffered, serverType } from "./catalog";
import { hasFault } from "./faults";
import { dropFirewalls, firewallsOf, setFirewalls } from "./firewall";
import { assign, primaryIpOf } from "./primary-ip";
import { changeProject, type Project, type Server as ServerRecord } from "./project";
import { changeType, powerOff, withPowerCut } from "./server-actions";
import { DEFAULT_PUBLIC_NET, IP_TYPES, inlineNetworks, publicNetSteps, publicNets } from "./server-interfaces";
import { networksConflict, networksView, sameNetworks, setNetworks } from "./server-interfaces";
import type { PublicNet } from "./server-interfaces";

const MAX_USER_DATA_BYTES = 32_768;

const inputs = {
  name: z.string(),
  serverType: z.string(),
  image: z.string().min(1).optional(),
  location: z.string().optional(),
  userData: z.string().optional(),
  sshKeys: z.array(z.string().min(1)).default([]),
  labels,
  publicNets,
  networks: inlineNetworks,
  firewallIds: setOf(z.int()).optional(),
  ignoreRemoteFirewallIds: off,
  keepDisk: off,
  backups: off,
  deleteProtection: off,
  rebuildProtection: off,
  shutdownBeforeDeletion: off,
  datacenter,
};
type Wanted = Inputs<typeof inputs>;

const digest = (userData: Value) =>
  userData ? createHash("sha1").update(String(userData)).digest("base64") : undefined;

/** The user data, the SSH keys and `publicNets` cannot be read back. */
export const servers = records("servers", "server", (server, project, state) => {
  const { id: _id, userData: _userData, authorizedKeys: _keys, privateNets: _nets, off, ...fields } = server;
  const [ipv4, ipv6] = IP_TYPES.map((type) => primaryIpOf(project, server, type)?.ipAddress);
  return {
    ...fields,
    status: off ? "off" : "running",
    backupWindow: server.backups ? "22-02" : "",
    ipv4Address: ipv4 ?? "",
    ipv6Address: ipv6 ? `${ipv6}1` : "",
    ipv6Network: ipv6 ? `${ipv6}/64` : "<nil>",
    firewallIds: asSet(firewallsOf(project, server).map(({ id }) => id)),
    networks: networksView(server, state.networks),
  };
});

function settings({ name, labels, backups, deleteProtection, rebuildProtection }: Wanted) {
  demand(isHostname(name), "name", "must be a valid hostname");
  demand(deleteProtection === rebuildProtection, "rebuild", "delete and rebuild protection must have the same value");
  return { name, labels, backups, deleteProtection, rebuildProtection };
}

function newServer(project: Project, wanted: Wanted, net: PublicNet): Omit<ServerRecord, "id"> {
  const { image = "", userData = "" } = wanted;
  const type = serverType(wanted.serverType);
  if (!IMAGES.includes(image)) throw new Error(`image ${image} for architecture ${type.architecture} not found`);
  const authorizedKeys = wanted.sshKeys.map(
    (key) => (findByIdOrName(project.sshKeys, key) ?? refuse("not_found", `SSH key not found: ${key}`)).publicKey,
  );
  const bytes = Buffer.byteLength(userData);
  demand(bytes <= MAX_USER_DATA_BYTES, "user_data", `at most ${MAX_USER_DATA_BYTES} bytes, got ${bytes}`);
  const location = wanted.location || find(project.primaryIps, net.ipv4 || net.ipv6)?.location || type.locations[0];
  const place = checkLocation(location ?? "");
  checkOffered(type, { name: wanted.name, location: place });
  if (hasFault("over-quota", wanted.name)) refuse("resource_limit_exceeded", "server limit reached");
  const machine = { serverType: type.name, image, location: place, primaryDiskSize: type.disk };
  return { ...settings(wanted), ...machine, userData, authorizedKeys, privateNets: [] };
}

async function create(wanted: Wanted) {
  const [net = DEFAULT_PUBLIC_NET] = wanted.publicNets;
  const types = IP_TYPES.filter((type) => net[`${type}Enabled`] || net[type]);
  demand(types.length + wanted.networks.length > 0, "public_net", "a server needs a public address or a network");
  const created = await servers.create(
    (project) => newServer(project, wanted, net),
    (server, project) => {
      for (const type of types) assign(project, server, type, net[type]);
      setFirewalls(project, server, wanted.firewallIds ?? []);
    },
  );
  created.outputs.userData = digest(wanted.userData);
  if (wanted.networks.length === 0) return created;
  // Networks are joined by later calls, so a failure leaves the server in the state.
  try {
    const joined = await servers.update(created.id, (it, project) => setNetworks(project, it, wanted.networks), wanted);
    return { id: created.id, outputs: { ...created.outputs, ...joined } };
  } catch (error) {
    throw new PartialFailure((error as Error).message, created);
  }
}

/** The provider makes one call after another, so what it did before a failure stays done. */
async function update(id: string, wanted: Wanted, state: Props): Promise<Props> {
  const call = (change: (server: ServerRecord, project: Project) => void) => servers.update(id, change, wanted);
  const { firewallIds, networks } = wanted;
  if (wanted.serverType !== state.serverType) {
    await powerOff(id);
    await changeType(id, wanted.serverType, wanted.keepDisk);
  }
  if (!sameNetworks(state.networks, networks)) await call((server, project) => setNetworks(project, server, networks));
  if (firewallIds && !wanted.ignoreRemoteFirewallIds && !equal(firewallIds, state.firewallIds)) {
    await call((server, project) => setFirewalls(project, server, firewallIds));
  }
  if (!equal(wanted.publicNets, state.publicNets)) {
    const [before = DEFAULT_PUBLIC_NET] = publicNets.parse(state.publicNets);
    for (const step of publicNetSteps(before, wanted.publicNets[0] ?? DEFAULT_PUBLIC_NET)) await call(step);
  }
  return call((server) => Object.assign(server, settings(wanted)));
}

export const Server = kind({
  inputs,
  conflict: ({ networks }) => networksConflict(networks),
  replaces: ["image", "location", "userData", "sshKeys"],
  computed: [
    ...["image", "location", "firewallIds", "status", "backupWindow", "primaryDiskSize"],
    ...["ipv4Address", "ipv6Address", "ipv6Network"],
  ],
  same: {
    userData: (state, wanted) => state === digest(wanted),
    networks: sameNetworks,
    firewallIds: (state, wanted, all) => all.ignoreRemoteFirewallIds === true || equal(state, wanted),
  },
  autoName: "sdk",
  ...servers.reading,
  create,
  update,
  // Unlike the other types, the provider fails on a server that is already gone. A refresh forgets it.
  delete: (id) =>
    withPowerCut(id, () =>
      changeProject((project) => {
        const server = remove(project.servers, id, "server") ?? refuse("not_found", `server with ID '${id}' not found`);
        dropFirewalls(project, server.id);
        project.primaryIps = project.primaryIps.filter(
          (ip) => ip.serverId !== server.id || !ip.autoDelete || ip.deleteProtection,
        );
        for (const part of [...project.volumes, ...project.primaryIps]) {
          if (part.serverId === server.id) delete part.serverId;
        }
      }),
    ),
});
