// A service on hosts: its servers, its backups and its releases. This is what a service type builds on.
import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { seconds } from "../core/duration";
import { inventoryOf } from "../core/pulumi/inventory";
import type { Dependencies } from "../core/pulumi/outputs";
import { extrasWorkload } from "../hosts/base/extras";
import type { Domain } from "../hosts/domains/names";
import { publish, type Published } from "../hosts/domains/publish";
import type { HostGroup } from "../hosts/group";
import { ipv6Of } from "../hosts/hetzner/dns";
import { warnOfOrphans } from "../hosts/hetzner/orphans";
import type { Host } from "../hosts/host";
import { originalName, placesOf } from "../hosts/placement";
import { declareRelease } from "../hosts/release/declare";
import type { HostConfig } from "../hosts/schema";
import { declareServers, type FleetTransforms } from "../hosts/servers";
import { OWN_SLOT, type Slot } from "../hosts/slot";
import { combine, type PublicPort, type Workload } from "../hosts/workload";
import { declareBackups } from "./backup/declare";
import type { ServiceData } from "./backup/engine";
import { describeBackups } from "./backup/workload";
import type { ServiceSummary } from "./contract";
import type { HeldService } from "./holdings";
import { slotWorkload } from "./slot-workload";

export interface FleetArgs {
  /** How errors name the service. */
  subject: string;
  group: HostGroup;
  config: HostConfig;
  /** Whether each host gets a name under the group's root domain, where there is one. */
  named: boolean;
  /** The names that all hosts answer to, over HTTPS. The workload must serve them with its `routes`. */
  domains?: readonly Domain[];
  /** Whether the hosts go without volumes. */
  stateless?: boolean;
  /** Its place on each server. Without it, the service has them to itself. */
  slot?: Slot;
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
  /** The TCP ports that the firewall opens. */
  ports: number[];
  /** Those of them that it opens to anyone. */
  openPorts: number[];
}

/** Tells the inventory of the service, and returns the list in which its volumes and addresses are to be noted. */
function noteHeld(args: FleetArgs, parts: HeldService["parts"], parent: pulumi.Resource): HeldService["parts"] {
  const { subject, group, config, stateless = false } = args;
  const [id, type = ""] = [originalName(config), subject.split(" ")[0]];
  const held = { id, name: config.name, type, scope: group.scope, instances: config.instances, stateless, parts };
  inventoryOf(parent)?.note("services", id, held satisfies HeldService);
  return parts;
}

const numbersOf = (ports: readonly PublicPort[]): number[] => [...new Set(ports.map(({ port }) => port))];

/** Declares a firewall and `config.instances` hosts under `parent`, with names that start with `name`. */
export function declareFleet(name: string, args: FleetArgs, parent: pulumi.Resource): Fleet {
  const { subject, group, config, transform, data, stateless = false, slot = OWN_SLOT } = args;
  const { scope, settings } = group;
  const protect = config.protect ?? (!stateless && settings.protect);
  const backups = data && !stateless ? declareBackups(name, { subject, group, config, slot, data }, parent) : undefined;
  const parts = noteHeld(args, backups ? { "its backup key": protect } : {}, parent);

  const extras = extrasWorkload(subject, settings.hosts?.extras, config.extras);
  const places = placesOf(config, scope, args.named ? settings.rootDomain : undefined).map((place, index) => {
    const own = args.workload({ index, domain: place.domain, backedUp: backups !== undefined });
    return { ...place, workload: slotWorkload(slot, place, own, backups) };
  });
  const volumes = stateless ? "none" : backups?.local ? "both" : "data";
  const wanted = { subject, group, config, places, extras, volumes, protect, parts, transform } as const;
  const { firewall, servers, ports, survey, labels } = declareServers(name, wanted, parent);

  const { minHealthyTime } = settings.hosts ?? {};
  const hosts: Host[] = [];
  for (const [index, server] of servers.entries()) {
    const spec = {
      slot,
      workload: combine(places[index]?.workload ?? {}, extras),
      watched: extras.units,
      minHealthySeconds: minHealthyTime === undefined ? undefined : seconds(minHealthyTime),
      described: { backups: describeBackups(backups), ...args.describe?.(hosts[0]) },
      // One at a time, so that a bad release stops at the first host.
      after: index > 0 ? hosts.slice(-1).map(({ release }) => release) : (args.releaseAfter ?? []),
    };
    hosts.push({ ...server, ...declareRelease(`${name}-${index}-release`, server, spec, parent) });
  }

  const published = publish({ name, labels, group, parent, transform }, hosts, args.domains ?? []);
  const ofHosts = hosts.flatMap(({ ipv4, ipv6, records }) => [ipv4, ipv6, ...records]);
  warnOfOrphans([firewall, ...ofHosts, ...published.records], labels, parent, survey);
  const openPorts = numbersOf(ports.filter(({ from }) => !from));
  return { firewall, hosts, ports: numbersOf(ports), openPorts, ...published };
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
