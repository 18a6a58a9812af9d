// The keys that all services on hosts share.
import { z } from "zod";
import type { Problem } from "../core/errors";
import { isPrivateRange, isRange } from "../core/ranges";
import { amountOf, exclusive, input, mark, name, object, text, textWhere } from "../core/schema/parts";
import { CONTAINER_VARIABLE } from "../core/schema/patterns";
import { backupSettings } from "./backup-schema";
import { extras } from "./base/extras-schema";
import { type Location, MAX_INSTANCES, MAX_VOLUME_SIZE, PORT_OFFSETS, ZONES } from "./placement";

export const location = z.enum(Object.keys(ZONES) as [Location, ...Location[]]);

// Hetzner adds and withdraws types too often for a list.
export const instanceType = textWhere(/^[a-z]+\d+$/, "must be a Hetzner server type", "use one such as cx23 or cax11");

const LONGEST_ARGUMENT = 128 * 1024;

/** Text that a process can be given. */
export const processText = z
  .string()
  .refine((value) => !value.includes("\0"), {
    error: "cannot hold a NUL character",
    params: { fix: "encode the value, for example as base64" },
  })
  .refine((value) => Buffer.byteLength(value) < LONGEST_ARGUMENT, {
    error: "is too long: Linux starts no process with a variable or argument of 128 KiB or more",
    params: { fix: "put it in a file, in the image or in a bucket" },
  });

export const variableName = textWhere(
  CONTAINER_VARIABLE,
  "must be letters, digits, underscores, dots and hyphens, and start with a letter or underscore",
  "use a name such as LOG_LEVEL",
);
export const environmentVars = z.record(variableName, input(processText));

const volumeSize = mark(amountOf("GB", 10, MAX_VOLUME_SIZE), { gigabytes: true });

export const addressRange = textWhere(
  isRange,
  "must be an IP address, or a range in CIDR form that starts at its first address",
  "write it like 192.0.2.7, 192.0.2.0/24 or 2001:db8::/32",
);

/** The keys that describe a machine. A shared server has them in the place of its services. */
export const machineShape = {
  /**
   * The Hetzner location. Volumes cannot move between locations, so choose it before the service has data.
   * @default the hcloud provider's defaultLocation, otherwise the server's current location, otherwise fsn1
   * @example hetznerLocation: "hel1"
   */
  hetznerLocation: location.optional(),
  /**
   * The Hetzner server type.
   * @default the hcloud provider's defaultInstanceType, otherwise the server's current type, otherwise cx23
   * @example hetznerInstanceType: "cx33"
   */
  hetznerInstanceType: instanceType.optional(),
  /**
   * The size of the data volume in GB. It can be increased, but not decreased.
   * @default 16
   * @example dataSize: 40
   */
  dataSize: volumeSize.optional(),
  /**
   * The size of the backup volume in GB. It can be increased, but not decreased.
   * @default twice dataSize
   */
  backupSize: volumeSize.optional(),
  /** The names of existing ext4 volumes to use, one for each instance. Croft never resizes or deletes them. */
  existingVolumes: object({
    /** The volumes to use instead of new data volumes. */
    data: z.array(text).optional(),
    /** The volumes to use instead of new backup volumes. */
    backup: z.array(text).optional(),
  }).optional(),
  /** Additional packages, files and systemd units, on top of `hosts.extras`. */
  extras: extras.optional(),
  /**
   * Increase this number to rebuild the servers. Their volumes and IP addresses are kept.
   * @default 1
   */
  generation: z.number().int().min(1).optional(),
  /**
   * The first instance's address in the private network. Further instances get the addresses that follow.
   * @default derived from the name
   */
  privateIp: textWhere(
    (given) => !given.includes("/") && isPrivateRange(given),
    "must be a private IPv4 address",
    "use an address such as 10.0.1.1",
  ).optional(),
  /** Accepted for compatibility with Solidblocks, and must be false. Every server already keeps its IP address. */
  useFloatingIp: z
    .boolean()
    .refine((wanted) => !wanted, {
      error: "floating IPs are not supported: each server has a primary IP that outlives it",
      params: { fix: "remove this key" },
    })
    .optional(),
  /**
   * Whether Pulumi and Hetzner refuse to delete the volumes and public addresses. To delete them, first set this to
   * false and run `pulumi up`.
   * @default the platform's protect, or true; false if stateless
   */
  protect: z.boolean().optional(),
};

/** The keys of every service that runs on hosts, in a config and in a program. */
export const serviceShape = {
  /** The service's name. Its dedicated servers are named `<cloud>-<environment>-<name>-<index>`. */
  name,
  /**
   * The name under which the service was first deployed. Its servers, volumes and backups keep that name, so never
   * remove this key.
   * @default none: a new name means a new service
   */
  renamedFrom: name.optional(),
  /**
   * The shared server that the service runs on, from `servers`. Set the machine's keys, such as its type and volume
   * sizes, on that server.
   * @default none: the service gets dedicated servers
   */
  server: name.optional(),
  /**
   * The shared server that currently has the service's data, or the service's own name if it is on a dedicated server.
   * This allows `pulumi up` to stop the service and copy the data to its new server.
   * @default a service with data cannot move
   */
  movedFrom: name.optional(),
  /**
   * On a shared server: a number that is added to each of the service's non-public ports. Set it only if a preview
   * reports a port conflict.
   * @default derived from the name
   */
  portOffset: z.number().int().min(PORT_OFFSETS.first).max(PORT_OFFSETS.last).optional(),
  /**
   * The number of dedicated servers that run the service. Each has its own volumes and IP addresses.
   * @default 1
   * @example instances: 2
   */
  instances: z.number().int().min(1).max(MAX_INSTANCES).default(1),
  ...machineShape,
  /**
   * When backups are taken, and how long they are kept.
   * @example backup: { interval: "12h", retention: "30d" }
   */
  backup: backupSettings.optional(),
  /**
   * Sets `backup.retention` in days, for compatibility with Solidblocks. Without `backupSize`, a dedicated server's
   * backup volume is then this many times `dataSize`.
   */
  backupFullRetentionDays: amountOf("days", 1).optional(),
};

/** What only an entry of a config has. */
export const entryShape = {
  /**
   * Set it to false to leave the entry out of an environment. This has the same effect as removing the entry.
   * @default true
   */
  enabled: z.boolean().optional(),
};

/** The keys of every entry of `services` that runs on hosts. */
export const hostShape = { ...serviceShape, ...entryShape };

/** Where `flag` says that the service keeps no data, the keys about its data are refused. */
export function checkNoData<Flag extends string>(config: Record<Flag, boolean>, flag: Flag): Problem[] {
  return config[flag] ? ["existingVolumes", "backup"].flatMap((key) => exclusive(config, [flag, key])) : [];
}

export type HostConfig = z.output<z.ZodObject<typeof serviceShape>>;
