import { z } from "zod";
import { parseDuration } from "../core/duration";
import { duration, keyRevision, object, secretText, secretUrl, textWhere } from "../core/schema/parts";
import { sessionToken } from "../s3/connection-schema";

/** A service's `backup`, and `hosts.backup`, which holds the defaults of all. */
export const backupSettings = object({
  /**
   * Whether there are backups, and a volume for them.
   * @default true
   */
  enabled: z.boolean().optional(),
  /**
   * The time between backups. PostgreSQL also archives its WAL.
   * @default 6h
   */
  interval: duration.optional(),
  /**
   * The time of day, in UTC, that the intervals count from.
   * @default "02:00"
   */
  at: textWhere(/^([01]\d|2[0-3]):[0-5]\d$/, "must be a time of day", 'write it like "02:30"').optional(),
  /**
   * For PostgreSQL: the time between full backups. The others are incremental.
   * @default 7d
   */
  fullInterval: duration.optional(),
  /**
   * For PostgreSQL: the longest that a commit waits to be archived, which is what the loss of both volumes can cost. A change
   * restarts the server.
   * @default 1m
   */
  archiveTimeout: duration.optional(),
  /**
   * How far back a restore can reach. Older backups are deleted.
   * @default 7d
   */
  retention: duration.optional(),
  /**
   * For a container: how long a backup may pause it. One that needs longer fails.
   * @default 2m
   */
  maxPause: duration.optional(),
  /**
   * The keys with which its hosts reach the backup bucket. They need no rights outside the folders of those servers.
   * @default the bucket's own
   */
  credentials: object({
    /** The access key's id. */
    accessKey: secretText,
    /** The secret access key. */
    secretKey: secretText,
    /** The token that temporary keys come with. Backups fail once it expires, until an `up` brings a new one. */
    sessionToken: sessionToken.optional(),
  }).optional(),
  /** Fetched after each backup, if all repositories are well. `{server}` in it stands for the server's name and, on a shared one, a hyphen and the service's. */
  heartbeatUrl: secretUrl.optional(),
  /**
   * The time between restore drills, in which the host restores each repository's newest backup into scratch space and checks
   * it. False turns them off.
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
  /** Any text. A new one, here or under `hosts`, rotates the backup key. Older backups restore until they expire. It cannot be taken away again. */
  keyRevision: keyRevision.optional(),
});

export type BackupSettings = z.output<typeof backupSettings>;
