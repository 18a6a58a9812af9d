// What a slot tells the proxy. These files are part of its release, so they go back with one that fails.
import type { Slot } from "../slot";
import type { HostFile, Route } from "../workload";

export const PROXY_UNIT = "croft-proxy.service";

/**
 * Has a file `DOMAIN@PORT` for each site, `@PORT` for one that answers at any name, and `DOMAIN@=DOMAIN=` for a redirect. Caddy
 * looks here at each request, as a change to its config would close websockets and idle connections. `job-lib.sh` names both folders too.
 */
export const SITES = "/etc/croft/sites";
/** Has the config of the ports that slots have on the private network. */
export const ROUTES = "/etc/croft/routes";

/** The rules of the slots that do not let everyone in. */
export const ACCESS_RULES = `${ROUTES}/*.access`;

export const domainsIn = (routes: readonly Route[]): string[] => routes.flatMap(({ domain }) => domain ?? []);

export const nested = (head: string, lines: readonly string[]): string[] => [
  `${head} {`.trimStart(),
  ...lines.map((line) => `\t${line}`),
  "}",
];

export const textOf = (blocks: readonly string[][]): string =>
  blocks.map((lines) => `${lines.join("\n")}\n`).join("\n");

/** Each request gets a connection of its own. A service can then switch, hold and count requests as it does connections. */
export const proxyTo = (upstream: string, settings: readonly string[] = []): string[] =>
  nested(`reverse_proxy ${upstream}`, [...settings, ...nested("transport http", ["keepalive off", "dial_timeout 2m"])]);

export function routeFiles({ suffix }: Slot, routes: readonly Route[]): HostFile[] {
  const sites = routes.flatMap(({ domain = "", port, upstream, redirectTo }) =>
    port
      ? []
      : [{ path: `${SITES}/${domain}@${redirectTo ? `=${redirectTo}=` : upstream}`, content: `croft${suffix}\n` }],
  );
  const ports = routes.flatMap(({ port, upstream }) =>
    port ? [nested(`:${port}`, proxyTo(`127.0.0.1:${upstream}`))] : [],
  );
  const config = ports.length > 0 ? [{ path: `${ROUTES}/croft${suffix}.caddy`, content: textOf(ports) }] : [];
  return [...sites, ...config].map((file) => ({ ...file, restarts: PROXY_UNIT }));
}
