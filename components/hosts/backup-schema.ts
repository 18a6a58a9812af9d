import { z } from "zod";
import { parseDuration } from "../core/duration";
import { duration, keyRevision, object, secretText, secretUrl, textWhere } from "../core/schema/parts";
import { sessionToken } from "../s3/connection-schema";

/** A service's `backup`, and `hosts.backup`, which holds the defaults of all. */
export const backupSettings = object({
  /**
   * Whether the service is backed up. With false, it also gets no backup volume.
   * @default true
   */
  enabled: z.boolean().optional(),
  /**
   * The time between backups. PostgreSQL also archives its write-ahead log (WAL) continuously.
   * @default 6h
   * @example interval: "12h"
   */
  interval: duration.optional(),
  /**
   * The time of day, in UTC, from which the backup intervals are counted.
   * @default "02:00"
   */
  at: textWhere(/^([01]\d|2[0-3]):[0-5]\d$/, "must be a time of day", 'write it like "02:30"').optional(),
  /**
   * For PostgreSQL: the time between full backups. The backups in between are incremental.
   * @default 7d
   */
  fullInterval: duration.optional(),
  /**
   * For PostgreSQL: the maximum time before a commit is archived, and so the most data that you lose if both volumes
   * are lost. Changing it restarts PostgreSQL.
   * @default 1m
   */
  archiveTimeout: duration.optional(),
  /**
   * How far back a restore can reach. Older backups are deleted.
   * @default 7d
   * @example retention: "30d"
   */
  retention: duration.optional(),
  /**
   * For a docker service: the maximum time that a backup may pause the container. A backup that needs longer fails.
   * @default 2m
   */
  maxPause: duration.optional(),
  /**
   * The S3 keys that the service's hosts use for the backup bucket. They need access only to those servers' folders in
   * the bucket.
   * @default the bucket's credentials
   */
  credentials: object({
    /** The access key's id. */
    accessKey: secretText,
    /** The secret access key. */
    secretKey: secretText,
    /** The session token of temporary keys. When it expires, backups fail until `pulumi up` delivers a new token. */
    sessionToken: sessionToken.optional(),
  }).optional(),
  /**
   * A URL that is requested after each backup that succeeds in every repository. `{server}` in it is replaced by the
   * server's name, followed on a shared server by a hyphen and the service's name.
   * @example heartbeatUrl: "https://heartbeat.example.org/backup/{server}"
   */
  heartbeatUrl: secretUrl.optional(),
  /**
   * The time between restore drills. In a drill, the host restores each repository's newest backup into a temporary
   * folder and checks it. Set it to false to turn drills off.
   * @default 7d
   */
  drillInterval: z
    .union(
      [
        textWhere(
          (given) => parseDuration(given) !== undefined,
          "must be a duration, or false",
          "write it like 7d, or set it to false for no drills",
        ),
        z.literal(false),
      ],
      { error: "write a duration such as 7d, or false for no drills" },
    )
    .optional(),
  /**
   * Any text. Changing it, here or in `hosts.backup`, rotates the backup encryption key. Older backups can still be
   * restored until they expire. Once set, this key cannot be removed.
   */
  keyRevision: keyRevision.optional(),
});

export type BackupSettings = z.output<typeof backupSettings>;
