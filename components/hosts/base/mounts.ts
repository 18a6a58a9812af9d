// Where a server's volumes are mounted.
import { unitFile } from "../formats";
import type { HostFile } from "../workload";

export const MOUNT_POINTS = { data: "/storage/data", backup: "/storage/backup" } as const;
export type VolumeRole = keyof typeof MOUNT_POINTS;

export const mountUnitName = (role: VolumeRole): string => `${MOUNT_POINTS[role].slice(1).replaceAll("/", "-")}.mount`;

/** What the host's scripts need to mount or unmount these volumes. */
export function mountSettings(roles: readonly VolumeRole[] = ["data", "backup"]): Record<string, string[]> {
  return { MOUNT_POINTS: roles.map((role) => MOUNT_POINTS[role]), MOUNT_UNITS: roles.map(mountUnitName) };
}

export function mountUnit(role: VolumeRole, device: string): HostFile & { content: string } {
  return unitFile(mountUnitName(role), {
    Unit: { Description: `Croft ${role} volume` },
    Mount: { What: device, Where: MOUNT_POINTS[role], Type: "ext4", Options: "discard,nofail" },
  });
}
