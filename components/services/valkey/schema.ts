import { z } from "zod";
import type { Problem } from "../../core/errors";
import { checked, object, textWhere } from "../../core/schema/parts";
import { sizeFrom } from "../../core/schema/size";
import { checkNoData, entryShape } from "../../hosts/schema";
import { storeComponentShape, storeShape } from "../store-schema";

/** The settings that Croft's own setup rests on, or that have a key of their own. */
const FIXED_SETTINGS =
  /^(include|loadmodule|rename-command|bind.*|port|tls-.*|unixsocket.*|user|aclfile|requirepass|protected-mode|enable-.*|daemonize|supervised|pidfile|logfile|dir|dbfilename|appendonly|append(dir|file)name|aof-(load-truncated|use-rdb-preamble)|(replica|slave)of|cluster-.*|maxmemory)$/;

const settingName = textWhere(
  /^[a-z][a-z0-9-]*$/,
  "must be the name of a setting in valkey.conf",
  "write it like notify-keyspace-events",
).refine((name) => !FIXED_SETTINGS.test(name), {
  error: "is a setting that Croft manages",
  params: { fix: "remove it; the keys maxMemory and cache set the limit and the persistence" },
});

const valkeyShape = {
  ...storeShape,
  /**
   * Whether Valkey is only a cache. A cache evicts the least recently used keys when it is full, is empty after a
   * restart, and has no volume and no backups.
   * @default false
   */
  cache: z.boolean().default(false),
  /**
   * The memory limit for Valkey's data. At the limit, Valkey refuses writes, unless it is a cache.
   * @default half the memory of a dedicated server, or an eighth of a shared server's
   * @example maxMemory: "512Mi"
   */
  maxMemory: sizeFrom("8Mi").optional(),
  /**
   * Additional settings for valkey.conf. Changing them restarts Valkey.
   * @example settings: { "notify-keyspace-events": "Ex" }
   */
  settings: z.record(settingName, z.union([z.string(), z.number(), z.boolean()])).default({}),
};

export type ValkeyConfig = z.output<z.ZodObject<typeof valkeyShape>>;

const checkCache = (config: Omit<ValkeyConfig, "name">): Problem[] => checkNoData(config, "cache");

/** An entry of `services`. */
export const valkeyEntrySchema = checked(
  object({
    /** Valkey, a Redis-compatible store for queues and caches. */
    type: z.literal("valkey"),
    ...valkeyShape,
    ...entryShape,
  }),
  checkCache,
);

export const valkeyServiceSchema = checked(object({ ...valkeyShape, ...storeComponentShape }), checkCache);
