// What a service type asks of its hosts. The host layer knows nothing else about the service.
import type { Unwrap } from "@pulumi/pulumi";

/** File content made from values that may be secret, or not known yet. */
export interface Template {
  values: Record<string, unknown>;
  render(values: never): string;
}

/** `render` also runs with "[secret]" in the place of each secret, for hosts that are rendered to a folder. */
export function template<Values extends Record<string, unknown>>(
  values: Values,
  render: (values: Unwrap<Values>) => string,
): Template {
  return { values, render };
}

export interface HostFile {
  /** Absolute, with no white space. */
  path: string;
  content: string | Template;
  /** Only root can read it, and state holds it as a secret. */
  secret?: boolean;
  /** For a secret: a group that may read it too. */
  group?: string;
  executable?: boolean;
  /** The unit to restart when the file changes. */
  restarts?: string;
  /** Cloud-init writes it too. For fixed text only, as anyone on the host may come to read user data. */
  bootstrap?: boolean;
}

/** A TCP port that is open to the internet. */
export interface PublicPort {
  port: number;
  description: string;
  /** The only ranges that may reach it, in CIDR form. */
  from?: readonly string[];
}

export interface Workload {
  /** Debian packages. */
  packages: string[];
  /** Units that those packages would start, and that must not run. */
  masked: string[];
  /** The units to enable and keep running, in the order in which they start. */
  units: string[];
  ports: PublicPort[];
  /** The ports on loopback that people may want. `croft tunnel` takes the first where it is given none. */
  loopbackPorts?: number[];
  /** The names that the host orders certificates for. They count against the issuer's limits. */
  certificates?: string[];
  /** Those at `HOOKS` take part in each release. */
  files: HostFile[];
}

/** Scripts that run from the new release's own folder, which they get as `$RELEASE`. `up` shows lines that start with "notice: ". */
export const HOOKS = {
  /** Runs while the previous release, `$PREVIOUS`, still serves. If it fails, nothing is switched. */
  prepare: "/usr/local/lib/croft/prepare.sh",
  /** Runs next, and fills an empty data volume from a backup. */
  restore: "/usr/local/lib/croft/restore.sh",
  /** Runs next, and makes what a service needs where there was nothing to restore. */
  initialize: "/usr/local/lib/croft/initialize.sh",
  /** Runs after the switch. If it fails, the previous release is put back. */
  check: "/usr/local/lib/croft/check.sh",
  /** Runs in `croft status`, after the check. If it fails, the service is unhealthy, and its output says why. */
  status: "/usr/local/lib/croft/status.sh",
  /** Runs once the release has passed, and cannot fail it. */
  finish: "/usr/local/lib/croft/finish.sh",
  /** Runs last, from the release that serves, and removes what releases that are no longer kept have left. */
  clean: "/usr/local/lib/croft/clean.sh",
} as const;

/** Names the image of a release that has one. A rollback changes this file, and no other. */
export const IMAGE_FILE = "/etc/croft/image";

export const MOUNT_POINTS = { data: "/storage/data", backup: "/storage/backup" } as const;
export type VolumeRole = keyof typeof MOUNT_POINTS;

/** A release puts this on the data volume once it has restored what there is to restore. No unit uses one without it. */
export const DATA_READY = `${MOUNT_POINTS.data}/.croft/ready`;

export function combine(...parts: readonly Partial<Workload>[]): Workload {
  const all = <K extends keyof Workload>(key: K): Workload[K] =>
    [...new Set(parts.flatMap<unknown>((part) => part[key] ?? []))] as Workload[K];
  return {
    packages: all("packages"),
    masked: all("masked"),
    units: all("units"),
    ports: all("ports"),
    loopbackPorts: all("loopbackPorts"),
    certificates: all("certificates"),
    files: all("files"),
  };
}
