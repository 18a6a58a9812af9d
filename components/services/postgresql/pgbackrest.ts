// The backup engine for PostgreSQL, and the text of its configs.
import { CroftError } from "../../core/errors";
import { script, scripts } from "../../hosts/formats";
import { scriptFiles, type Slot } from "../../hosts/slot";
import { combine, type HostFile, template } from "../../hosts/workload";
import { type BackupEngine, type BackupPlaces, type HostBackups, repositoriesOf } from "../backup/engine";
import type { BucketValues, RepositoryName } from "../backup/plan";
import { DEFAULT_PORT, postgresqlPlaces } from "./places";
import { walStream } from "./wal-stream";

export interface PgbackrestValues {
  key: string;
  s3?: BucketValues;
  paths: Record<"data" | "local" | "prefix" | "ca" | "spool" | "sockets", string>;
  port?: number;
  /** In GB: how much WAL may wait for a failing repository before it is dropped, so that the database stays up. */
  queue: number;
}

function repositoryOptions(name: RepositoryName, { key, s3, paths }: PgbackrestValues): Record<string, string> {
  const store = name === "s3" &&
    s3 && {
      type: "s3",
      path: `/${paths.prefix}`,
      "s3-bucket": s3.bucket,
      "s3-endpoint": s3.host.includes(":") ? `[${s3.host}]` : s3.host,
      "storage-port": s3.port,
      "s3-region": s3.region,
      "s3-uri-style": s3.accessStyle === "virtualHosted" ? "host" : "path",
      "s3-key": s3.accessKey,
      "s3-key-secret": s3.secretKey,
      ...(s3.sessionToken && { "s3-token": s3.sessionToken }),
      ...(s3.tls === "ca" && { "storage-ca-file": paths.ca }),
      ...(s3.tls === "unverified" && { "storage-verify-tls": "n" }),
    };
  return {
    ...(store || { path: paths.local }),
    "cipher-type": "aes-256-cbc",
    "cipher-pass": key,
    bundle: "y",
    block: "y",
    // croft-backup works out how many to keep. This is pgBackRest's way to say that it must expire none by itself.
    "retention-full": "9999999",
  };
}

export function pgbackrestConfig(repositories: readonly RepositoryName[], values: PgbackrestValues): string {
  const { paths, queue, port = DEFAULT_PORT } = values;
  const stores = repositories.flatMap((name, index) =>
    Object.entries(repositoryOptions(name, values)).map(([option, value]) => [`repo${index + 1}-${option}`, value]),
  );
  const sections = {
    global: {
      ...(Object.fromEntries(stores) as Record<string, string>),
      "compress-type": "zst",
      "start-fast": "y",
      "process-max": 2,
      "log-level-file": "off",
      // The server has a /tmp of its own.
      "lock-path": `${paths.sockets}/pgbackrest`,
      "spool-path": paths.spool,
    },
    // After a failure, PostgreSQL waits a minute before it archives again.
    "global:backup": { "archive-timeout": 180 },
    // Only in this mode does one repository keep getting WAL while the other fails.
    "global:archive-push": { "archive-async": "y", "archive-push-queue-max": `${queue}GiB` },
    main: {
      "pg1-path": paths.data,
      "pg1-socket-path": paths.sockets,
      ...(port !== DEFAULT_PORT && { "pg1-port": port }),
    },
  };
  const lines = (options: object): string[] =>
    Object.entries(options).map(([key, value]) => {
      // The format has no quotes, so a second line would be read as another option.
      if (!/[\r\n]/.test(String(value).trimEnd())) return `${key}=${value}\n`;
      throw new CroftError(`pgBackRest's ${key} must be one line.\n    fix: check the keys of the backups' bucket`);
    });
  return Object.entries(sections)
    .map(([name, options]) => `[${name}]\n${lines(options).join("")}`)
    .join("\n");
}

/** One config has every repository, for the server's archiver. The others have one each. */
function configFiles(backups: HostBackups, places: BackupPlaces): HostFile[] {
  const { slot, key, s3, data, dataSize } = backups;
  const { spool, sockets, port, pgbackrest } = postgresqlPlaces(slot);
  const fixed = { paths: { ...places, data: data.folder, spool, sockets }, port, queue: dataSize >> 2 };
  const config = (path: string, names: RepositoryName[]): HostFile => ({
    path,
    content: template({ key, s3 }, (known) => pgbackrestConfig(names, { ...known, ...fixed })),
    secret: true,
  });
  const names = repositoriesOf(backups).sort();
  return [
    { ...config(pgbackrest, names), group: "postgres" },
    ...names.map((name) => config(`${places.config}/pgbackrest-${name}.conf`, [name])),
  ];
}

export function pgbackrest(slot: Slot): BackupEngine {
  const folder = `${slot.scripts}/backup`;
  const parts = scriptFiles(
    { ...slot, scripts: folder },
    scripts(__dirname, "fetch-wal.sh", "replay.sh", "wal-report.sh"),
  );
  const places = postgresqlPlaces(slot);
  return {
    name: "pgbackrest",
    script: script(__dirname, "pgbackrest.sh"),
    settings: ({ local }) => ({ FETCH_WAL: `${folder}/fetch-wal.sh`, STREAM: local ? places.stream : "" }),
    // They get their backups one after the other. A restore uses the newest, which is to be the faster to fetch.
    order: ["s3", "local"],
    workload: (backups, at) =>
      combine({ files: [...configFiles(backups, at), ...parts] }, backups.local ? walStream(backups, at) : {}),
    byHand: (command) => `    ${command} info
    ${command} restore --pg1-path /var/tmp/restored

On any other machine, pgBackRest needs only ${places.pgbackrest}. The stanza is "main". The backups
hold no postgresql.conf or pg_hba.conf: those are in ${places.config}/.

With a backup volume, ${places.stream}/ has the WAL that is not archived yet. To replay it by hand, have
restore_command fall back to those files, and take one that ends in .partial for the whole segment.`,
  };
}
