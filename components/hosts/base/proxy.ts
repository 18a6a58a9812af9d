// Caddy, in front of services that listen on loopback. The base runs it. Each slot brings its own routes, so that they go
// back with a release that fails.
import { LETS_ENCRYPT } from "../domains/certificate-limits";
import { unitFile } from "../formats";
import type { ServerPlace } from "../placement";
import type { HostsConfig } from "../schema";
import { BASE_SLOT, needsRelease, type Slot } from "../slot";
import type { HostFile, Route, Workload } from "../workload";
import { accountFiles, PREPARE_ACCOUNTS } from "./acme-accounts";
import { admission, FIREWALL_UNIT, GRANTS } from "./firewall";
import { MOUNT_POINTS } from "./mounts";

export const PROXY_UNIT = "croft-proxy.service";
const CONFIG = "/etc/croft/Caddyfile";
/** `job-lib.sh` names this too. */
const ROUTES = "/etc/croft/routes";
const RUNTIME = "croft-proxy";
const CHALLENGES = "/.well-known/acme-challenge/*";
const RELAYED = "Croft-Relayed";

export interface ProxyOptions {
  /** Whether certificates are kept on the server's own disk, as there is no volume. */
  stateless?: boolean;
  /** Whether sites come and go. The proxy then takes them on by a reload, which lets running requests finish. */
  shared?: boolean;
  /** The other instances that serve these names. */
  siblings?: ServerPlace["siblings"];
}

const storageOf = ({ stateless }: ProxyOptions): string => `${stateless ? "/var/lib/caddy" : MOUNT_POINTS.data}/caddy`;

const siblingsOf = ({ siblings }: ProxyOptions): string[] => (siblings ? [...siblings.before, ...siblings.after] : []);

const nested = (head: string, lines: readonly string[]): string[] => [
  `${head} {`.trimStart(),
  ...lines.map((line) => `\t${line}`),
  "}",
];

/** Passes a request to the first of these that answers. */
function relayTo(addresses: readonly string[]): string[] {
  if (addresses.length === 0) return ["respond 404"];
  return nested(`reverse_proxy ${addresses.map((address) => `${address}:80`).join(" ")}`, [
    `header_up ${RELAYED} yes`,
    "lb_policy first",
    `lb_retries ${addresses.length}`,
    "fail_duration 10s",
    ...nested("transport http", ["dial_timeout 1s"]),
  ]);
}

/**
 * A challenge for a shared name may reach any instance. Caddy answers its own before any route, and these pass on the
 * rest: a new one to the first sibling, and one that was passed on only to a later sibling, so that none can loop.
 */
function challengeRelay(domains: readonly string[], options: ProxyOptions): string[] {
  return nested(domains.map((domain) => `http://${domain}`).join(", "), [
    ...nested(`handle ${CHALLENGES}`, [
      `@relayed header ${RELAYED} yes`,
      ...nested("handle @relayed", relayTo(options.siblings?.after ?? [])),
      ...nested("handle", relayTo(siblingsOf(options))),
    ]),
    ...nested("handle", ["redir https://{host}{uri} 308"]),
  ]);
}

const textOf = (blocks: readonly string[][]): string => blocks.map((lines) => `${lines.join("\n")}\n`).join("\n");

export const domainsIn = (routes: readonly Route[]): string[] => routes.flatMap(({ domain }) => domain ?? []);

const isRelayed = (routes: readonly Route[], options: ProxyOptions): boolean =>
  domainsIn(routes).length > 0 && siblingsOf(options).length > 0;

export function routeFiles({ suffix }: Slot, routes: readonly Route[], options: ProxyOptions = {}): HostFile[] {
  const content = textOf([
    ...routes.map(({ domain, port = 80, upstream }) =>
      nested(domain ?? `:${port}`, [`reverse_proxy 127.0.0.1:${upstream}`]),
    ),
    ...(isRelayed(routes, options) ? [challengeRelay(domainsIn(routes), options)] : []),
  ]);
  return routes.length > 0 ? [{ path: `${ROUTES}/croft${suffix}.caddy`, content, restarts: PROXY_UNIT }] : [];
}

