// The hosts of one service. This is what a service type builds on.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../core/errors";
import { scopedName, scopeLabels } from "../core/names";
import { inventoryOf } from "../core/pulumi/inventory";
import { registered } from "../core/pulumi/outputs";
import { type Transform, transformed } from "../core/pulumi/transform";
import { checkExtras, extrasWorkload } from "../hosts/base/extras";
import { withBase } from "../hosts/base/firewall";
import { upkeep } from "../hosts/base/upkeep";
import { checkUserData } from "../hosts/base/user-data";
import type { Domain } from "../hosts/domains";
import type { HostGroup } from "../hosts/group";
import { createRecordSets, type DnsRecord, foreignRecords, ipv6Of } from "../hosts/hetzner/dns";
import type { Machine, MachineTransforms } from "../hosts/hetzner/machine";
import { warnOfOrphans } from "../hosts/hetzner/orphans";
import { Survey } from "../hosts/hetzner/survey";
import type { VolumeSpec } from "../hosts/hetzner/volumes";
import { declareHost, type Host, type HostSpec } from "../hosts/host";
import { MAX_VOLUME_SIZE, NAME_LABEL, originalName, privateAddresses } from "../hosts/placement";
import { HostCertificates, HostGuard } from "../hosts/resources";
import type { HostConfig } from "../hosts/schema";
import { combine, type PublicPort, type Workload } from "../hosts/workload";
import { declareBackups } from "./backup/declare";
import { backupWorkload, type ServiceData } from "./backup/workload";
import type { HeldService } from "./holdings";
import { manualFiles } from "./manual";
import type { ServiceSummary } from "./registry";

/** Edits the arguments of a service's children. Each applies to every instance. */
export interface FleetTransforms extends MachineTransforms {
  /** The firewall that the service's servers share. */
  firewall?: Transform<hcloud.FirewallArgs>;
}

export const FLEET_CHILDREN = [
  "server",
  "dataVolume",
  "backupVolume",
  "primaryIp",
  "dnsRecord",
  "firewall",
] as const satisfies readonly (keyof FleetTransforms)[];

export interface FleetArgs {
  /** How errors name the service. */
  subject: string;
  group: HostGroup;
  config: HostConfig;
  /** Whether each host gets a name under the group's root domain, where there is one. */
  named: boolean;
  /** The names that all hosts answer to, over HTTPS. The workload must serve them with `proxy`. */
  domains?: readonly Domain[];
  /** Whether the hosts go without volumes. */
  stateless?: boolean;
  /** What to back up. Without it there are no backups. */
  data?: ServiceData;
  /** What runs on the host with this index and DNS name. */
  workload(host: { index: number; domain: string | undefined; backedUp: boolean }): Workload;
  /** The image that `unit` runs, which `croft rollback` can change: one of its own, or that of another service's host. */
  image?: { unit: string } & ({ name: pulumi.Input<string>; keepTag?: pulumi.Input<boolean> } | { of: Host });
  /** What must be done before any of its hosts is released. */
  releaseAfter?: HostSpec["releaseAfter"];
  transform?: FleetTransforms;
}

export interface Fleet {
  firewall: hcloud.Firewall;
  hosts: Host[];
  /** The TCP ports that the firewall opens. */
  ports: number[];
  /** Those of them that it opens to anyone. */
  openPorts: number[];
  /** The records of `domains` at Hetzner. */
  records: hcloud.ZoneRrset[];
  /** Those that the user must make elsewhere. */
  foreignRecords: pulumi.Output<DnsRecord[]>;
  /** The last steps. What uses the service depends on these. */
  ready: pulumi.Resource[];
}

function firewallRules(ports: readonly PublicPort[]): hcloud.types.input.FirewallRule[] {
  const inbound = { direction: "in", sourceIps: ["0.0.0.0/0", "::/0"] };
  const distinct = new Map(
    ports.map(({ port, description, from }) => [String(port), { description, ...(from && { sourceIps: [...from] }) }]),
  );
  return [
    { ...inbound, protocol: "icmp", description: "ICMP" },
    ...[...distinct].map(([port, rule]) => ({ ...inbound, protocol: "tcp", port, ...rule })),
  ];
}

