// Finds a stack's hosts in its state.
import { MINUTE, SECOND } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { dynamicType, inputsOf, placeOf, type StackResource } from "../../components/core/stack";
import { NAME_LABEL } from "../../components/hosts/placement";
import type { Login, ReleaseProps, SetupProps, Target } from "../../components/hosts/ssh/target";
import type { CommandState } from "../../components/services/docker/command-provider";
import { readStack } from "../stack";
import { unknownName } from "../unknown-name";

export const FAILED = 2;
export const UNREACHABLE = 3;

/** A person is waiting, so a host that does not answer is given up on sooner than by `up`. */
export const CONNECT = { timeout: 10 * SECOND };
export const REBOOT_TIMEOUT = 10 * MINUTE;

export interface Selection {
  stack?: string;
  instance?: number;
  json?: boolean;
}

export interface StackHost extends Target {
  service: string;
  instance: number;
  /** `<project>-<stack>` */
  stack: string;
  hasVolumes: boolean;
  /** Unset while no release has succeeded. */
  release?: Pick<ReleaseProps, "units" | "files" | "secrets" | "loopbackPorts" | "image" | "imageOf"> & { urn: string };
}

type Identity = Pick<StackHost, "server" | "service" | "instance">;

function identify(resources: readonly StackResource[], parent: string | undefined, server: string): Identity {
  const firewall = resources.find((it) => it.type === "hcloud:index/firewall:Firewall" && it.parent === parent);
  const labels = firewall?.outputs?.labels as Record<string, string> | undefined;
  const service = labels?.[NAME_LABEL] ?? labels?.["croft/service"] ?? server;
  return { server, service, instance: Number(server.split("-").at(-1)) };
}

/** The hosts whose order or first contact has failed. */
export function unfinishedIn(resources: readonly StackResource[]): Identity[] {
  const reached = hostsIn(resources).map(({ server }) => server);
  return resources
    .filter(({ type }) => type === dynamicType("HostStop"))
    .map((step) => ({ ...inputsOf<Login>(step), parent: step.parent }))
    .filter(({ server, renderTo }) => renderTo === undefined && !reached.includes(server))
    .map(({ server, parent }) => identify(resources, parent, server));
}

/** Whether a command's arguments name the host. */
export const isNamed = (host: Identity, name: string | undefined, instance?: number): boolean =>
  [undefined, host.service, host.server].includes(name) && (instance === undefined || host.instance === instance);

/** A host counts from first contact on, as a failed first release is when its logs are most wanted. */
export function hostsIn(resources: readonly StackResource[]): StackHost[] {
  const ofType = (type: string) => resources.filter((resource) => resource.type === type);
  const commands = ofType(dynamicType("ReleaseCommand")).map(({ outputs }) => outputs as unknown as CommandState);
  const releases = ofType(dynamicType("HostRelease")).map(({ urn, outputs }) => {
    const release = outputs as unknown as ReleaseProps;
    // A release command's logs are on the host too, and it may have had a password of its own.
    const { secrets = [] } = commands.find(({ server }) => server === release.server) ?? {};
    return { ...release, urn, secrets: [...release.secrets, ...secrets] };
  });
  return ofType(dynamicType("HostSetup"))
    .map(({ urn, parent, outputs }) => {
      const { server, serverId, address, hostKey, clientKey, connectTimeout, renderTo, jump, volumes } =
        outputs as unknown as SetupProps;
      const { stack, project } = placeOf(urn);
      return {
        ...{ serverId, address, hostKey, clientKey, connectTimeout, renderTo, jump },
        ...identify(resources, parent, server),
        stack: `${project}-${stack}`,
        hasVolumes: volumes.length > 0,
        release: releases.find((release) => release.server === server),
      };
    })
    .sort((a, b) => a.service.localeCompare(b.service) || a.instance - b.instance);
}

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
