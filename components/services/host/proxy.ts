// Caddy, in front of a service that listens on loopback.
import type { HostsConfig } from "../host-schema";
import { NEEDS_DATA, unitFile } from "./formats";
import { MOUNT_POINTS, type Workload } from "./workload";

const UNIT = "croft-proxy.service";
const CONFIG = "/etc/croft/Caddyfile";
const STORAGE = `${MOUNT_POINTS.data}/caddy`;
const LETS_ENCRYPT = "https://acme-v02.api.letsencrypt.org/directory";

export interface Site {
  /** With a domain the site is served over HTTPS, and without one over HTTP at any address. */
  domain?: string;
  /** For a site with no domain: the port in the place of 80. The firewalls do not open it. */
  port?: number;
  /** The port on loopback that answers for it. */
  upstream: number;
}

export function caddyfile(sites: readonly Site[], acme: HostsConfig["acme"] = {}): string {
  // Naming the issuer keeps Caddy from falling back to a second, public one.
  const issuer = [
    "cert_issuer acme {",
    `\tdir ${acme.directory ?? LETS_ENCRYPT}`,
    ...(acme.email ? [`\temail ${acme.email}`] : []),
    "}",
  ];
  const options = [
    "admin off",
    `storage file_system ${STORAGE}`,
    // HTTP/3 would be advertised on a UDP port that is closed.
    ...["servers {", "\tprotocols h1 h2", "}"],
    ...(sites.some(({ domain }) => domain) ? issuer : []),
    "grace_period 10s",
  ];
  const block = (head: string, lines: readonly string[]): string =>
    `${head}{\n${lines.map((line) => `\t${line}\n`).join("")}}\n`;
  return [
    block("", options),
    ...sites.map(({ domain, port = 80, upstream }) =>
      block(`${domain ?? `:${port}`} `, [`reverse_proxy 127.0.0.1:${upstream}`]),
    ),
  ].join("\n");
}

const unit = unitFile(UNIT, {
  Unit: {
    Description: "Croft HTTP proxy",
    Wants: "network-online.target",
    After: "network-online.target",
    ...NEEDS_DATA,
  },
  Service: {
    Type: "notify",
    User: "caddy",
    // Certificates outlive the server, and the next one may give the user another id.
    ExecStartPre: [`+/usr/bin/install -d -m 700 ${STORAGE}`, `+/usr/bin/chown -R caddy:caddy ${STORAGE}`],
    ExecStart: `/usr/bin/caddy run --config ${CONFIG} --adapter caddyfile`,
    Restart: "always",
    RestartSec: 2,
    AmbientCapabilities: "CAP_NET_BIND_SERVICE",
    NoNewPrivileges: "yes",
    PrivateTmp: "yes",
    ProtectSystem: "full",
  },
});

export function proxy(sites: readonly Site[], acme: HostsConfig["acme"]): Workload {
  const https = sites.some(({ domain }) => domain) ? [{ port: 443, description: "HTTPS" }] : [];
  return {
    packages: ["caddy"],
    masked: ["caddy.service"],
    units: [UNIT],
    ports: [{ port: 80, description: "HTTP" }, ...https],
    files: [unit, { path: CONFIG, content: caddyfile(sites, acme), restarts: UNIT }],
  };
}
