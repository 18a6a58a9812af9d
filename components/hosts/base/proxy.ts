// Caddy, in front of services that listen on loopback. The base runs it.
import { isPrivateRange } from "../../core/ranges";
import { unitFile } from "../formats";
import { BASE_SLOT, needsRelease } from "../slot";
import type { HostFile, Route, Workload } from "../workload";
import { accountFiles, PREPARE_ACCOUNTS } from "./acme-accounts";
import { ADMIN_FOLDER, caddyfile, type ProxyOptions, servesHttps, siblingsOf, storageOf } from "./caddyfile";
import { admission, FIREWALL_UNIT, GRANTS } from "./firewall";
import { MOUNT_POINTS } from "./mounts";
import { PROXY_UNIT } from "./routes";

const CONFIG = "/etc/croft/Caddyfile";

const caddy = (verb: string): string => `/usr/bin/caddy ${verb} --config ${CONFIG} --adapter caddyfile`;

function unit(options: ProxyOptions, https: boolean): HostFile {
  const storage = storageOf(options);
  const mendAccounts = `-/bin/bash ${PREPARE_ACCOUNTS}`;
  // These may fail: on a full disk, Caddy still serves the certificates that it has.
  const repairs = [
    // A crash can leave a certificate's file empty. Caddy does not start with that, but replaces one that is missing.
    `-/usr/bin/find ${storage} -type f -empty -delete`,
    mendAccounts,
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
      // A reload closes a listening socket. This hands the connections that wait there to the new one.
      ExecStartPost: "-+/bin/sh -c 'echo 1 >/proc/sys/net/ipv4/tcp_migrate_req'",
      // Caddy does nothing where its config is the same.
      ExecReload: [...(https ? [mendAccounts] : []), caddy("reload")],
      // Only Caddy and root reach its admin socket.
      RuntimeDirectory: ADMIN_FOLDER,
      RuntimeDirectoryMode: "0700",
      Restart: "always",
      RestartSec: 2,
      AmbientCapabilities: "CAP_NET_BIND_SERVICE",
      NoNewPrivileges: "yes",
      PrivateTmp: "yes",
      ProtectSystem: "full",
    },
  });
}

export function proxy(routes: readonly Route[], options: ProxyOptions): Workload {
  const { acme, trustedProxies = [] } = options.hosts ?? {};
  const https = servesHttps(routes, options);
  const siblings = https ? siblingsOf(options) : [];
  const hasSites = https || routes.some(({ port }) => port === undefined);
  const ports = [
    ...(hasSites ? [{ port: 80, description: "HTTP" }] : []),
    ...(https ? [{ port: 443, description: "HTTPS" }] : []),
  ];
  const admitted = admission(siblings, [{ port: 80 }]) + admission(trustedProxies.filter(isPrivateRange), ports);
  return {
    packages: ["caddy", "openssl"],
    masked: ["caddy.service"],
    units: [PROXY_UNIT],
    reloads: [PROXY_UNIT],
    ports,
    files: [
      unit(options, https),
      ...(https ? accountFiles(acme, storageOf(options), PROXY_UNIT) : []),
      { path: `${GRANTS}/proxy.siblings.nft`, content: admitted, restarts: FIREWALL_UNIT },
      { path: CONFIG, content: caddyfile(routes, options), restarts: PROXY_UNIT },
    ],
  };
}
