// How Caddy finds a visitor's true address. Version 2.6 knows only the first entry of X-Forwarded-For, which anyone can forge.
import { nested } from "./routes";

export const CLOUDFLARE = "cloudflare";

/** As listed at https://www.cloudflare.com/ips/ */
const CLOUDFLARE_RANGES = [
  ...["103.21.244.0/22", "103.22.200.0/22", "103.31.4.0/22", "104.16.0.0/13", "104.24.0.0/14", "108.162.192.0/18"],
  ...["131.0.72.0/22", "141.101.64.0/18", "162.158.0.0/15", "172.64.0.0/13", "173.245.48.0/20", "188.114.96.0/20"],
  ...["190.93.240.0/20", "197.234.240.0/22", "198.41.128.0/17", "2400:cb00::/32", "2405:8100::/32", "2405:b500::/32"],
  ...["2606:4700::/32", "2803:f800::/32", "2a06:98c0::/29", "2c0f:f248::/32"],
];

/** How many of the team's own proxies a request may have passed. */
const OWN_HOPS = 3;
const HEADER = "X-Forwarded-For";
/** The entries that have not been taken yet. */
const REST = "Croft-Forwarded";

export const rangesOf = (proxies: readonly string[]): string[] =>
  proxies.flatMap((proxy) => (proxy === CLOUDFLARE ? CLOUDFLARE_RANGES : proxy));

/** Where the address so far is a proxy's, the last entry that is left takes its place. */
const hop = (ranges: readonly string[], index: number): string[] => [
  ...nested(`@hop${index}`, [
    `remote_ip forwarded ${ranges.join(" ")}`,
    `header_regexp hop ${REST} ^(?:(.*),)?\\s*([0-9A-Fa-f:.]+)\\s*$`,
  ]),
  ...nested(`route @hop${index}`, [`request_header ${HEADER} {re.hop.2}`, `request_header ${REST} {re.hop.1}`]),
];

/**
 * Leaves that address alone in the header. Cloudflare counts once, and last: its other customers' Workers send from its ranges
 * too, with entries of their own making.
 */
export function findVisitor(proxies: readonly string[]): string[] {
  const peer = `request_header ${HEADER} {remote_host}`;
  if (proxies.length === 0) return [peer];
  const own = proxies.filter((proxy) => proxy !== CLOUDFLARE);
  const hops = [
    ...(own.length > 0 ? Array<string[]>(OWN_HOPS).fill(own) : []),
    ...(proxies.includes(CLOUDFLARE) ? [CLOUDFLARE_RANGES] : []),
  ];
  return [
    `request_header ${REST} {header.${HEADER}}`,
    peer,
    ...hops.flatMap(hop),
    `request_header -${REST}`,
    // Of the fields of the access log, only the user's can be set.
    ...nested("map {remote_host} {http.auth.user.id}", [`default {header.${HEADER}}`]),
  ];
}

/** For `reverse_proxy`: the app gets that address, and a proxy's word on whether the visitor has used HTTPS. */
export const passVisitor = (proxies: readonly string[]): string[] =>
  proxies.length === 0
    ? []
    : [
        `trusted_proxies ${rangesOf(proxies).join(" ")}`,
        `header_up ${HEADER} "{header.${HEADER}}"`,
        'header_up X-Forwarded-Host "{hostport}"',
      ];
