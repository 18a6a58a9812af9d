import { z } from "zod";
import { duration, input, mark, object, secretText, textWhere } from "../core/schema/parts";
import { isHttpUrl } from "../core/schema/patterns";
import { sessionToken } from "../s3/connection-schema";

const url = textWhere(isHttpUrl, "must be an http or https URL", "paste the monitor's URL, with no spaces");

/** A service's `backup`, and `hosts.backup`, which holds the defaults of all. */
export const backupSettings = object({
  /**
   * Whether there are backups, and a volume for them.
   * @default true
   */
  enabled: z.boolean().optional(),
  /**
   * The time between backups. PostgreSQL also archives its WAL, at least once a minute.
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
  heartbeatUrl: mark(input(url), { secret: true }).optional(),
});

export type BackupSettings = z.output<typeof backupSettings>;
