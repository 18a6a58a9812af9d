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
  /** The jump host's name or IP address. */
  host: input(hostOrAddress),
  /**
   * The jump host's SSH port.
   * @default 22
   */
  port: port.default(22),
  /** The user to log in as. It needs no shell, only the right to forward TCP connections. */
  user: textWhere(/^\w[\w.@-]*$/, "must be a user's name", "use one such as deploy"),
  /** The jump host's public host key, as in its `/etc/ssh/ssh_host_ed25519_key.pub`. Any other host key is rejected. */
  hostKey: input(hostKey),
  /** The private key of `user`, without a passphrase. */
  privateKey,
});

/** The keys that a platform sets once for all its hosts. */
export const groupShape = {
  /**
   * The domain under which each server with an endpoint gets a DNS name and a TLS certificate.
   * @default none: endpoints serve plain HTTP at the server's IP address
   * @example rootDomain: "example.org"
   */
  rootDomain: domainName.optional(),
  /**
   * The Hetzner DNS zone that contains `rootDomain`. The zone must already exist.
   * @default the same as `rootDomain`
   */
  dnsZone: domainName.optional(),
  /**
   * How Croft connects to servers and sets them up.
   * @example hosts: { sshAllowFrom: ["192.0.2.0/24"], backup: { retention: "30d" } }
   */
  hosts: object({
    /**
     * A local folder. If set, Croft does not connect by SSH, but writes each host's files to a subfolder named after
     * the host, with secrets masked.
     * @default none; an empty string means the same
     */
    renderTo: mark(z.string(), { path: true })
      .transform((folder) => folder || undefined)
      .optional(),
    /**
     * Any text. Changing it rotates the stack's SSH key. The old key no longer works once that `pulumi up` succeeds.
     */
    keyRevision: keyRevision.optional(),
    /** Public SSH keys that may log in as root on every host. */
    authorizedKeys: z.array(input(publicKey)).optional(),
    /**
     * The names of SSH keys in the Hetzner project. Each may log in as root on every host.
     * @example hetznerSshKeys: ["alice", "bob"]
     */
    hetznerSshKeys: z.array(text).optional(),
    /**
     * The addresses and CIDR ranges that may connect by SSH. Croft connects over IPv4, so include the IPv4 address of
     * the machine that runs `pulumi up`, or of the jump host.
     * @default anywhere
     * @example sshAllowFrom: ["192.0.2.0/24"]
     */
    sshAllowFrom: checked(z.array(addressRange).min(1).max(100), (ranges) =>
      ranges.some((range) => !range.includes(":"))
        ? []
        : [
            {
              path: [],
              message: "has no IPv4 range, so Croft could not connect",
              fix: "add the IPv4 address of the machine that runs pulumi up",
            },
          ],
    ).optional(),
    /**
     * An SSH server through which `pulumi up` and the `croft` commands connect to every host. Add its address to
     * `sshAllowFrom`.
     * @default none: hosts are reached directly
     */
    jumpHost: jumpHost.optional(),
    /**
     * Whether hosts install Debian's security updates automatically, once a day. They never reboot automatically.
     * @default true
     */
    securityUpdates: z.boolean().optional(),
    /** Additional packages, files and systemd units for every host. */
    extras: extras.optional(),
    /**
     * The name of an existing Hetzner private network that Croft does not manage. Each service then needs a `privateIp`
     * in one of its subnets.
     * @default a network that the stack creates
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
     * Where the servers send alerts.
     * @default no alerts are sent
     * @example alerts: { webhooks: ["https://ntfy.sh/acme-alerts"] }
     */
    alerts: alerts.optional(),
    /**
     * Runs the Prometheus node exporter on each server's private address. The metrics include the results of Croft's
     * checks.
     * @default off
     * @example metrics: { allowFrom: ["10.0.1.5"] }
     */
    metrics: metrics.optional(),
    /** The default `backup` settings of every service. */
    backup: backupSettings.optional(),
    /**
     * The reverse proxies in front of the sites: addresses, CIDR ranges or the word `cloudflare`. The `X-Forwarded-For`
     * header is trusted only from these proxies.
     * @default none
     * @example trustedProxies: ["cloudflare"]
     */
    trustedProxies: mark(z.array(trustedProxy), { replace: true }).optional(),
    /** The ACME certificate authority and account that TLS certificates come from. */
    acme: acme.optional(),
  }).optional(),
};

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
export type HostsConfig = NonNullable<z.output<typeof groupShape.hosts>>;
