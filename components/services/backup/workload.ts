// What backups put on a host.
import type { Input } from "@pulumi/pulumi";
import { envFile, mountUnitName, script, unitText } from "../../hosts/formats";
import { combine, DATA_READY, HOOKS, type HostFile, MOUNT_POINTS, template, type Workload } from "../../hosts/workload";
import { type BackupPlan, bucketUrl, type BucketValues, pgbackrestConfig, type RepositoryName } from "./plan";

export const BACKUP_COMMAND = "/usr/local/sbin/croft-backup";
/** Has the files of a first release whose restore failed, so that the command works on that host too. */
export const RESCUE = "/var/lib/croft/rescue";
const BACKUP_UNIT = "croft-backup.service";
const BACKUP_TIMER = "croft-backup.timer";
const CONFIG = "/etc/croft/backup";
export const BACKUP_SETTINGS = `${CONFIG}/backup.env`;
export const BACKUP_SECRETS = `${CONFIG}/secrets.env`;
const LIBRARY = "/usr/local/lib/croft/backup";
const CA = `${CONFIG}/s3-ca.crt`;
const FETCH_WAL = `${LIBRARY}/fetch-wal.sh`;
const SPOOL = "/var/spool/pgbackrest";
/** The longest time, in seconds, between two looks at whether a backup is due. */
const TICK = 300;

/** What a service keeps on its data volume. */
export type ServiceData = {
  folder: string;
  /** The unit that uses the folder. */
  unit: string;
  /** Whether the folder's entries are kept apart. A restore then leaves those that the backup lacks as they are. */
  inParts?: boolean;
} & ({ engine: "restic"; container: string } | { engine: "pgbackrest"; sockets: string });

export type BackupBucket = { [Key in keyof BucketValues]: Input<string> } & { ca?: Input<string> };

export interface HostBackups {
  plan: BackupPlan;
  data: ServiceData;
  /** The data volume's size in GB. */
  dataSize: number;
  key: Input<string>;
  local: boolean;
  s3?: BackupBucket;
}

/**
 * In the order in which they get a backup. A container stays paused until all have it, so the one that may hang comes
 * last. PostgreSQL's are taken one after the other, and a restore uses the newest, which is to be the faster to fetch.
 */
export function repositoriesOf({ local, s3, data }: HostBackups): RepositoryName[] {
  const names: RepositoryName[] = [...(local ? ["local" as const] : []), ...(s3 ? ["s3" as const] : [])];
  return data.engine === "restic" ? names : names.reverse();
}

export function placesOf({ engine }: ServiceData, server: string): { local: string; prefix: string } {
  return { local: `${MOUNT_POINTS.backup}/${engine}`, prefix: `${server}/${engine}` };
}

function units({ interval }: BackupPlan): HostFile[] {
  const mounts = [mountUnitName("data"), mountUnitName("backup")].join(" ");
  const tick = Math.min(Math.ceil(interval / 4), TICK);
  const service = unitText({
    // To require the mounts would bring them back between an unmount and a detach.
    Unit: { Description: "Croft backup", PartOf: mounts, After: mounts, ConditionPathExists: DATA_READY },
    Service: { Type: "oneshot", ExecStart: `${BACKUP_COMMAND} scheduled`, SyslogIdentifier: "backup" },
  });
  const timer = unitText({
    Unit: { Description: "Croft backup schedule" },
    Timer: {
      OnActiveSec: tick,
      OnCalendar: tick < 60 ? `*:*:0/${tick}` : `*:0/${Math.floor(tick / 60)}`,
      AccuracySec: 1,
    },
    Install: { WantedBy: "timers.target" },
  });
  return [
    { path: `/etc/systemd/system/${BACKUP_UNIT}`, content: service },
    { path: `/etc/systemd/system/${BACKUP_TIMER}`, content: timer, restarts: BACKUP_TIMER },
  ];
}

