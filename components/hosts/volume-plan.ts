// Which volumes a server gets.
import type { VolumeRole } from "./base/mounts";
import { DEFAULT_DATA_SIZE, MAX_VOLUME_SIZE } from "./placement";
import type { HostConfig } from "./schema";
import type { HostsConfig } from "./settings-schema";

export type Storage = "none" | "data" | "both";

export interface VolumeSpec {
  role: VolumeRole;
  /** In GB. */
  size: number;
  /** The name of one that another tool made. Croft attaches it, and never changes or deletes it. */
  existing?: string;
}

type Sized = Pick<HostConfig, "dataSize" | "backupSize" | "backupFullRetentionDays" | "existingVolumes">;

/** `backupVolume` is the group's setting. */
export function sharedStorage(
  server: Sized & { stateless?: boolean },
  { backupVolume, hosts }: { backupVolume: boolean; hosts?: HostsConfig },
): Storage {
  if (server.stateless) return "none";
  const wanted = hosts?.backup?.enabled !== false || server.backupSize !== undefined;
  return (backupVolume && wanted) || server.existingVolumes?.backup ? "both" : "data";
}

/** For a service that is backed up on servers of its own. */
export const hasBackupVolume = (service: Sized, { backupVolume }: { backupVolume: boolean }): boolean =>
  backupVolume || service.existingVolumes?.backup !== undefined;

export function volumesOf(
  { dataSize = DEFAULT_DATA_SIZE, backupSize, backupFullRetentionDays: copies = 2, existingVolumes }: Sized,
  storage: Storage,
  index: number,
): VolumeSpec[] {
  const data = { role: "data", size: dataSize, existing: existingVolumes?.data?.[index] } as const;
  const size = backupSize ?? Math.min(copies * dataSize, MAX_VOLUME_SIZE);
  const backup = { role: "backup", size, existing: existingVolumes?.backup?.[index] } as const;
  return { none: [], data: [data], both: [data, backup] }[storage];
}
