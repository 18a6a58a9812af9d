// What a service type asks of its hosts. The host layer knows nothing else about the service.
import type { Unwrap } from "@pulumi/pulumi";
import { CroftError } from "../core/errors";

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
  /** It is put in place before the packages are installed. */
  early?: boolean;
}

export interface Port {
  /** Its number. */
  port: number;
  /**
   * Its protocol.
   * @default tcp
   */
  protocol?: "tcp" | "udp";
}

/** A port that is open to the internet. */
export interface PublicPort extends Port {
  description: string;
  /** The only ranges that may reach it, in CIDR form. */
  from?: readonly string[];
}

/** A site that the server's proxy serves. */
export interface Route {
  /** With a domain the site is served over HTTPS, and without one over HTTP at any address. */
  domain?: string;
  /** For a site with no domain: the port in the place of 80. The firewalls do not open it. */
  port?: number;
  /** The port on loopback that answers for it. */
  upstream: number;
  /** For a site with a domain: the domain that its visitors are sent to instead. */
  redirectTo?: string;
}

/** The most that a service may use of its server. */
export interface Limit {
  /** Memory, as an amount or as a part of all that there is. */
  bytes?: number;
  share?: number;
  cpus?: number;
}

export const STAGES = [
  /** While the previous release, `$PREVIOUS`, still serves. If a hook fails here or in the next two, nothing is switched. */
  "prepare",
  /** Fills an empty data volume from a backup. */
  "restore",
  /** Makes what a service needs where there was nothing to restore. */
  "initialize",
  /** After the switch. If a hook fails, the previous release is put back. */
  "check",
  /**
   * In `croft status` and the server's own checks. If a hook fails, the service is unhealthy. The last lines of its output say
   * why, and go into an alert, as do those of a check. So they must hold no secret.
   */
  "status",
  /** When the server has seen the check fail three times in a row. A hook begins a restart, or fails to decline. */
  "heal",
  /** Once the release has passed. A hook cannot fail it. */
  "finish",
  /** Last, from the release that serves: removes what releases that are no longer kept have left. */
  "clean",
] as const;
export type Stage = (typeof STAGES)[number];

/** A bash script that runs from its release's own folder, `$RELEASE`. `up` shows its lines that start with "notice: ". */
export interface Hook {
  stage: Stage;
  /** That of one of the workload's files. */
  path: string;
}

export interface Workload {
  /** Debian packages. */
  packages: string[];
  /** Units that those packages would start, and that must not run. */
  masked: string[];
  /** The units to enable and keep running, in the order in which they start. */
  units: string[];
  /** Those of the units that are reloaded and not restarted, unless their own file changes. One that fails to must run on. */
  reloads?: string[];
  ports: PublicPort[];
  /** The ports on loopback that people may want. `croft tunnel` takes the first where it is given none. */
  loopbackPorts?: number[];
  routes?: Route[];
  /** A preview warns where those of a server add up to more than it has. */
  limits?: Limit[];
  /** Those of a stage run in this order, after the file in the slot's scripts that is named for it, such as `check.sh`. */
  hooks?: Hook[];
  /** No two may have one path. */
  files: HostFile[];
}

export function combine(...parts: readonly Partial<Workload>[]): Required<Workload> {
  const all = <Key extends keyof Workload>(key: Key): Required<Workload>[Key] =>
    [...new Set(parts.flatMap<unknown>((part) => part[key] ?? []))] as Required<Workload>[Key];
  const files = all("files");
  const paths = new Set<string>();
  for (const { path } of files) {
    if (paths.has(path)) throw new CroftError(`A host would get two files at ${path}.\n    fix: give one another path`);
    paths.add(path);
  }
  return {
    packages: all("packages"),
    masked: all("masked"),
    units: all("units"),
    reloads: all("reloads"),
    ports: all("ports"),
    loopbackPorts: all("loopbackPorts"),
    routes: all("routes"),
    limits: all("limits"),
    hooks: all("hooks"),
    files,
  };
}