function settings(backups: HostBackups, server: string): string {
  const { plan, data } = backups;
  const { local, prefix } = placesOf(data, server);
  return envFile({
    ENGINE: data.engine,
    SERVER: server,
    DATA: data.folder,
    UNIT: data.unit,
    IN_PARTS: data.inParts ? "yes" : "",
    ...(data.engine === "restic" ? { CONTAINER: data.container } : { SPOOL, FETCH_WAL }),
    READY: DATA_READY,
    RESCUE,
    CHECK: HOOKS.check,
    REPOSITORIES: repositoriesOf(backups),
    BACKUP_UNIT,
    BACKUP_VOLUME: MOUNT_POINTS.backup,
    BACKUP_MOUNT: mountUnitName("backup"),
    LOCAL_PATH: local,
    S3_PREFIX: prefix,
    S3_CA: CA,
    INTERVAL: plan.interval,
    OFFSET: plan.offset,
    FULL_INTERVAL: plan.fullInterval,
    RETENTION: plan.retention,
    MAX_PAUSE: plan.maxPause,
  });
}

function secrets({ key, s3, plan: { heartbeatUrl } }: HostBackups, server: string): HostFile {
  const content = template({ key, s3, heartbeatUrl }, ({ key, s3, heartbeatUrl = "" }) =>
    envFile({
      KEY: key,
      HEARTBEAT_URL: heartbeatUrl.replaceAll("{server}", server),
      ...(s3 && {
        S3_URL: s3.url,
        S3_BUCKET: s3.bucket,
        S3_BUCKET_URL: bucketUrl(s3),
        S3_REGION: s3.region,
        S3_LOOKUP: s3.accessStyle === "virtualHosted" ? "dns" : "path",
        S3_TLS: s3.tls,
        S3_ACCESS_KEY: s3.accessKey,
        S3_SECRET_KEY: s3.secretKey,
        ...(s3.sessionToken && { S3_SESSION_TOKEN: s3.sessionToken }),
      }),
    }),
  );
  return { path: BACKUP_SECRETS, content, secret: true };
}

function pgbackrestFiles(backups: HostBackups, server: string, sockets: string): HostFile[] {
  const { key, s3, data, dataSize } = backups;
  const paths = { ...placesOf(data, server), data: data.folder, ca: CA, spool: SPOOL, sockets };
  const config = (path: string, names: RepositoryName[]): HostFile => ({
    path,
    content: template({ key, s3 }, (known) => pgbackrestConfig(names, { ...known, paths, queue: dataSize >> 2 })),
    secret: true,
  });
  const names = repositoriesOf(backups).sort();
  return [
    { ...config("/etc/pgbackrest/pgbackrest.conf", names), group: "postgres" },
    ...names.map((name) => config(`${CONFIG}/pgbackrest-${name}.conf`, [name])),
    { path: FETCH_WAL, content: script(__dirname, "fetch-wal.sh") },
  ];
}

export function backupWorkload(backups: HostBackups, server: string): Workload {
  const { data, plan, s3 } = backups;
  const part = (name: string, source: string = name): HostFile => ({
    path: `${LIBRARY}/${name}.sh`,
    content: script(__dirname, `${source}.sh`),
  });
  const hook = script(__dirname, "hook.sh");
  return combine({
    packages: [data.engine, "jq", "curl", "ca-certificates"],
    units: [BACKUP_TIMER],
    files: [
      ...units(plan),
      { path: BACKUP_COMMAND, content: script(__dirname, "croft-backup.sh"), executable: true },
      ...[part("common"), part("take"), part("choose"), part("restore"), part("engine", data.engine)],
      { path: HOOKS.restore, content: hook },
      // PostgreSQL has a finish hook of its own, which ends with what this one does.
      ...(data.engine === "restic" ? [{ path: HOOKS.finish, content: hook }] : []),
      { path: BACKUP_SETTINGS, content: settings(backups, server) },
      secrets(backups, server),
      ...(s3?.ca === undefined ? [] : [{ path: CA, content: template({ pem: s3.ca }, ({ pem }) => pem) }]),
      ...(data.engine === "pgbackrest" ? pgbackrestFiles(backups, server, data.sockets) : []),
    ],
  });
}
