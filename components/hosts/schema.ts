// The keys that all services on hosts share.
import { z } from "zod";
import type { Problem } from "../core/errors";
import { isPrivateRange, isRange } from "../core/ranges";
import { domainName, hostOrAddress } from "../core/schema/domain-name";
import {
  amountOf,
  checked,
  duration,
  exclusive,
  input,
  keyRevision,
  mark,
  name,
  object,
  port,
  text,
  textWhere,
} from "../core/schema/parts";
import { CONTAINER_VARIABLE } from "../core/schema/patterns";
import { backupSettings } from "./backup-schema";
import { acme } from "./base/acme-schema";
import { extras } from "./base/extras-schema";
import { CLOUDFLARE } from "./base/visitors";
import { alerts, metrics } from "./base/watch/schema";
import { type Location, MAX_INSTANCES, MAX_VOLUME_SIZE, PORT_OFFSETS, ZONES } from "./placement";
import { hostKey, privateKey, publicKey } from "./ssh/key-schema";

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

const trustedProxy = textWhere(
  (given) => given === CLOUDFLARE || (isRange(given) && !given.endsWith("/0")),
  `must be "${CLOUDFLARE}", an IP address, or a range in CIDR form that is not the whole internet`,
  "name the proxy itself, like 10.0.0.2 or 192.0.2.0/24",
);

const jumpHost = object({
  /** Its name or address. */
  host: input(hostOrAddress),
  /**
   * Its SSH port.
   * @default 22
   */
  port: port.default(22),
  /** The user to log in as. It needs no shell, only the right to forward TCP connections. */
  user: textWhere(/^\w[\w.@-]*$/, "must be a user's name", "use one such as deploy"),
  /** Its public host key, as in `/etc/ssh/ssh_host_ed25519_key.pub` there. No other is accepted. */
  hostKey: input(hostKey),
  /** That user's private key, with no passphrase. */
  privateKey,
});

/** The keys that a platform sets once for all its hosts. */
export const groupShape = {
  /**
   * The domain under which each server with an endpoint gets a name and a certificate.
   * @default none: endpoints answer plain HTTP at the server's address
   */
  rootDomain: domainName.optional(),
  /**
   * The zone at Hetzner DNS that holds `rootDomain`. It must exist.
   * @default the same as `rootDomain`
   */
  dnsZone: domainName.optional(),
  /** How Croft reaches and sets up hosts. */
  hosts: object({
    /**
     * Write each host's files to a folder of its name in this one, secrets masked, instead of connecting by SSH.
     * @default none, which an empty text also means
     */
    renderTo: mark(z.string(), { path: true })
      .transform((folder) => folder || undefined)
      .optional(),
    /** Any text. A new one rotates the stack's SSH key, and the old key is refused once that `up` has passed. */
    keyRevision: keyRevision.optional(),
    /** People's public SSH keys. Each may log in as root on every host. */
    authorizedKeys: z.array(input(publicKey)).optional(),
    /** The names of SSH keys in the Hetzner project. Each may log in as root on every host. */
    hetznerSshKeys: z.array(text).optional(),
    /**
     * The only ranges from which SSH is admitted. Croft connects over IPv4, so whatever runs `up`, or the jump host, must be in one.
     * @default anywhere
     */
    sshAllowFrom: checked(z.array(addressRange).min(1).max(100), (ranges) =>
      ranges.some((range) => !range.includes(":"))
        ? []
        : [{ path: [], message: "has no IPv4 range, so Croft could not connect", fix: "add the one that runs up" }],
    ).optional(),
    /**
     * An SSH server through which `up` and the commands reach every host. Put its address in `sshAllowFrom`.
     * @default none: hosts are reached directly
     */
    jumpHost: jumpHost.optional(),
    /**
     * Whether hosts install Debian's security updates by themselves, daily. They never reboot by themselves.
     * @default true
     */
    securityUpdates: z.boolean().optional(),
    /** Your own packages, files and units, for every host. */
    extras: extras.optional(),
    /**
     * The name of a private network that another tool made. Each service then needs a `privateIp` in one of its subnets.
     * @default a network of the stack's own
     */
    network: text.optional(),
    /**
     * How long to wait for a host to answer on SSH.
     * @default 5m
     */
    connectTimeout: duration.optional(),
    /**
     * How long a worker, or a unit from `extras`, must keep running before its release counts as healthy.
     * @default 10s
     */
    minHealthyTime: duration.optional(),
    /**
     * Where the servers report their problems.
     * @default nowhere
     */
    alerts: alerts.optional(),
    /**
     * Runs Debian's node exporter on each server's private address, with Croft's checks among its metrics.
     * @default off
     */
    metrics: metrics.optional(),
    /** The defaults of every service's `backup`. */
    backup: backupSettings.optional(),
    /**
     * The proxies in front of the sites, as addresses, ranges or the word `cloudflare`. Only these are believed where they name a
     * visitor in `X-Forwarded-For`.
     * @default none
     */
    trustedProxies: mark(z.array(trustedProxy), { replace: true }).optional(),
    /** Where certificates come from. */
    acme: acme.optional(),
  }).optional(),
};

