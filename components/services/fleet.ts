// A service on hosts: its servers, its backups and its releases. This is what a service type builds on.
import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { type Dependencies, withMore } from "../core/pulumi/outputs";
import { compact } from "../core/values";
import { extrasWorkload } from "../hosts/base/extras";
import { domainsIn } from "../hosts/base/routes";
import type { Domain } from "../hosts/domains/names";
import { publish, type Published } from "../hosts/domains/publish";
import type { HostGroup } from "../hosts/group";
import { noteHeld } from "../hosts/held";
import { createRecordSets, ipv6Of } from "../hosts/hetzner/dns";
import { warnOfOrphans } from "../hosts/hetzner/orphans";
import type { Host } from "../hosts/host";
import { originalName } from "../hosts/placement";
import { declareRelease } from "../hosts/release/declare";
import type { HostConfig } from "../hosts/schema";
import { declareServers, type FleetTransforms, type Servers, type ServersArgs } from "../hosts/servers";
import { declareSlot, placesIn } from "../hosts/shared/declare";
import { type Server, serverIn } from "../hosts/shared/server";
import { slotFor } from "../hosts/slot";
import { combine, type PublicPort, type Workload } from "../hosts/workload";
import { declareBackups } from "./backup/declare";
import type { HostBackups, ServiceData } from "./backup/engine";
import { describeBackups } from "./backup/workload";
import type { ServiceSummary } from "./contract";
import { slotWorkload } from "./slot-workload";

export interface FleetArgs {
  /** How errors name the service. */
  subject: string;
  group: HostGroup;
  config: HostConfig;
  /** Whether each host gets a name under the group's root domain, where there is one. */
  named: boolean;
  /** The names that all hosts answer to. Where the workload has `routes` with a domain, it must serve them all. */
  domains?: readonly Domain[];
  /** Whether it keeps no data. Hosts of its own then go without volumes. */
  stateless?: boolean;
  /** What to back up. Without it there are no backups. */
  data?: ServiceData;
  /** What runs on the host with this index and DNS name. */
  workload(host: { index: number; domain: string | undefined; backedUp: boolean }): Workload;
  /** More inputs of a host's release, for the type's own provider. `first` is the first host, for the others. */
  describe?(first: Host | undefined): pulumi.Inputs;
  /** What must be done before any of its hosts is released. */
  releaseAfter?: Dependencies;
  transform?: FleetTransforms;
}

export interface Fleet extends Published {
  firewall: hcloud.Firewall;
  hosts: Host[];
  /** The TCP ports that the firewall opens, but for those of its neighbours on a shared server. */
  ports: number[];
  /** Those of them that it opens to anyone. */
  openPorts: number[];
  /** @internal All that is open at its addresses, which on a shared server is known once the neighbours are declared. */
  exposed: Promise<PublicPort[]>;
}

interface Plan extends Pick<ServersArgs, "places" | "extras"> {
  server: Server | undefined;
  backups: HostBackups | undefined;
}

const numbersOf = (ports: readonly PublicPort[], wanted: PublicPort["protocol"] = "tcp"): number[] => [
  ...new Set(ports.flatMap(({ port, protocol = "tcp" }) => (protocol === wanted ? port : []))),
];
const openNumbersOf = (ports: readonly PublicPort[]): number[] => numbersOf(ports.filter(({ from }) => !from));

/** Its own servers with their firewall, or its slot on a shared one. */
function declarePlaces(name: string, args: FleetArgs, plan: Plan, parent: pulumi.Resource): Servers {
  const { subject, group, config, transform, data, stateless = false } = args;
  const { server, places, backups, extras } = plan;
  const common = { subject, group, config, transform };
  const held = { ...common, stateless, on: server?.id };
  if (server) {
    noteHeld(held, {}, parent);
    const place = places[0] as Plan["places"][number];
    return declareSlot(name, { ...common, server, place, keepsData: !stateless, dataFolder: data?.folder }, parent);
  }
  const protect = config.protect ?? (!stateless && group.settings.protect);
  const parts = noteHeld(held, backups ? { "its backup key": protect } : {}, parent);
  const volumes = stateless ? "none" : backups?.local ? "both" : "data";
  return declareServers(name, { ...common, places, extras, volumes, protect, parts }, parent);
}

