// What stands against a service on a shared server.
import type { Path, Problem } from "../../core/errors";
import { dangling } from "../../core/schema/suggest";
import { type Placed, PORT_OFFSETS } from "../placement";
import { machineShape } from "../schema";
import { OWN_SLOT, type Slot } from "../slot";
import type { PublicPort, Workload } from "../workload";
import type { ServerEntry } from "./schema";

/** Each may need a network, and Docker has address ranges for about 30. */
const MAX_SERVICES = 25;

/** The problems with its own keys, given the servers and the services before it. */
export function checkTenant(service: Placed, others: readonly Placed[]): Problem[] {
  const { server = "", instances = 1 } = service;
  const servers = others.filter(({ isServer }) => isServer).map(({ name }) => name);
  if (!servers.includes(server)) return [dangling(["server"], "server", server, servers)];
  const message = 'cannot be used together with "server"';
  const problems: Problem[] = Object.entries(service)
    .filter(([key, value]) => Object.hasOwn(machineShape, key) && value !== undefined)
    .map(([key]) => ({ path: [key], message, fix: `remove it here, and set it on the server "${server}"` }));
  if (instances > 1) {
    problems.push({
      path: ["instances"],
      message,
      fix: "remove it, or remove server to give each instance a dedicated server",
    });
  }
  if (others.filter((other) => other.server === server).length === MAX_SERVICES) {
    const full = `"${server}" has ${MAX_SERVICES} services already, which is the limit for one server`;
    problems.push({ path: ["server"], message: full, fix: "add another server" });
  }
  return problems;
}

/** For a service that keeps data. */
export const noVolume = (server: string): Problem => ({
  path: ["server"],
  message: `"${server}" is stateless, so it has no volume for the data of this service`,
  fix: "remove stateless from the server, or choose another",
});

/** The same in a config, where the server is an entry. */
export function checkVolume({ server }: Placed, servers: readonly ServerEntry[] = []): Problem[] {
  return servers.filter(({ name, stateless }) => name === server && stateless).map(({ name }) => noVolume(name));
}

/** What a service, or the server itself, runs. */
export interface Occupant {
  /** How errors name it. */
  subject: string;
  workload: Workload;
}

interface Claim {
  what: string;
  path: Path;
  fix: string;
}

export const BARE_SITE: Claim = {
  what: "port 80, for a site with no domain",
  path: ["server"],
  fix: "set rootDomain, or give it domains",
};

export const taken = ({ what, path, fix }: Claim, server: string, holder: string | undefined): Problem => ({
  path,
  message: `on "${server}" it would use ${what}, which ${holder} also uses`,
  fix,
});

const ELSEWHERE = "put one of the two on another server";

export const portClaim = ({ port, protocol }: Pick<PublicPort, "port" | "protocol">): Claim => ({
  what: `${protocol === "udp" ? "UDP " : ""}port ${port}`,
  path: ["server"],
  fix: `choose another port, or ${ELSEWHERE}`,
});

function claimsOf({ ports, loopbackPorts = [], routes = [], units, files }: Workload): Claim[] {
  const claim = (what: string, fix: string, key: string = "server"): Claim => ({ what, path: [key], fix });
  const { first, last } = PORT_OFFSETS;
  const offset = `give the newer of the two a portOffset from ${first} to ${last}`;
  const inner = [...loopbackPorts, ...routes.flatMap(({ port, upstream }) => [upstream, ...(port ? [port] : [])])];
  return [
    ...routes.flatMap(({ domain, port }) => {
      if (domain) return [claim(`the domain ${domain}`, "give each domain to one service")];
      return port ? [] : [BARE_SITE];
    }),
    ...ports.map(portClaim),
    ...inner.map((port) => claim(`port ${port}`, offset, "portOffset")),
    ...units.map((unit) => claim(`the unit ${unit}`, ELSEWHERE)),
    ...files.map(({ path }) => claim(`the file ${path}`, ELSEWHERE)),
  ];
}

/** The first domain, port, unit or file that a workload claims although another on the server has it. */
export function checkClaims(workload: Workload, server: string, others: readonly Occupant[]): Problem[] {
  const holders = new Map(others.flatMap((it) => claimsOf(it.workload).map(({ what }) => [what, it.subject] as const)));
  const first = claimsOf(workload).find(({ what }) => holders.has(what));
  return first ? [taken(first, server, holders.get(first.what))] : [];
}

/** A plugin's type may have been written for a server of its own. Its hooks would then not run, and its data be no slot's. */
export function checkFolders(slot: Slot, { files }: Workload, data: string | undefined): Problem[] {
  const strays = (path: string | undefined, key: "scripts" | "data"): boolean =>
    `${path}/`.startsWith(`${OWN_SLOT[key]}/`) && !`${path}/`.startsWith(`${slot[key]}/`);
  const stray = files.find(({ path }) => strays(path, "scripts"))?.path ?? (strays(data, "data") && data);
  if (!stray) return [];
  const message = `its type uses ${stray}, which is outside its own folders on a shared server`;
  return [{ path: ["server"], message, fix: "remove server, or have the type take its folders from slotFor(config)" }];
}
