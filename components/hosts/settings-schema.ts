// The settings that all hosts of a platform have in common.
import { z } from "zod";
import { isRange } from "../core/ranges";
import { domainName, hostOrAddress } from "../core/schema/domain-name";
import { checked, duration, input, keyRevision, mark, object, port, text, textWhere } from "../core/schema/parts";
import { backupSettings } from "./backup-schema";
import { acme } from "./base/acme-schema";
import { extras } from "./base/extras-schema";
import { CLOUDFLARE } from "./base/visitors";
import { alerts, metrics } from "./base/watch/schema";
import { addressRange } from "./schema";
import { hostKey, privateKey, publicKey } from "./ssh/key-schema";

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

export type HostsConfig = NonNullable<z.output<typeof groupShape.hosts>>;
