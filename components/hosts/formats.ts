// The text formats of a host's files.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../core/text";
import { DATA_READY, type HostFile, MOUNT_POINTS, type VolumeRole } from "./workload";

/** A file for bash to source. Lists become arrays. */
export function envFile(values: Record<string, string | number | readonly (string | number)[]>): string {
  return Object.entries(values)
    .map(
      ([key, value]) =>
        `${key}=${typeof value === "object" ? `(${value.map(shellQuote).join(" ")})` : shellQuote(value)}\n`,
    )
    .join("");
}

/** Reads a script from the `scripts` folder beside a module. A checkout on Windows may have given it CRLF line ends. */
export function script(folder: string, name: string): string {
  return readFileSync(join(folder, "scripts", name), "utf8").replaceAll("\r\n", "\n");
}

/** A unit's sections. Values are Croft's own text: a user's reaches a unit only through a file. */
export type Unit = Record<string, Record<string, string | number | readonly string[]>>;

export function unitText(unit: Unit): string {
  const lines = (entries: Unit[string]): string[] =>
    Object.entries(entries).flatMap(([key, value]) => [value].flat().map((item) => `${key}=${item}\n`));
  return Object.entries(unit)
    .map(([section, entries]) => `[${section}]\n${lines(entries).join("")}`)
    .join("\n");
}

/** A unit that starts at boot, once it has been enabled. */
export function unitFile(name: string, unit: Unit): HostFile & { content: string } {
  const content = unitText({ ...unit, Install: { WantedBy: "multi-user.target" } });
  return { path: `/etc/systemd/system/${name}`, content, restarts: name, bootstrap: true };
}

/** The `[Unit]` keys of a service that waits for a release, and is restarted however often it fails. */
export const NEEDS_RELEASE = { ConditionPathExists: "/var/lib/croft/current", StartLimitIntervalSec: 0 } as const;

/** Those of one that also uses the data volume. It stops before an unmount. */
export const NEEDS_DATA = {
  ...NEEDS_RELEASE,
  RequiresMountsFor: MOUNT_POINTS.data,
  ConditionPathExists: [NEEDS_RELEASE.ConditionPathExists, DATA_READY],
} as const;

export const mountUnitName = (role: VolumeRole): string => `${MOUNT_POINTS[role].slice(1).replaceAll("/", "-")}.mount`;

/** What the host's scripts need to mount or unmount these volumes. */
export function mountSettings(roles: readonly VolumeRole[]): Record<string, string[]> {
  return { MOUNT_POINTS: roles.map((role) => MOUNT_POINTS[role]), MOUNT_UNITS: roles.map(mountUnitName) };
}

export function mountUnit(role: VolumeRole, device: string): HostFile & { content: string } {
  return unitFile(mountUnitName(role), {
    Unit: { Description: `Croft ${role} volume` },
    Mount: { What: device, Where: MOUNT_POINTS[role], Type: "ext4", Options: "discard,nofail" },
  });
}
