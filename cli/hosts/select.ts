// The hosts that a command's arguments name.
import { SECOND } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import type { HostIdentity } from "../../components/hosts/state";
import { hostsIn, type StackHost } from "../../components/services/state";
import { readStack } from "../stack";
import { unknownName } from "../unknown-name";

/** A person is waiting, so a host that does not answer is given up on sooner than by `up`. */
export const CONNECT = { timeout: 10 * SECOND };

export interface Selection {
  stack?: string;
  instance?: number;
  json?: boolean;
}

/** Whether a command's arguments name the host. */
export const isNamed = (host: HostIdentity, name: string | undefined, instance?: number): boolean =>
  [undefined, host.service, host.server].includes(name) && (instance === undefined || host.instance === instance);

export function choose(
  all: readonly StackHost[],
  name: string | undefined,
  instance?: number,
): [StackHost, ...StackHost[]] {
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

/** The hosts that a command's arguments name. There is at least one. */
export function selectHosts(name: string | undefined, { stack, instance }: Selection): [StackHost, ...StackHost[]] {
  return choose(hostsIn(readStack(stack, { reveal: true })), name, instance);
}
