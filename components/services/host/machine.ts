// The Hetzner resources of one host.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { type Transform, transformed } from "../../core/transform";
import type { HostGroup } from "../group";
import { architectureOf, ipv6Host, type Location, recordName } from "../placement-resolve";
import type { VolumeRole } from "./workload";

const IMAGE = "debian-13";
const GENERATION = "croft/generation";
const ARCHITECTURE = "croft/architecture";

export interface MachineTransforms {
  server?: Transform<hcloud.ServerArgs>;
  dataVolume?: Transform<hcloud.VolumeArgs>;
  backupVolume?: Transform<hcloud.VolumeArgs>;
  primaryIp?: Transform<hcloud.PrimaryIpArgs>;
  dnsRecord?: Transform<hcloud.ZoneRrsetArgs>;
}

/** What the resources of one host have in common. */
export interface Machine {
  /** The start of their names in Pulumi. */
  name: string;
  /** The start of their names at Hetzner. */
  server: string;
  location: Location;
  labels: Record<string, string>;
  group: HostGroup;
  parent: pulumi.Resource;
  transform: MachineTransforms | undefined;
}

export interface PrimaryIps {
  ipv4: hcloud.PrimaryIp;
  ipv6: hcloud.PrimaryIp;
}

const idOf = (resource: pulumi.CustomResource): pulumi.Output<number> => resource.id.apply(Number);

export function createVolume(machine: Machine, role: VolumeRole, size: number, protect: boolean): hcloud.Volume {
  const { name, server, location, labels, parent, transform } = machine;
  const args = { name: `${server}-${role}`, location, labels, size, format: "ext4", deleteProtection: protect };
  const opts = { parent, protect, deleteBeforeReplace: true };
  return new hcloud.Volume(...transformed(transform?.[`${role}Volume`], `${name}-${role}`, args, opts));
}

export function createPrimaryIps({ name, server, location, labels, parent, transform }: Machine): PrimaryIps {
  const create = (type: keyof PrimaryIps): hcloud.PrimaryIp => {
    const args = { name: `${server}-${type}`, type, location, labels, autoDelete: false };
    const opts = { parent, deleteBeforeReplace: true };
    return new hcloud.PrimaryIp(...transformed(transform?.primaryIp, `${name}-${type}`, args, opts));
  };
  return { ipv4: create("ipv4"), ipv6: create("ipv6") };
}

export function createRecords(machine: Machine, domain: string, { ipv4, ipv6 }: PrimaryIps): hcloud.ZoneRrset[] {
  const { name, labels, group, parent, transform } = machine;
  const zone = group.zone();
  return Object.entries({ A: ipv4.ipAddress, AAAA: ipv6.ipAddress.apply(ipv6Host) }).map(([type, value]) => {
    const record = zone.apply((known) => recordName(domain, known));
    const args = { zone, name: record, type, ttl: 60, labels, records: [{ value }] };
    const opts = { parent, deleteBeforeReplace: true };
    return new hcloud.ZoneRrset(...transformed(transform?.dnsRecord, `${name}-${type.toLowerCase()}`, args, opts));
  });
}

export interface ServerSpec {
  serverType: string;
  generation: number;
  userData: pulumi.Input<string>;
  ips: PrimaryIps;
  firewall: hcloud.Firewall;
}

export function createServer(machine: Machine, spec: ServerSpec): hcloud.Server {
  const { name, server, location, labels, group, parent, transform } = machine;
  const { serverType, generation, userData, ips, firewall } = spec;
  const args = {
    name: server,
    location,
    serverType,
    image: IMAGE,
    labels: { ...labels, [GENERATION]: String(generation), [ARCHITECTURE]: architectureOf(serverType) },
    userData,
    sshKeys: [group.nodes.sshKey.id],
    firewallIds: [idOf(firewall)],
    publicNets: [{ ipv4Enabled: true, ipv4: idOf(ips.ipv4), ipv6Enabled: true, ipv6: idOf(ips.ipv6) }],
    // A server whose disk has grown can never go back to a smaller type.
    keepDisk: true,
    shutdownBeforeDeletion: true,
  };
  return new hcloud.Server(
    ...transformed(transform?.server, `${name}-server`, args, {
      parent,
      deleteBeforeReplace: true,
      ignoreChanges: ["userData", "sshKeys", "image"],
      replaceOnChanges: [GENERATION, ARCHITECTURE].map((label) => `labels["${label}"]`),
    }),
  );
}

export function joinNetwork({ name, group, parent }: Machine, server: hcloud.Server, ip: string): hcloud.ServerNetwork {
  const args = { serverId: idOf(server), subnetId: group.nodes.subnet.id, ip };
  return new hcloud.ServerNetwork(`${name}-network`, args, { parent, deleteBeforeReplace: true });
}

export function attach(
  { name, parent }: Machine,
  server: hcloud.Server,
  role: VolumeRole,
  volume: hcloud.Volume,
): hcloud.VolumeAttachment {
  const args = { serverId: idOf(server), volumeId: idOf(volume), automount: false };
  return new hcloud.VolumeAttachment(`${name}-${role}-attachment`, args, { parent, deleteBeforeReplace: true });
}