/** The keys that describe a machine. A shared server has them in the place of its services. */
export const machineShape = {
  /**
   * The Hetzner location. Volumes cannot move, so choose it before there is data.
   * @default the cloud provider's defaultLocation, or else where the server is now, or fsn1
   */
  hetznerLocation: location.optional(),
  /**
   * The Hetzner server type.
   * @default the cloud provider's defaultInstanceType, or else the type that the server has now, or cx23
   */
  hetznerInstanceType: instanceType.optional(),
  /**
   * The size of the data volume in GB. It can grow, and never shrink.
   * @default 16
   */
  dataSize: volumeSize.optional(),
  /**
   * The size of the backup volume in GB. It can grow, and never shrink.
   * @default twice dataSize
   */
  backupSize: volumeSize.optional(),
  /** The names of ext4 volumes that another tool made, one for each instance. Croft never resizes or deletes them. */
  existingVolumes: object({
    /** In the place of the data volumes. */
    data: z.array(text).optional(),
    /** In the place of the backup volumes. */
    backup: z.array(text).optional(),
  }).optional(),
  /** Your own packages, files and units, beside those of `hosts.extras`. */
  extras: extras.optional(),
  /**
   * Raise this to rebuild the servers. Volumes and addresses stay.
   * @default 1
   */
  generation: z.number().int().min(1).optional(),
  /**
   * The first instance's address in the private network. The others follow it.
   * @default derived from the name
   */
  privateIp: textWhere(
    (given) => !given.includes("/") && isPrivateRange(given),
    "must be a private IPv4 address",
    "use an address such as 10.0.1.1",
  ).optional(),
  /** Solidblocks' way to a lasting address. Only false is accepted, as every server here keeps its address. */
  useFloatingIp: z
    .boolean()
    .refine((wanted) => !wanted, {
      error: "floating IPs are not supported: each server has a primary IP that outlives it",
      params: { fix: "remove this key" },
    })
    .optional(),
  /**
   * Whether Pulumi and Hetzner refuse to delete the volumes and public addresses. To delete them, set it to false and run `up` first.
   * @default the platform's protect, or true; false if stateless
   */
  protect: z.boolean().optional(),
};

/** The keys of every service that runs on hosts, in a config and in a program. */
export const serviceShape = {
  /** The service's name. Servers of its own are called `<cloud>-<environment>-<name>-<index>`. */
  name,
  /**
   * The name that it was first deployed under. Its servers, volumes and backups keep that name, so this key stays for good.
   * @default none: a service of another name is another service
   */
  renamedFrom: name.optional(),
  /**
   * The entry of `servers` that it runs on, beside other services. That entry then has the keys that describe the machine.
   * @default none: it has servers of its own
   */
  server: name.optional(),
  /**
   * The server that has its data now, or the service's own name if it has one to itself. This lets `pulumi up` stop the
   * service and copy the data to its new place.
   * @default a service with data cannot move
   */
  movedFrom: name.optional(),
  /**
   * On a shared server: what is added to each of its ports that is not public. Set it only if a preview asks for that.
   * @default derived from the name
   */
  portOffset: z.number().int().min(PORT_OFFSETS.first).max(PORT_OFFSETS.last).optional(),
  /**
   * How many servers of its own run the service. Each has its own volumes and addresses.
   * @default 1
   */
  instances: z.number().int().min(1).max(MAX_INSTANCES).default(1),
  ...machineShape,
  /** When backups are taken, and how long they are kept. */
  backup: backupSettings.optional(),
  /** Solidblocks' way to set `backup.retention`. Without `backupSize`, a backup volume of its own has this many times `dataSize`. */
  backupFullRetentionDays: amountOf("days", 1).optional(),
};

/** What only an entry of a config has. */
export const entryShape = {
  /**
   * Set it to false to leave the entry out of an environment. That counts as removing it.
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
export type HostsConfig = NonNullable<z.output<typeof groupShape.hosts>>;
