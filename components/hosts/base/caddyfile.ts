// Caddy's config. It names no domain, so it stays the same when sites come and go.
import { LETS_ENCRYPT } from "../domains/certificate-limits";
import type { ServerPlace } from "../placement";
import type { HostsConfig } from "../settings-schema";
import type { Route } from "../workload";
import { ACCESS_LOG, LOG_FORMAT } from "./access-log";
import { MOUNT_POINTS } from "./mounts";
import { ACCESS_RULES, domainsIn, nested, proxyTo, ROUTES, SITES, textOf } from "./routes";
import { findVisitor, passVisitor } from "./visitors";

/** Below /run. */
export const ADMIN_FOLDER = "croft-proxy";
const CHALLENGES = "/.well-known/acme-challenge/*";
const RELAYED = "Croft-Relayed";
/** Where Caddy asks itself whether it may order a certificate for a name. */
const ASK = "/.croft/site";

export interface ProxyOptions {
  hosts?: HostsConfig;
  /** Whether certificates are kept on the server's own disk, as there is no volume. */
  stateless?: boolean;
  /** Whether several services bring their sites. */
  shared?: boolean;
  /** The other instances that serve these names. */
  siblings?: ServerPlace["siblings"];
}

export const storageOf = ({ stateless }: ProxyOptions): string =>
  `${stateless ? "/var/lib/caddy" : MOUNT_POINTS.data}/caddy`;

export const siblingsOf = ({ siblings }: ProxyOptions): string[] =>
  siblings ? [...siblings.before, ...siblings.after] : [];

export const servesHttps = (routes: readonly Route[], { shared }: ProxyOptions): boolean =>
  shared === true || domainsIn(routes).length > 0;

/** Lines for the requests whose site, named by a placeholder or by nothing, has a file. */
const forSite = (matcher: string, name: string, lines: readonly string[]): string[] => [
  ...nested(`@${matcher} file`, [`root ${SITES}`, `try_files /${name}@*`]),
  ...nested(`route @${matcher}`, lines),
];

const toSite = ({ hosts: { trustedProxies = [] } = {} }: ProxyOptions): string[] => [
  ...nested("map {file_match.relative} {upstream}", ['~@(\\d+)$ "127.0.0.1:${1}"']),
  ...findVisitor(trustedProxies),
  `import ${ACCESS_RULES}`,
  ...proxyTo("{upstream}", passVisitor(trustedProxies)),
];

const REDIRECTS = [
  ...nested("map {file_match.relative} {target}", ['~@=(.+)=$ "${1}"']),
  "@redirected vars_regexp {file_match.relative} @=.+=$",
  "redir @redirected https://{target}{uri} 308",
];

/** A file's name has a case, and a domain has none. Caddy 2.6 has no other way to lower it. */
const LOWER_CASE = [
  "@upper header_regexp Host [A-Z]",
  ...nested(
    "route @upper",
    [..."abcdefghijklmnopqrstuvwxyz"].map((letter) => `request_header Host ${letter.toUpperCase()} ${letter}`),
  ),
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
const challengeRelay = (options: ProxyOptions): string[] =>
  nested(`handle ${CHALLENGES}`, [
    `@relayed header ${RELAYED} yes`,
    ...nested("handle @relayed", relayTo(options.siblings?.after ?? [])),
    ...nested("handle", relayTo(siblingsOf(options))),
  ]);

/** What port 80 does for the sites that have a domain. */
const besideHttps = (options: ProxyOptions): string[] => [
  ...nested("@ask", ["remote_ip 127.0.0.1", `path ${ASK}`]),
  ...nested("route @ask", ["skip_log", ...forSite("asked", "{query.domain}", ["respond 200"]), "respond 404"]),
  "import lower_case",
  ...forSite("named", "{host}", [...challengeRelay(options), ...REDIRECTS, "redir https://{host}{uri} 308"]),
];

export function caddyfile(routes: readonly Route[], options: ProxyOptions = {}): string {
  const { acme = {} } = options.hosts ?? {};
  const https = servesHttps(routes, options);
  // Naming the issuer keeps Caddy from falling back to a second, public one. It is there with no domain too, as a slot of
  // format version 1 keeps its old routes until its own release.
  const issuer = nested("cert_issuer acme", [
    `dir ${acme.directory ?? LETS_ENCRYPT}`,
    ...(acme.email ? [`email ${acme.email}`] : []),
    // That challenge is a TLS handshake, which cannot be passed on.
    ...(https && siblingsOf(options).length > 0 ? ["disable_tlsalpn_challenge"] : []),
  ]);
  const site = (address: string, settings: string[], lines: string[]): string[] =>
    nested(address, [...settings, ...ACCESS_LOG, ...nested("route", [...lines, "respond 404"])]);
  const secure = site("https://", nested("tls", ["on_demand"]), [
    "import lower_case",
    ...forSite("named", "{host}", [...REDIRECTS, ...toSite(options)]),
  ]);
  return textOf([
    nested("", [
      `admin unix//run/${ADMIN_FOLDER}/admin.sock`,
      `storage file_system ${storageOf(options)}`,
      // HTTP/3 would be advertised on a UDP port that is closed.
      ...nested("servers", ["protocols h1 h2"]),
      ...issuer,
      ...(https ? nested("on_demand_tls", [`ask http://127.0.0.1${ASK}`]) : []),
      "grace_period 10s",
      ...nested("log default", LOG_FORMAT),
    ]),
    [`import ${ROUTES}/*.caddy`],
    ...(https ? [nested("(lower_case)", LOWER_CASE), secure] : []),
    site("http://", [], [...(https ? besideHttps(options) : []), ...forSite("any", "", toSite(options))]),
  ]);
}
