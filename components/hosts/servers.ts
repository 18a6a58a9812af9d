// The servers of one service, or one that services share, with their firewall. What runs in their slots is released on its own.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../core/errors";
import { scopedName, scopeLabels } from "../core/names";
import { inventoryOf } from "../core/pulumi/inventory";
import { registered } from "../core/pulumi/outputs";
import { type Transform, transformed } from "../core/pulumi/transform";
import { baseWorkload } from "./base/base";
import { checkExtras } from "./base/extras";
import { domainsIn } from "./base/routes";
import { checkUserData } from "./base/user-data";
import type { Peer } from "./base/watch/alerts";
import type { HostGroup } from "./group";
import type { Machine, MachineTransforms } from "./hetzner/machine";
import { Survey } from "./hetzner/survey";
import { declareServer, type DeclaredServer } from "./host";
import { overcommitted } from "./limits";
import { NAME_LABEL, originalName, type ServerPlace } from "./placement";
import { HostGuard } from "./resources";
import type { HostConfig } from "./schema";
import { type Storage, volumesOf } from "./volume-plan";
import { combine, type Limit, type PublicPort, type Workload } from "./workload";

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

export interface ServersArgs {
  /** How errors name the service. */
  subject: string;
  group: HostGroup;
  config: HostConfig;
  /** Each server, with what is to run on it. That decides its packages, ports and proxy. */
  places: (ServerPlace & { workload: Workload })[];
  /** What the user adds to that. Cloud-init gets none of it, so that a mistake there cannot spoil a first boot. */
  extras: Workload;
  volumes: Storage;
  protect: boolean;
  parts: Machine["parts"];
  transform?: FleetTransforms;
  /** Set for a shared server. It resolves with what its slots ask of it. */
  slots?: Promise<Required<Pick<Workload, "ports" | "limits">>>;
}

export interface Servers {
  firewall: hcloud.Firewall;
  servers: DeclaredServer[];
  /** All that the firewall opens. */
  ports: PublicPort[];
  /** A service on a shared server has none. */
  survey?: Survey;
  labels: Record<string, string>;
}

/** Works out each server's base, and refuses what Hetzner, the issuer or the group would not take. */
function plan({ subject, group, config, places, extras, volumes, slots }: ServersArgs) {
  const shared = slots !== undefined;
  const { authorizedKeys, settings, scope } = group;
  // A program declares its services before anything asynchronous runs.
  const peers = (): Promise<Peer[]> => Promise.resolve().then(() => [...group.servers]);
  const plans = places.map(({ workload, ...place }, index) => {
    const options = { authorizedKeys, hosts: settings.hosts, siblings: place.siblings, stateless: volumes === "none" };
    const self = { server: place.server, privateAddress: place.privateAddress, service: config.name };
    group.servers.push(self);
    const base = baseWorkload(workload, { ...options, shared, self, scope, peers });
    return { ...place, base, whole: combine(base, workload), volumes: volumesOf(config, volumes, index) };
  });
  refuse(subject, [
    ...group.admit({
      ...config,
      isServer: shared || undefined,
      certificates: plans.flatMap(({ whole }) => domainsIn(whole.routes)),
    }),
    ...plans.flatMap(({ whole }) => checkUserData(whole)).slice(0, 1),
    ...plans.slice(0, 1).flatMap(({ whole }) => checkExtras(extras, whole)),
  ]);
  return plans;
}

function firewallRules(ports: readonly PublicPort[]): hcloud.types.input.FirewallRule[] {
  const inbound = { direction: "in", sourceIps: ["0.0.0.0/0", "::/0"] };
  const rules = ports.map(({ port, protocol = "tcp", description, from }) => ({
    ...{ ...inbound, protocol, port: String(port), description },
    ...(from && { sourceIps: [...from] }),
  }));
  const distinct = new Map(rules.map((rule) => [`${rule.port}/${rule.protocol}`, rule]));
  return [{ ...inbound, protocol: "icmp", description: "ICMP" }, ...distinct.values()];
}

async function warnOfLimits(args: ServersArgs, type: string | Promise<string>, parent: pulumi.Resource): Promise<void> {
  const limits: Limit[] = (await args.slots)?.limits ?? args.places[0]?.workload.limits ?? [];
  // One share alone fits any server.
  if (limits.length < 2 && !limits.some(({ bytes, cpus }) => bytes ?? cpus)) return;
  const [offers = [], name] = await Promise.all([args.group.offers(), type]);
  const warnings = offers.flatMap((offer) => (offer.name === name ? overcommitted(limits, offer) : []));
  for (const warning of warnings) await pulumi.log.warn(warning, parent);
}

export function declareServers(name: string, args: ServersArgs, parent: pulumi.Resource): Servers {
  const { subject, group, config, protect, parts, transform } = args;
  const { scope, settings } = group;
  const plans = plan(args);
  const id = originalName(config);
  const labels = { ...scopeLabels(scope), "croft/service": id };

  const storage = args.volumes === "none" ? "none" : config.existingVolumes ? "foreign" : "own";
  const survey = new Survey({ subject, labels, storage, protect, group }, parent);
  const guard = new HostGuard(`${name}-guard`, survey.inventory(), { parent, dependsOn: group.guard });
  const volumeNames = plans.flatMap(({ server, volumes }) => volumes.map(({ role }) => `${server}-${role}`));
  const location = survey.location(config.hetznerLocation ?? settings.defaultLocation, volumeNames);
  inventoryOf(parent)?.require(location);

  const ports = plans.flatMap(({ base }) => base.ports);
  const renamed = id !== config.name && { [NAME_LABEL]: config.name };
  const rules = args.slots?.then((more) => firewallRules([...ports, ...more.ports])) ?? firewallRules(ports);
  const firewallArgs = { name: scopedName(scope, id), labels: { ...labels, ...renamed }, rules };
  const firewall = new hcloud.Firewall(
    ...transformed(transform?.firewall, `${name}-firewall`, firewallArgs, { parent, dependsOn: guard }),
  );

  const servers: DeclaredServer[] = [];
  const ordered = (): Promise<unknown> => Promise.all(servers.map(({ server }) => registered(server)));
  // Others wait for these servers only once it is sure that these, in turn, wait for no other service.
  if (!transform) void registered(parent).then(() => group.orders.push(ordered()));
  const delivered = (): Promise<unknown> => ordered().then(() => Promise.all(group.orders));
  const shared = { location, survey, guard, labels, group, parent, transform, parts, delivered };
  for (const [index, { server, ...spec }] of plans.entries()) {
    const serverType = config.hetznerInstanceType ?? settings.defaultInstanceType ?? survey.presentType(server);
    if (index === 0) void warnOfLimits(args, serverType, parent);
    const machine = { ...shared, name: `${name}-${index}`, server };
    const { generation = 1 } = config;
    servers.push(declareServer(machine, { ...spec, firewall, serverType, generation, protect, after: servers.at(-1) }));
  }
  return { firewall, servers, ports, survey, labels };
}
