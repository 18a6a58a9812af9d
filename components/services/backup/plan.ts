// A service's backup settings.
import type { Input } from "@pulumi/pulumi";
import { seconds } from "../../core/duration";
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
  archiveTimeout: number;
  maxPause: number;
  /** Zero where there are no drills. */
  drillInterval: number;
  keyRevision?: string;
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
  const { drillInterval = "7d", archiveTimeout = "1m" } = given;
  // A change to either rotates the key, so that one under `hosts` reaches every service.
  const revisions = [group.keyRevision, service.backup?.keyRevision].filter((it) => it !== undefined);
  const [hours = 0, minutes = 0] = (given.at ?? "02:00").split(":").map(Number);
  return {
    enabled,
    interval: seconds(interval),
    offset: 3600 * hours + 60 * minutes,
    fullInterval: seconds(fullInterval),
    retention: seconds(retention),
    archiveTimeout: seconds(archiveTimeout),
    maxPause: seconds(maxPause),
    drillInterval: drillInterval === false ? 0 : seconds(drillInterval),
    keyRevision: revisions.join("\n") || undefined,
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
