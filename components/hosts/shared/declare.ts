// One service's place on a shared server.
import type * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/errors";
import { scopeLabels } from "../../core/names";
import { domainsIn } from "../base/routes";
import type { HostGroup } from "../group";
import { originalName, type Placed, placesOf, type ServerPlace } from "../placement";
import type { Servers, ServersArgs } from "../servers";
import { slotFor } from "../slot";
import { HostStep } from "../ssh/host-step";
import { checkFolders, noVolume } from "./rules";
import { Server, serverIn } from "./server";
import type { SlotProps } from "./slot-provider";

/** A server's name, or the component, as the `server` of a service in a program. */
export interface OnServer {
  /**
   * The shared server to run on, or the name of one in `group`. The service is then in that server's group.
   * @default none: it has servers of its own
   */
  server?: Server | string;
}

/** A component's arguments with the server's name and group in the place of the server. */
export function byName<Args extends OnServer & { group?: HostGroup }>(subject: string, args: Args): Args {
  const { server, group } = args;
  if (!(server instanceof Server)) return args;
  if (group && group !== server.nodes.group) {
    refuse(subject, [{ path: ["group"], message: "differs from the server's group", fix: "leave it out" }]);
  }
  return { ...args, server: server.name, group: server.nodes.group };
}

/** One for each instance. On a shared server, a service keeps the DNS name that a server of its own would have. */
export function placesIn(group: HostGroup, config: Placed, rootDomain?: string): ServerPlace[] {
  const host = serverIn(group, config.server)?.nodes.host;
  const shared = host && { server: host.name, privateAddress: host.privateAddress };
  return placesOf(config, group.scope, rootDomain).map((place) => ({ ...place, ...shared }));
}

export interface SlotArgs extends Pick<ServersArgs, "subject" | "group" | "config" | "transform"> {
  server: Server;
  place: ServersArgs["places"][number];
  keepsData: boolean;
  /** The folder that its backups take. */
  dataFolder: string | undefined;
}

function admit({ subject, group, config, transform = {}, server, place, keepsData, dataFolder }: SlotArgs): void {
  const { workload } = place;
  const fix = `set it on the server "${server.name}"`;
  const edits = Object.keys(transform).filter((child) => child !== "dnsRecord");
  refuse(subject, [
    ...group.admit({ ...config, certificates: domainsIn(workload.routes ?? []) }),
    ...edits.map((child) => ({ path: ["transform", child], message: 'cannot be used together with "server"', fix })),
    ...(keepsData && !server.nodes.host.volumes.data ? [noVolume(server.name)] : []),
    ...checkFolders(slotFor(config), workload, dataFolder),
  ]);
  refuse(subject, server.admit({ subject: `"${config.name}"`, workload }));
}

/** What `declareServers` gives a service that has servers of its own. */
export function declareSlot(name: string, args: SlotArgs, parent: pulumi.Resource): Servers {
  const { subject, group, config, server, place, keepsData } = args;
  const { host, firewall } = server.nodes;
  const { domain } = place;
  admit(args);
  const labels = { ...scopeLabels(group.scope), "croft/service": originalName(config) };
  const props = { slot: slotFor(config), service: config.name, sharedServer: server.name, owner: subject, keepsData };
  // Named for the server, so that a move makes a new one before the release, and deletes the old one after it.
  const step = new HostStep<SlotProps>("HostSlot", `${name}-on-${server.id}`, { ...host, release: host.base }, props, {
    parent,
  });
  const ports = [...server.ports, ...place.workload.ports];
  return { firewall, servers: [{ ...host, domain, endsWith: step, sharedServer: server.id }], ports, labels };
}
