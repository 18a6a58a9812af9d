// The hosts that a command's arguments name.
import { SECOND } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import type { HostIdentity } from "../../components/hosts/state";
import { hostsIn, type StackHost } from "../../components/services/state";
import { readStack } from "../stack";
import { unknownName } from "../unknown-name";

/** A person is waiting, so a host that does not answer is given up on sooner than by `up`. */
export const CONNECT = { timeout: 10 * SECOND };

type Chosen = [StackHost, ...StackHost[]];

export interface Selection {
  stack?: string;
  instance?: number;
  json?: boolean;
}

/** Whether it stands for a shared server itself, and not for a service. */
export const isServer = ({ service, sharedServer }: HostIdentity): boolean => service === sharedServer;

/** Whether it is a service on a shared server. */
export const isTenant = (host: HostIdentity): boolean => host.sharedServer !== undefined && !isServer(host);

/** The services on a host's server, if that is shared. */
export const tenantsOf = (all: readonly StackHost[], { server }: HostIdentity): StackHost[] =>
  all.filter((host) => isTenant(host) && host.server === server);

/** The keys of `--json` that say where a row is from. */
export const originOf = ({ server, service, sharedServer }: HostIdentity): { server: string; service?: string } =>
  sharedServer === undefined ? { server } : { server, service };

/** Whether a command's arguments name the host. A shared server's names stand for it and for all its services. */
export const isNamed = (host: HostIdentity, name: string | undefined, instance?: number): boolean =>
  [undefined, host.service, host.server, host.sharedServer].includes(name) &&
  (instance === undefined || host.instance === instance);

export function choose(all: readonly StackHost[], name: string | undefined, instance?: number): Chosen {
  if (all.length === 0) throw new CroftError("This stack has no hosts. Choose another with --stack, or run pulumi up.");
  const named = all.filter((host) => isNamed(host, name));
  if (named.length === 0) throw unknownName("service", name ?? "", [...new Set(all.map(({ service }) => service))]);
  const chosen = named.filter((host) => isNamed(host, name, instance));
  // Nothing was ever set up at such a host's address, which may well be someone else's.
  const [first, ...rest] = chosen.filter(({ renderTo }) => renderTo === undefined);
  if (first) return [first, ...rest];
  if (chosen[0]) {
    throw new CroftError(
      `${chosen[0].server} is only rendered to a folder, so there is no host to reach.\n` +
        "    fix: remove hosts.renderTo and run pulumi up; in the sandbox, use --boot",
    );
  }
  const known = [...new Set(named.map((host) => host.instance))].join(", ");
  throw new CroftError(`There is no instance ${instance}, only: ${known}.`);
}

/** Leaves out shared servers themselves, and the empty slot that a move which has failed leaves beside the one that serves. */
export function servicesAmong(hosts: readonly StackHost[]): StackHost[] {
  const servesElsewhere = (host: StackHost): boolean =>
    !host.release && hosts.some((it) => it.release && it.service === host.service && it.instance === host.instance);
  return hosts.filter((host) => !isServer(host) && !servesElsewhere(host));
}

/** For a command that acts on one service, and so takes no shared server's name. */
export function chooseService(all: readonly StackHost[], name: string, instance?: number): Chosen {
  const chosen = choose(all, name, instance);
  const services = servicesAmong(chosen);
  if (!chosen.some(isServer)) return services as Chosen;
  const choices = services.map(({ service }) => service).join(", ");
  throw new CroftError(
    `"${name}" is a shared server, and this command acts on one service.\n` +
      `    fix: ${choices ? `name one of: ${choices}` : "name a service; this server has none"}`,
  );
}

/** The chosen hosts, and after them the shared servers that they are on. */
export function withServers(all: readonly StackHost[], chosen: readonly StackHost[]): StackHost[] {
  const servers = all.filter((host) => isServer(host) && chosen.some(({ server }) => server === host.server));
  return [...chosen.filter((host) => !isServer(host)), ...servers];
}

export const readHosts = ({ stack }: Selection): StackHost[] => hostsIn(readStack(stack, { reveal: true }));

/** The hosts that a command's arguments name. There is at least one. */
export const selectHosts = (name: string | undefined, options: Selection): Chosen =>
  choose(readHosts(options), name, options.instance);

/** The instances of the one service that they name. */
export const selectService = (name: string, options: Selection): Chosen =>
  chooseService(readHosts(options), name, options.instance);

/** For a command that needs only a way into the server. */
export function selectOne(name: string, options: Selection): StackHost {
  const chosen = selectHosts(name, options);
  return servicesAmong(chosen)[0] ?? chosen[0];
}
