// The Hetzner resources of one host.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { inventoryOf } from "../../core/inventory";
import { after } from "../../core/outputs";
import { type Transform, transformed } from "../../core/transform";
import type { HostGroup } from "../group";
import type { HeldService } from "../holdings-resolve";
import { architectureOf, type Location } from "../placement-resolve";
import { createRecordSets } from "./dns";
import type { Login } from "./props";
import { HostStop, type Inputs } from "./steps";
import type { Survey } from "./survey";
import type { VolumeRole } from "./workload";

const IMAGE = "debian-13";
const GENERATION = "croft/generation";
const ARCHITECTURE = "croft/architecture";
const REBUILD_LABELS = [GENERATION, ARCHITECTURE];

export interface MachineTransforms {
  /** Each server. */
  server?: Transform<hcloud.ServerArgs>;
  /** Each server's data volume. */
  dataVolume?: Transform<hcloud.VolumeArgs>;
  /** Each server's backup volume. */
  backupVolume?: Transform<hcloud.VolumeArgs>;
  /** Each public address, IPv4 and IPv6. */
  primaryIp?: Transform<hcloud.PrimaryIpArgs>;
  /** Each DNS record set. */
  dnsRecord?: Transform<hcloud.ZoneRrsetArgs>;
}

/** What the resources of one host have in common. */
export interface Machine {
  /** The start of their names in Pulumi. */
  name: string;
  /** The start of their names at Hetzner. */
  server: string;
  location: Location;
  /** The same, once it is known that no volume would have to move there. */
  safeLocation: Promise<string>;
  survey: Survey;
  guard: pulumi.Resource;
  labels: Record<string, string>;
  group: HostGroup;
  parent: pulumi.Resource;
  transform: MachineTransforms | undefined;
  /** Takes note, for the inventory, of the volumes and addresses. */
  parts: HeldService["parts"];
}

export interface PrimaryIps {
  /** The public IPv4 address, which outlives the server. */
  ipv4: hcloud.PrimaryIp;
  /** The public IPv6 network, which outlives the server. */
  ipv6: hcloud.PrimaryIp;
}

const idOf = (resource: pulumi.CustomResource): pulumi.Output<number> => resource.id.apply(Number);

const isProtected = (args: { deleteProtection?: unknown }, { protect }: pulumi.CustomResourceOptions): boolean =>
  protect === true || args.deleteProtection === true;

export interface VolumeSpec {
  role: VolumeRole;
  size: number;
  /** The name of a volume that another tool made. Croft attaches it, and never changes or deletes it. */
  existing?: string;
}

export function createVolume(machine: Machine, { role, size, existing }: VolumeSpec, protect: boolean): hcloud.Volume {
  const { name, server, safeLocation: location, labels, survey, parent, transform } = machine;
  if (existing !== undefined) {
    const id = survey.foreignVolume(existing, role, server, machine.location);
    inventoryOf(parent)?.require(id);
    return hcloud.Volume.get(`${name}-${role}-${existing}`, id, undefined, { parent });
  }
  const [child, args, opts] = transformed<hcloud.VolumeArgs>(
    transform?.[`${role}Volume`],
    `${name}-${role}`,
    { name: `${server}-${role}`, location, labels, size, format: "ext4", deleteProtection: protect },
    // The format counts only for a new volume, and an import cannot read it.
    { parent, protect, deleteBeforeReplace: true, dependsOn: machine.guard, ignoreChanges: ["format"] },
  );
  machine.parts[`the volume ${server}-${role}`] = isProtected(args, opts);
  if (typeof args.size === "number" && typeof args.name === "string") {
    inventoryOf(parent)?.require(survey.size(args.size, args.name, `${role}Size`));
  }
  const safeSize = pulumi
    .all([args.size, pulumi.output(args.name)])
    .apply(([wanted, volume = ""]) => survey.size(wanted, volume, `${role}Size`));
  return new hcloud.Volume(child, { ...args, size: safeSize }, opts);
}

