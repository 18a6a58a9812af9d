// Reads what a stack's services run, for the commands and the policy pack.
import { at, croftKind, fromJson, listAt, required, type Resource, textAt, UNKNOWN } from "../core/planned";
import { isPrivateRange } from "../core/ranges";
import { dynamicIn, type StackResource } from "../core/stack";
import { backupCommand, labelOf, OWN_SLOT, type Slot, slotOf } from "../hosts/slot";
import type { Target } from "../hosts/ssh/target";
import { type ReachedHost, reachedIn, releaseOn } from "../hosts/state";
import type { PlannedSecret } from "../secrets/state";
import { BACKUP_KEY_SUFFIX } from "./backup/state";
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
  release?: Pick<ImageProps, "units" | "secrets" | "loopbackPorts" | "image" | "imageOf"> & {
    urn: string;
    takesBackups: boolean;
    runsPostgresql: boolean;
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
  server: string;
  /** The store's `url` and `tls` are set where one of the repositories is `s3`. */
  backups(): { repositories: unknown[]; url?: string; tls?: string };
  /** Those of its container, if it has one. */
  variables(): [name: string, value: string][];
}

export function plannedRelease(resource: Resource): PlannedRelease | undefined {
  if (croftKind(resource) !== "HostRelease") return undefined;
  const { props } = resource;
  return {
    server: required(textAt(props, "server"), "its server"),
    backups() {
      const backups = required(at(props, "backups"), "its backups");
      return {
        repositories: listAt(backups, "repositories"),
        url: textAt(backups, "url"),
        tls: textAt(backups, "tls"),
      };
    },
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

/** Whether the URL is the public one of an `s3` service on that server. */
export const isStoreOn = (url: string, server: string): boolean => url.includes(`//${s3Domain(server)}.`);

/** Whether it is the one that links get, on the private network. */
export function isLinkedStore(url: string): boolean {
  const [, address = "", port] = /^http:\/\/([\d.]+):(\d+)$/.exec(url) ?? [];
  return Number(port) === portsIn(OWN_SLOT).s3 && isPrivateRange(address);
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
