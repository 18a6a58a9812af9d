// A service's backup settings, and the text of the tools' configs.
import type { Input } from "@pulumi/pulumi";
import { seconds } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { compact } from "../../core/values";
import type { BackupSettings } from "../../hosts/backup-schema";

export type RepositoryName = "local" | "s3";

/** Times are in seconds. */
export interface BackupPlan {
  enabled: boolean;
  interval: number;
  /** Since midnight, UTC. */
  offset: number;
  fullInterval: number;
  retention: number;
  maxPause: number;
  heartbeatUrl?: Input<string>;
  credentials?: BackupSettings["credentials"];
}

/** A service's own settings win over those of its group. */
export function planBackups(
  service: { backup?: BackupSettings; backupFullRetentionDays?: number },
  group: BackupSettings = {},
): BackupPlan {
  const days = service.backupFullRetentionDays;
  const given = { ...compact(group), ...(days && { retention: `${days}d` }), ...compact(service.backup ?? {}) };
  const { enabled = true, interval = "6h", fullInterval = "7d", retention = "7d", maxPause = "2m" } = given;
  const [hours = 0, minutes = 0] = (given.at ?? "02:00").split(":").map(Number);
  return {
    enabled,
    interval: seconds(interval),
    offset: 3600 * hours + 60 * minutes,
    fullInterval: seconds(fullInterval),
    retention: seconds(retention),
    maxPause: seconds(maxPause),
    heartbeatUrl: given.heartbeatUrl,
    credentials: given.credentials,
  };
}

/** A bucket, with every value as text, as any of them may be a masked secret. */
export type BucketValues = Record<
  "url" | "host" | "port" | "region" | "accessStyle" | "tls" | "bucket" | "accessKey" | "secretKey",
  string
> & { sessionToken?: string };

export function bucketUrl({ url, bucket, accessStyle }: BucketValues): string {
  return accessStyle === "virtualHosted" ? `${url.replace("://", () => `://${bucket}.`)}/` : `${url}/${bucket}/`;
}

export interface PgbackrestValues {
  key: string;
  s3?: BucketValues;
  paths: Record<"data" | "local" | "prefix" | "ca" | "spool" | "sockets", string>;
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
  const { paths, queue } = values;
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
    main: { "pg1-path": paths.data, "pg1-socket-path": paths.sockets },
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
