// Reads what a stack's services run, for the commands and the policy pack.
import { at, croftKind, fromJson, hcloudKind, isChildOf, listAt, required } from "../core/planned";
import { type Resource, textAt, UNKNOWN } from "../core/planned";
import { isPrivateRange } from "../core/ranges";
import { dynamicIn, type StackResource } from "../core/stack";
import { SITES } from "../hosts/base/routes";
import { backupCommand, labelOf, OWN_SLOT, type Slot, slotOf } from "../hosts/slot";
import type { Target } from "../hosts/ssh/target";
import { type ReachedHost, reachedIn, releaseOn } from "../hosts/state";
import type { PlannedSecret } from "../secrets/state";
import { BACKUP_KEY_SUFFIX } from "./backup/key-names";
import type { CommandState } from "./docker/command-provider";
import type { ImageProps } from "./docker/release-provider";
import { dockerPlaces } from "./docker/workload";
import { portsIn, s3Domain } from "./garage/workload";
import { postgresqlPlaces } from "./postgresql/places";
import type { DatabaseProps } from "./postgresql/props";

export * from "./backup/state";
export { splitImage } from "./docker/image";

export interface StackHost extends ReachedHost {
  /** Unset while no release has succeeded. */
  release?: Pick<
    ImageProps,
    "units" | "secrets" | "loopbackPorts" | "image" | "imageOf" | "data" | "jobs" | "domains"
  > & {
    urn: string;
    takesBackups: boolean;
    runsPostgresql: boolean;
    hasSite: boolean;
  };
}

export function hostsIn(resources: readonly StackResource[]): StackHost[] {
  // A server's journal has the logs of all its slots, and of their release commands, which may have had passwords of their own.
  const withSecrets = ["HostRelease", "ReleaseCommand"].flatMap((kind) => dynamicIn<CommandState>(resources, kind));
  return reachedIn(resources).map((host) => {
    const found = releaseOn<ImageProps>(resources, host);
    if (!found) return host;
    const slot = slotOf(found);
    const release = {
      ...found,
      secrets: withSecrets.flatMap(({ state }) => (state.server === host.server ? state.secrets : [])),
      takesBackups: backupCommand(slot) in found.files,
      hasSite: Object.keys(found.files).some((path) => path.startsWith(`${SITES}/`)),
      runsPostgresql: found.units.includes(postgresqlPlaces(slot).unit),
    };
    return { ...host, slot, release };
  });
}

export const databasesOn = (resources: readonly StackResource[], host: Target): DatabaseProps[] =>
  dynamicIn<DatabaseProps>(resources, "PostgresqlDatabase").flatMap(({ state }) =>
    labelOf(state) === labelOf(host) ? [state] : [],
  );

/** A release that is planned. What a preview does not know yet is left out. */
export interface PlannedRelease {
  /**
   * Undefined where it keeps no data, as in a shared server's own release. The store's `url` and `tls` are set where one of the
   * repositories is `s3`.
   */
  backups(): { repositories: unknown[]; url?: string; tls?: string } | undefined;
  /** Those of its container, if it has one. */
  variables(): [name: string, value: string][];
  /** The ports of its container that have a public one. `from` is set where not everyone may reach it. */
  published(): NonNullable<ImageProps["published"]>;
}

export function plannedRelease(resource: Resource): PlannedRelease | undefined {
  if (croftKind(resource) !== "HostRelease") return undefined;
  const { props } = resource;
  return {
    backups() {
      if (at(props, "data") === false) return undefined;
      const backups = required(at(props, "backups"), "its backups");
      return {
        repositories: listAt(backups, "repositories"),
        url: textAt(backups, "url"),
        tls: textAt(backups, "tls"),
      };
    },
    published: () => listAt(props, "published") as NonNullable<ImageProps["published"]>,
    variables() {
      if (at(props, "image") === undefined) return [];
      const spec = at(props, "files", dockerPlaces(slotOf(props as { slot?: Slot })).spec, "content");
      const pairs = spec === UNKNOWN ? [] : required(at(fromJson(textAt(spec)), "Env"), "its container's variables");
      return listAt(pairs).map((pair) => String(pair).split(/=(.*)/s, 2) as [string, string]);
    },
  };
}

/** The image that a release or a release command is to run. One that follows another host's is left to that. */
export const plannedImage = (resource: Resource): string | undefined =>
  /^(HostRelease|ReleaseCommand)$/.test(croftKind(resource) ?? "") && at(resource.props, "imageOf") === undefined
    ? textAt(resource.props, "image")
    : undefined;

const isOfGarage = (resource: Resource): boolean => isChildOf(resource, /^GarageService$/);

/** An `s3` service that is planned. */
export interface PlannedStore {
  service: string;
  /** Whether the URL is its public one. */
  serves(url: string): boolean;
}

/** The store that a resource is the wildcard record of. That waits for no server, and so comes before the stack's releases. */
export function plannedStore(resource: Resource): PlannedStore | undefined {
  const [, name] = /^\*\.(.+)/.exec(textAt(resource.props, "name") ?? "") ?? [];
  if (hcloudKind(resource) !== "ZoneRrset" || !isOfGarage(resource) || name === undefined) return undefined;
  return {
    service: textAt(resource.props, "labels", "croft/service") ?? name,
    serves: (url) => url.includes(`//${s3Domain(name)}.`),
  };
}

/** The port that links get, if it is the release of an `s3` service. Pulumi shows that before the releases that link to it. */
export const storePort = (resource: Resource): number | undefined =>
  croftKind(resource) === "HostRelease" && isOfGarage(resource)
    ? portsIn(slotOf(resource.props as { slot?: Slot })).s3
    : undefined;

/** Whether the URL is a store's on the private network: one with a server of its own, or with one of these ports. */
export function isLinkedStore(url: string, ports: ReadonlySet<number>): boolean {
  const [, address = "", port] = /^http:\/\/([\d.]+):(\d+)$/.exec(url) ?? [];
  return [portsIn(OWN_SLOT).s3, ...ports].includes(Number(port)) && isPrivateRange(address);
}

export const isOfService = ({ owners }: PlannedSecret): boolean =>
  owners.some((type) => /^croft:index:\w+Service$/.test(type));

/** Whether hosts or a service made it for themselves, so that no setting rotates it. It ends with its servers or backups. */
export function isOwnKey({ component, owners, inCluster }: PlannedSecret): boolean {
  const owner = owners.at(-1);
  const isUsers = !owner || owner === "croft:index:Platform" || inCluster;
  const suffixes = ["-host-key", BACKUP_KEY_SUFFIX, "-tokens"];
  return owner === "croft:index:HostGroup" || (!isUsers && suffixes.some((suffix) => component.endsWith(suffix)));
}
