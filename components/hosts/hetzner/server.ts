// A host's server, and its place in the private network.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { after } from "../../core/pulumi/outputs";
import { transformed } from "../../core/pulumi/transform";
import { isPlainObject } from "../../core/values";
import { architectureOf } from "../placement";
import { HostStop, type Inputs } from "../resources";
import type { Login } from "../ssh/target";
import type { ApiAccess } from "./api";
import { apiAccess, idOf, type Machine, type PrimaryIps } from "./machine";

const IMAGE = "debian-13";
const GENERATION = "croft/generation";
const ARCHITECTURE = "croft/architecture";
const REBUILD_LABELS = [GENERATION, ARCHITECTURE];
/** Shows a resize in the preview, and has the provider read the server again after it. */
const TYPE = "croft/type";

export interface ServerSpec {
  serverType: string | Promise<string>;
  generation: number;
  userData: pulumi.Input<string>;
  ips: PrimaryIps;
  firewall: hcloud.Firewall;
  login: Inputs<Login>;
}

/** Fails where Hetzner could not give the server that is wanted. Returns the id of one that is to be resized. */
async function checkServer(
  { survey, server }: Machine,
  wanted: { name?: string; type: string; location: string; labels: Record<string, string> },
): Promise<number | undefined> {
  const live = (await survey.server(wanted.name)) ?? (await survey.server(server));
  // One that is not found may be there under an earlier name, and about to be replaced all the same.
  const stays =
    live !== undefined &&
    live.location === wanted.location &&
    REBUILD_LABELS.every((label) => live.labels[label] === wanted.labels[label]);
  if (stays && live.serverType === wanted.type) return undefined;
  await survey.requireType(live?.name ?? server, wanted.type, wanted.location, stays ? live : undefined);
  return stays ? live.id : undefined;
}

export function createServer(
  machine: Machine,
  spec: ServerSpec,
): { server: hcloud.Server; stop: HostStop; api: pulumi.Output<ApiAccess> } {
  const { name, server, location, labels, group, parent, transform } = machine;
  const { serverType, generation, userData, ips, firewall, login } = spec;
  const architecture = typeof serverType === "string" ? architectureOf(serverType) : serverType.then(architectureOf);
  const build = { [GENERATION]: String(generation), [ARCHITECTURE]: architecture };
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
  const resized = pulumi
    .output({ name: args.name, type: args.serverType, location: args.location, labels: build })
    .apply(async (wanted) => checkServer(machine, { ...wanted, location: wanted.location ?? (await location) }));
  machine.survey.precondition(server).follow(resized);
  const api = apiAccess(opts);
  const resize = resized.apply((serverId) => serverId && { serverId, keepDisk: args.keepDisk, api });
  const stop = new HostStop(`${name}-stop`, { ...login, serverType: args.serverType, resize }, { parent });
  const final = {
    ...args,
    labels: isPlainObject(args.labels) ? { ...args.labels, [TYPE]: args.serverType } : args.labels,
    // An address in use cannot be deleted. The engine deletes the server first only if an input that replaces it needs one.
    location: after([ips.ipv4], args.location as pulumi.Input<string>),
  };
  // `HostStop` changes the type of a server that exists, unless a transform has removed the labels by which it is found.
  const kept = args.labels ?? {};
  const isFound =
    !isPlainObject(kept) || Object.entries({ ...labels, ...build }).every(([key, value]) => kept[key] === value);
  const options = pulumi.mergeOptions(opts, { dependsOn: stop, ignoreChanges: isFound ? ["serverType"] : [] });
  return { server: new hcloud.Server(child, final, options), stop, api };
}

/** It locks the server, so it waits for the attachment before it. */
export function joinNetwork(
  { name, group, parent }: Machine,
  server: hcloud.Server,
  ip: string,
  dependsOn: pulumi.Resource | undefined,
): hcloud.ServerNetwork {
  const args = { serverId: idOf(server), ...group.membership(ip) };
  return new hcloud.ServerNetwork(`${name}-network`, args, { parent, deleteBeforeReplace: true, dependsOn });
}