function volumesOf(
  { dataSize, backupSize, backupFullRetentionDays: copies = 2, existingVolumes }: HostConfig,
  backupVolume: boolean,
  index: number,
): VolumeSpec[] {
  const data = { role: "data", size: dataSize, existing: existingVolumes?.data?.[index] } as const;
  const size = backupSize ?? Math.min(copies * dataSize, MAX_VOLUME_SIZE);
  const backup = { role: "backup", size, existing: existingVolumes?.backup?.[index] } as const;
  return backupVolume ? [data, backup] : [data];
}

/** A host enters a shared name only after its release, so that no visitor, and no challenge, meets one that is not up. */
function publish(
  owner: Omit<Machine, "server">,
  hosts: Host[],
  domains: readonly Domain[],
): Omit<Fleet, "firewall" | "hosts" | "ports" | "openPorts"> {
  const { name, parent } = owner;
  const releases = hosts.map(({ release }) => release);
  const managed = domains.filter(({ zone }) => zone !== undefined);
  const foreign = domains.filter(({ zone }) => zone === undefined).map(({ name }) => name);
  const records = managed.flatMap((domain) =>
    createRecordSets({ ...owner, name: `${name}-${domain.name}` }, domain, hosts, releases),
  );
  const ready: pulumi.Resource[] = [...releases];
  for (const [index, { target, domain }] of managed.length > 0 ? hosts.entries() : []) {
    const names = [...managed.map(({ name }) => name), ...(domain ? [domain] : [])];
    // One at a time, as this may restart the proxy that a sibling's challenge passes through.
    const opts = { parent, dependsOn: [...records, ...ready.slice(-1)] };
    ready.push(new HostCertificates(`${name}-${index}-certificates`, { ...target, domains: names }, opts));
  }
  return { records, ready, foreignRecords: foreignRecords(foreign, hosts, parent) };
}

/** One host decides on the image, as only a release knows what the last one ran. The others follow it. */
function imageFor(image: FleetArgs["image"], first: Host | undefined): HostSpec["image"] {
  if (!image) return undefined;
  const follow = ({ name, release }: Host) => ({ imageUnit: image.unit, image: release.image, imageOf: name });
  if ("of" in image) return follow(image.of);
  return first ? follow(first) : { imageUnit: image.unit, image: image.name, keepTag: image.keepTag };
}

