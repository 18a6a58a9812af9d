// The hosts of one service. This is what a service type builds on.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/errors";
import { scopedName, scopeLabels } from "../../core/names";
import { type Transform, transformed } from "../../core/transform";
import type { HostGroup } from "../group";
import type { HostConfig } from "../host-schema";
import { MAX_VOLUME_SIZE, privateAddresses } from "../placement-resolve";
import type { ServiceSummary } from "../registry";
import { withBase } from "./base";
import { declareHost, type Host, type HostSpec } from "./host";
import type { MachineTransforms } from "./machine";
import { checkUserData } from "./user-data";
import type { PublicPort, Workload } from "./workload";

/** Edits the arguments of a service's children. Each applies to every instance. */
export interface FleetTransforms extends MachineTransforms {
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
  /** What runs on the host with this index and DNS name. */
  workload(host: { index: number; domain: string | undefined }): Workload;
  transform?: FleetTransforms;
}

export interface Fleet {
  firewall: hcloud.Firewall;
  hosts: Host[];
}

function firewallRules(ports: readonly PublicPort[]): hcloud.types.input.FirewallRule[] {
  const inbound = { direction: "in", sourceIps: ["0.0.0.0/0", "::/0"] };
  const distinct = new Map(ports.map(({ port, description }) => [String(port), description]));
  return [
    { ...inbound, protocol: "icmp", description: "ICMP" },
    ...[...distinct].map(([port, description]) => ({ ...inbound, protocol: "tcp", port, description })),
  ];
}

function volumesOf({ dataSize, backupSize }: HostConfig, group: HostGroup): HostSpec["volumes"] {
  const backup = { role: "backup", size: backupSize ?? Math.min(2 * dataSize, MAX_VOLUME_SIZE) } as const;
  return [{ role: "data", size: dataSize }, ...(group.settings.backupVolume ? [backup] : [])];
}

/** Declares a firewall and `config.instances` hosts under `parent`, with names that start with `name`. */
export function declareFleet(name: string, args: FleetArgs, parent: pulumi.Resource): Fleet {
  const { group, config, transform } = args;
  const { scope, settings } = group;
  const labels = { ...scopeLabels(scope), "croft/service": config.name };
  const volumes = volumesOf(config, group);
  const roles = volumes.map(({ role }) => role);
  const plans = privateAddresses(config).map((privateAddress, index) => {
    const server = scopedName(scope, config.name, index);
    const domain = args.named && settings.rootDomain ? `${server}.${settings.rootDomain}` : undefined;
    const workload = withBase(args.workload({ index, domain }), settings.hosts?.authorizedKeys ?? []);
    return { server, domain, privateAddress, workload };
  });
  const oversize = plans.flatMap(({ workload }) => checkUserData(workload, roles)).slice(0, 1);
  refuse(args.subject, [...group.admit(config), ...oversize]);

  const rules = firewallRules(plans.flatMap(({ workload }) => workload.ports));
  const firewallArgs = { name: scopedName(scope, config.name), labels, rules };
  const firewall = new hcloud.Firewall(
    ...transformed(transform?.firewall, `${name}-firewall`, firewallArgs, { parent }),
  );

  const location = config.hetznerLocation ?? group.defaultLocation;
  const hosts: Host[] = [];
  for (const [index, { server, ...plan }] of plans.entries()) {
    const machine = { name: `${name}-${index}`, server, location, labels, group, parent, transform };
    const host = declareHost(machine, {
      ...plan,
      volumes,
      firewall,
      serverType: config.hetznerInstanceType ?? settings.defaultInstanceType,
      generation: config.generation,
      protect: config.protect ?? settings.protect,
      // One at a time, so that a bad release stops at the first host.
      releaseAfter: hosts.slice(-1).map(({ release }) => release),
    });
    hosts.push(host);
  }
  return { firewall, hosts };
}

export function summarize(type: string, { hosts }: Fleet, urls: pulumi.Input<string>[]): pulumi.Output<ServiceSummary> {
  return pulumi.output({
    type,
    servers: hosts.map((host) => host.name),
    addresses: hosts.map((host) => host.address),
    privateAddresses: hosts.map((host) => host.privateAddress),
    urls,
  });
}