/** Until a slot has routes, Caddy listens on no port. */
export function caddyfile(
  routes: readonly Route[],
  acme: HostsConfig["acme"] = {},
  options: ProxyOptions = {},
): string {
  // Naming the issuer keeps Caddy from falling back to a second, public one. It is there with no domain too, as a slot
  // keeps its old routes until its own release.
  const issuer = nested("cert_issuer acme", [
    `dir ${acme.directory ?? LETS_ENCRYPT}`,
    ...(acme.email ? [`email ${acme.email}`] : []),
    // That challenge is a TLS handshake, which cannot be passed on.
    ...(isRelayed(routes, options) ? ["disable_tlsalpn_challenge"] : []),
  ]);
  return textOf([
    nested("", [
      options.shared ? `admin unix//run/${RUNTIME}/admin.sock` : "admin off",
      `storage file_system ${storageOf(options)}`,
      // HTTP/3 would be advertised on a UDP port that is closed.
      ...nested("servers", ["protocols h1 h2"]),
      ...issuer,
      "grace_period 10s",
    ]),
    [`import ${ROUTES}/*.caddy`],
  ]);
}

const caddy = (verb: string): string => `/usr/bin/caddy ${verb} --config ${CONFIG} --adapter caddyfile`;

const RELOADING = {
  // Only Caddy and root reach its admin socket.
  RuntimeDirectory: RUNTIME,
  RuntimeDirectoryMode: "0700",
  // A reload closes a listening socket. This hands the connections that wait there to the new one.
  ExecStartPost: "-+/bin/sh -c 'echo 1 >/proc/sys/net/ipv4/tcp_migrate_req'",
  ExecReload: [`-/bin/bash ${PREPARE_ACCOUNTS}`, `${caddy("reload")} --force`],
};

function unit(options: ProxyOptions, https: boolean): HostFile {
  const storage = storageOf(options);
  // These may fail: on a full disk, Caddy still serves the certificates that it has.
  const repairs = [
    // A crash can leave a certificate's file empty. Caddy does not start with that, but replaces one that is missing.
    `-/usr/bin/find ${storage} -type f -empty -delete`,
    `-/bin/bash ${PREPARE_ACCOUNTS}`,
  ];
  return unitFile(PROXY_UNIT, {
    Unit: {
      Description: "Croft HTTP proxy",
      Wants: "network-online.target",
      After: "network-online.target",
      ...needsRelease(BASE_SLOT, { data: false }),
      ...(!options.stateless && { RequiresMountsFor: MOUNT_POINTS.data }),
    },
    Service: {
      Type: "notify",
      User: "caddy",
      ExecStartPre: [
        `+/usr/bin/install -d -m 700 ${storage}`,
        // Certificates outlive the server, and the next one may give the user another id.
        `+/usr/bin/chown -R caddy:caddy ${storage}`,
        ...(https ? repairs : []),
      ],
      ExecStart: caddy("run"),
      ...(options.shared && RELOADING),
      Restart: "always",
      RestartSec: 2,
      AmbientCapabilities: "CAP_NET_BIND_SERVICE",
      NoNewPrivileges: "yes",
      PrivateTmp: "yes",
      ProtectSystem: "full",
    },
  });
}

export function proxy(routes: readonly Route[], acme: HostsConfig["acme"], options: ProxyOptions): Workload {
  const https = options.shared === true || domainsIn(routes).length > 0;
  const siblings = https ? siblingsOf(options) : [];
  return {
    packages: ["caddy", "openssl"],
    masked: ["caddy.service"],
    units: [PROXY_UNIT],
    ports: [{ port: 80, description: "HTTP" }, ...(https ? [{ port: 443, description: "HTTPS" }] : [])],
    files: [
      unit(options, https),
      ...(https ? accountFiles(acme, storageOf(options), PROXY_UNIT) : []),
      { path: `${GRANTS}/proxy.siblings.nft`, content: admission(siblings, 80), restarts: FIREWALL_UNIT },
      { path: CONFIG, content: caddyfile(routes, acme, options), restarts: PROXY_UNIT },
    ],
  };
}