/** Declares a firewall and `config.instances` hosts under `parent`, with names that start with `name`. */
export function declareFleet(name: string, args: FleetArgs, parent: pulumi.Resource): Fleet {
  const { group, config, transform } = args;
  const { scope, settings } = group;
  const id = originalName(config);
  const labels = { ...scopeLabels(scope), "croft/service": id };
  const { subject, stateless = false, data } = args;
  const protect = config.protect ?? (!stateless && settings.protect);
  const backups = data && !stateless ? declareBackups(name, { subject, group, config, data }, parent) : undefined;
  const parts: HeldService["parts"] = backups ? { "its backup key": protect } : {};
  const type = subject.split(" ")[0] ?? "";
  const held: HeldService = { id, name: config.name, type, scope, instances: config.instances, stateless, parts };
  inventoryOf(parent)?.note("services", id, held);
  const plans = privateAddresses(config).map((privateAddress, index) => {
    const server = scopedName(scope, id, index);
    const domain = args.named && settings.rootDomain ? `${server}.${settings.rootDomain}` : undefined;
    const own = args.workload({ index, domain, backedUp: backups !== undefined });
    const whole = combine(own, backups ? backupWorkload(backups, server) : {}, upkeep(settings.hosts), {
      files: manualFiles(server, own, backups),
    });
    const workload = withBase(whole, group.authorizedKeys, settings.hosts?.sshAllowFrom);
    const volumes = stateless ? [] : volumesOf(config, backups?.local ?? false, index);
    return { server, domain, privateAddress, workload, volumes };
  });
  const oversize = plans.flatMap(({ workload }) => checkUserData(workload)).slice(0, 1);
  const extras = extrasWorkload(subject, settings.hosts?.extras, config.extras);
  const clashes = plans.slice(0, 1).flatMap(({ workload }) => checkExtras(extras, workload));
  const certificates = plans.flatMap(({ workload }) => workload.certificates ?? []);
  refuse(args.subject, [...group.admit({ ...config, certificates }), ...oversize, ...clashes]);

  const storage = stateless ? "none" : config.existingVolumes ? "foreign" : "own";
  const survey = new Survey({ subject, labels, storage, protect, group }, parent);
  const guard = new HostGuard(`${name}-guard`, survey.inventory(), { parent, dependsOn: group.guard });
  const rules = firewallRules(plans.flatMap(({ workload }) => workload.ports));
  const renamed = id !== config.name && { [NAME_LABEL]: config.name };
  const firewallArgs = { name: scopedName(scope, id), labels: { ...labels, ...renamed }, rules };
  const firewall = new hcloud.Firewall(
    ...transformed(transform?.firewall, `${name}-firewall`, firewallArgs, { parent, dependsOn: guard }),
  );

  const volumeNames = plans.flatMap(({ server, volumes }) => volumes.map(({ role }) => `${server}-${role}`));
  const location = survey.location(config.hetznerLocation ?? settings.defaultLocation, volumeNames);
  inventoryOf(parent)?.require(location);
  const hosts: Host[] = [];
  const ordered = (): Promise<unknown> => Promise.all(hosts.map(({ server }) => registered(server)));
  // Others wait for these servers only once it is sure that these, in turn, wait for no other service.
  if (!transform) void registered(parent).then(() => group.orders.push(ordered()));
  const delivered = (): Promise<unknown> => ordered().then(() => Promise.all(group.orders));
  const shared = { location, survey, guard, labels, group, parent, transform, parts, delivered };
  for (const [index, { server, ...plan }] of plans.entries()) {
    const machine = { ...shared, name: `${name}-${index}`, server };
    const host = declareHost(machine, {
      ...plan,
      firewall,
      extras,
      image: imageFor(args.image, hosts[0]),
      serverType: config.hetznerInstanceType ?? settings.defaultInstanceType ?? survey.presentType(server),
      generation: config.generation,
      protect,
      // One at a time, so that a bad release stops at the first host.
      releaseAfter: index > 0 ? hosts.slice(-1).map(({ release }) => release) : (args.releaseAfter ?? []),
    });
    hosts.push(host);
  }
  const declared = plans.flatMap(({ workload }) => workload.ports);
  const numbers = (ports: readonly PublicPort[]): number[] => [...new Set(ports.map(({ port }) => port))];
  const [ports, openPorts] = [numbers(declared), numbers(declared.filter(({ from }) => !from))];
  const published = publish({ ...shared, name }, hosts, args.domains ?? []);
  const ofHosts = hosts.flatMap(({ ipv4, ipv6, records }) => [ipv4, ipv6, ...records]);
  warnOfOrphans([firewall, ...ofHosts, ...published.records], labels, parent);
  return { firewall, hosts, ports, openPorts, ...published };
}

export function summarize(
  type: string,
  { hosts, ports, openPorts }: Fleet,
  urls: pulumi.Input<string>[],
): pulumi.Output<ServiceSummary> {
  return pulumi.output({
    type,
    servers: hosts.map((host) => host.name),
    addresses: hosts.map((host) => host.address),
    ipv6Addresses: hosts.map(ipv6Of),
    privateAddresses: hosts.map((host) => host.privateAddress),
    urls,
    ports,
    openPorts,
  });
}
