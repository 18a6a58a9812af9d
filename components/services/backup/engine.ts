// What a service tells of its data, and what a program that backs it up must supply.
import type { Input } from "@pulumi/pulumi";
import type { Settings } from "../../hosts/formats";
import type { Slot } from "../../hosts/slot";
import type { Workload } from "../../hosts/workload";
import { FIRST_KEY } from "./key-names";
import type { BackupPlan, BucketValues, RepositoryName } from "./plan";

/** What a service keeps on its data volume. */
export interface ServiceData {
  folder: string;
  /** The unit that uses the folder. */
  unit: string;
  /** Whether the folder's entries are kept apart. A restore then leaves those that the backup lacks as they are. */
  inParts?: boolean;
  engine: "restic" | BackupEngine;
  /** For restic: the container to pause. */
  container?: string;
}

export interface BackupEngine {
  /** That of its Debian package, and of its folder in each repository. */
  name: string;
  /** Bash with the functions that `scripts/common.sh` lists. */
  script: string;
  /** What that reads from backup.env, beside the settings of every engine. */
  settings(backups: HostBackups): Settings;
  /** The order in which the repositories get a backup. */
  order: readonly RepositoryName[];
  /** Its own config, scripts and units, if it has any. */
  workload?(backups: HostBackups, places: BackupPlaces): Partial<Workload>;
  /** For the host's manual: how to get files out by hand. `command` runs the engine on a repository. */
  byHand(command: string): string;
}

export type BackupBucket = { [Key in keyof BucketValues]: Input<string> } & { ca?: Input<string> };

export interface BackupKeys {
  /** The key that backups are written with, its id and the name of its secret. */
  key: Input<string>;
  keyId: string;
  keyName: string;
  /** The names of the service's other keys, and their values with a line for each. */
  earlierNames: Input<string[]>;
  earlierKeys: Input<string>;
}

export interface HostBackups extends BackupKeys {
  slot: Slot;
  /** The service's name. */
  service: string;
  plan: BackupPlan;
  data: ServiceData;
  engine: BackupEngine;
  /** The data volume's size in GB. */
  dataSize: number;
  local: boolean;
  s3?: BackupBucket;
}

export interface BackupPlaces {
  /** The folder of the settings, and the file of the store's CA. */
  config: string;
  ca: string;
  /** The repositories' folder on the backup volume, and prefix in the bucket. */
  local: string;
  prefix: string;
}

export function backupPlaces({ slot, engine, keyId }: HostBackups, server: string): BackupPlaces {
  const config = `${slot.settings}/backup`;
  const folder = keyId === FIRST_KEY ? engine.name : `${engine.name}-${keyId}`;
  const [local, prefix] = [`${slot.backups}/${folder}`, `${server}${slot.bucketFolder}/${folder}`];
  return { config, ca: `${config}/s3-ca.crt`, local, prefix };
}

export const repositoriesOf = (backups: HostBackups): RepositoryName[] =>
  backups.engine.order.filter((name) => backups[name]);