export function createPrimaryIps(machine: Machine, protect: boolean): PrimaryIps {
  const { name, server, safeLocation, labels, survey, parent, transform } = machine;
  // A move deletes the addresses before the server, so they wait for the check of its type too.
  const location = pulumi
    .all([safeLocation, survey.server(server).then((live) => live?.location)])
    .apply(([wanted, now = wanted]) =>
      now === wanted ? pulumi.output(wanted) : survey.clearance(server).checked.apply(() => wanted),
    );
  const create = (type: keyof PrimaryIps, before: pulumi.Resource[]): hcloud.PrimaryIp => {
    const args = { name: `${server}-${type}`, type, location, labels, autoDelete: false, deleteProtection: protect };
    // Hetzner's refusal alone would come only after the server had been deleted.
    const opts = { parent, protect, deleteBeforeReplace: true, dependsOn: [machine.guard, ...before] };
    const given = transformed<hcloud.PrimaryIpArgs>(transform?.primaryIp, `${name}-${type}`, args, opts);
    machine.parts[`the addresses of ${server}`] ||= isProtected(given[1], given[2]);
    return new hcloud.PrimaryIp(...given);
  };
  const ipv4 = create("ipv4", []);
  // In a move, the first address takes the server with it, and the second cannot go until then.
  return { ipv4, ipv6: create("ipv6", [ipv4]) };
}

/** Points a name in the group's zone at this host. */
export function createRecords(machine: Machine, domain: string, ips: PrimaryIps): hcloud.ZoneRrset[] {
  return createRecordSets(machine, { name: domain }, [ips]);
}

export interface ServerSpec {
  serverType: string;
  generation: number;
  userData: pulumi.Input<string>;
  ips: PrimaryIps;
  firewall: hcloud.Firewall;
  login: Inputs<Login>;
}

/** The type of the server that runs now, unless that one is about to be replaced. Fails where Hetzner has none to give. */
async function runningType(
  { survey, server }: Machine,
  wanted: { type: string; location: string; labels: Record<string, string> },
): Promise<string | undefined> {
  const live = await survey.server(server);
  // One that is not found may be there under an earlier name, and about to be replaced all the same.
  const rebuilt =
    !live ||
    live.location !== wanted.location ||
    REBUILD_LABELS.some((label) => live.labels[label] !== wanted.labels[label]);
  if (rebuilt || live.serverType !== wanted.type) await survey.requireType(wanted.type, wanted.location);
  return rebuilt || live.status === "off" ? undefined : live.serverType;
}

export function createServer(machine: Machine, spec: ServerSpec): { server: hcloud.Server; stop: HostStop } {
  const { name, server, safeLocation: location, labels, group, parent, transform } = machine;
  const { serverType, generation, userData, ips, firewall, login } = spec;
  const build = { [GENERATION]: String(generation), [ARCHITECTURE]: architectureOf(serverType) };
  const [child, args, opts] = transformed<hcloud.ServerArgs>(
    transform?.server,
    `${name}-server`,
    {
      name: server,
      location,
      serverType,
      image: IMAGE,
      labels: { ...labels, ...build },
      userData,
      sshKeys: [group.nodes.sshKey.id],
      firewallIds: [idOf(firewall)],
      publicNets: [{ ipv4Enabled: true, ipv4: idOf(ips.ipv4), ipv6Enabled: true, ipv6: idOf(ips.ipv6) }],
      // A server whose disk has grown can never go back to a smaller type.
      keepDisk: true,
      shutdownBeforeDeletion: true,
    },
    {
      parent,
      deleteBeforeReplace: true,
      // An import cannot read `publicNets`, and to set it then would have the provider delete the addresses.
      ignoreChanges: ["userData", "sshKeys", "image", "publicNets"],
      replaceOnChanges: REBUILD_LABELS.map((label) => `labels["${label}"]`),
    },
  );
  const running = pulumi
    .output({ type: args.serverType, location: args.location })
    .apply(({ type, location = machine.location }) => runningType(machine, { type, location, labels: build }));
  machine.survey.clearance(server).follow(running);
  const stop = new HostStop(
    `${name}-stop`,
    { ...login, serverType: args.serverType, runningType: running },
    { parent },
  );
  // An address in use cannot be deleted. The engine deletes the server first only if an input that replaces it needs one.
  const placed = after([ips.ipv4], args.location as pulumi.Input<string>);
  const options = pulumi.mergeOptions(opts, { dependsOn: stop });
  return { server: new hcloud.Server(child, { ...args, location: placed }, options), stop };
}

export function joinNetwork({ name, group, parent }: Machine, server: hcloud.Server, ip: string): hcloud.ServerNetwork {
  const args = { serverId: idOf(server), ...group.membership(ip) };
  return new hcloud.ServerNetwork(`${name}-network`, args, { parent, deleteBeforeReplace: true });
}

export function attach(
  { name, parent }: Machine,
  server: hcloud.Server,
  role: VolumeRole,
  volume: hcloud.Volume,
): hcloud.VolumeAttachment {
  const args = { serverId: idOf(server), volumeId: idOf(volume) };
  return new hcloud.VolumeAttachment(`${name}-${role}-attachment`, args, { parent, deleteBeforeReplace: true });
}