/** Works out what each of its hosts runs, and declares the key of its backups. */
function planHosts(name: string, args: FleetArgs, parent: pulumi.Resource): Plan {
  const { subject, group, config, data, stateless } = args;
  const { settings } = group;
  const [server, slot] = [serverIn(group, config.server), slotFor(config)];
  const backups =
    data && !stateless ? declareBackups(name, { subject, group, config, server, data }, parent) : undefined;
  const places = placesIn(group, config, args.named ? settings.rootDomain : undefined).map((place, index) => {
    const own = args.workload({ index, domain: place.domain, backedUp: backups !== undefined });
    return { ...place, workload: slotWorkload(slot, { ...place, service: config.name }, own, backups) };
  });
  // A shared server releases its extras itself.
  const extras = server ? combine() : extrasWorkload(subject, settings.hosts?.extras, config.extras);
  return { server, places, backups, extras };
}

/** Declares `config.instances` hosts under `parent`, with names that start with `name`, or a slot on `config.server`. */
export function declareFleet(name: string, args: FleetArgs, parent: pulumi.Resource): Fleet {
  const { group, config, transform, stateless } = args;
  const plan = planHosts(name, args, parent);
  const { firewall, servers, ports, survey, labels } = declarePlaces(name, args, plan, parent);
  const { places, backups, extras } = plan;

  const place = plan.server?.id ?? originalName(config);
  const owner = { name, labels, group, parent, transform };
  const hosts: Host[] = [];
  for (const [index, server] of servers.entries()) {
    // One at a time, so that a bad release stops at the first host.
    const after = index > 0 ? hosts.slice(-1).map(({ release }) => release) : (args.releaseAfter ?? []);
    const { domain } = server;
    const point = (dependsOn?: pulumi.Resource[]): hcloud.ZoneRrset[] =>
      domain ? createRecordSets({ ...owner, name: `${name}-${index}` }, { name: domain }, [server], dependsOn) : [];
    // Caddy asks for a certificate as soon as it has a route, so the name must resolve by then. A move brings the
    // certificate along, and may fail, so there the name follows the release.
    const early = config.movedFrom === undefined ? point() : undefined;
    const spec = {
      slot: slotFor(config),
      workload: combine(places[index]?.workload ?? {}, extras),
      watched: extras.units,
      minHealthyTime: group.settings.hosts?.minHealthyTime,
      data: !stateless && compact({ service: originalName(config), place, movedFrom: config.movedFrom }),
      described: { backups: describeBackups(backups), ...args.describe?.(hosts[0]) },
      after: withMore(after, () => [...(plan.server ? [server.endsWith] : []), ...(early ?? [])]),
    };
    // Its name is the same on every server, so that a move is an update, which knows the last image and the old place.
    const released = declareRelease(`${name}-${index}-release`, server, spec, parent);
    hosts.push({ ...server, ...released, records: early ?? point([released.release]) });
  }

  group.releases.push(...hosts.map(({ release }) => release));
  const published = publish(owner, hosts, args.domains ?? [], domainsIn(places[0]?.workload.routes ?? []).length > 0);
  const machines = plan.server ? [] : [firewall, ...hosts.flatMap(({ ipv4, ipv6 }) => [ipv4, ipv6])];
  warnOfOrphans(
    [...machines, ...hosts.flatMap(({ records }) => records), ...published.records],
    labels,
    parent,
    survey,
  );
  const exposed = Promise.resolve(plan.server?.slots).then((more) => [...ports, ...(more?.ports ?? [])]);
  return { firewall, hosts, ports: numbersOf(ports), openPorts: openNumbersOf(ports), exposed, ...published };
}

export function summarize(
  type: string,
  { hosts, exposed }: Fleet,
  urls: pulumi.Input<string>[],
): pulumi.Output<ServiceSummary> {
  return pulumi
    .output({
      type,
      servers: hosts.map((host) => host.name),
      addresses: hosts.map((host) => host.address),
      ipv6Addresses: hosts.map(ipv6Of),
      privateAddresses: hosts.map((host) => host.privateAddress),
      urls,
      ports: exposed.then(numbersOf),
      openPorts: exposed.then(openNumbersOf),
      udpPorts: exposed.then((all) => (numbersOf(all, "udp").length > 0 ? numbersOf(all, "udp") : undefined)),
    })
    .apply(compact);
}
