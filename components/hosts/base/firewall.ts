// The server's own firewall, which is closed to all that nothing asks for.
import { unitFile } from "../formats";
import { PRIVATE_RANGE } from "../placement";
import { BRIDGES, type Slot } from "../slot";
import type { HostFile, PublicPort, Workload } from "../workload";

export const SSH_PORT = 22;
export const FIREWALL_UNIT = "croft-firewall.service";
export const FIREWALL_RULES = "/etc/croft/firewall.nft";
/** Each file in here admits some private addresses to one port. */
export const GRANTS = "/etc/croft/grants";
/** On a shared server, each file in here adds rules for the connections that one slot opens. */
export const OUTBOUND = "/etc/croft/outbound";

const METADATA = ["ip daddr 169.254.169.254", "ip6 daddr fe80::a9fe:a9fe"];

const limitedRules = (ports: readonly PublicPort[]): string[] =>
  ports.flatMap(({ port, from = [] }) =>
    from.map((range) => `${range.includes(":") ? "ip6" : "ip"} saddr ${range} tcp dport ${port} accept`),
  );

const openPorts = (ports: readonly PublicPort[]): number[] => ports.filter(({ from }) => !from).map(({ port }) => port);

/** A port that is open to all is closed to the private network, where only those that are named get in. */
function publicRules(ports: readonly PublicPort[]): string[] {
  const open = openPorts(ports);
  return [
    ...limitedRules(ports),
    `ip saddr ${PRIVATE_RANGE} drop`,
    ...(open.length > 0 ? [`tcp dport { ${open.join(", ")} } accept`] : []),
  ];
}

/** On a shared server, a container reaches the proxy's public ports and what it links to, and no other container. */
const CONTAINERS = `iifname "${BRIDGES}*"`;
const ISOLATION = {
  chains: ["chain links {", "}"],
  input: [`${CONTAINERS} jump links`, `${CONTAINERS} tcp dport != { 80, 443 } drop`],
  forward: ["jump links", `oifname "${BRIDGES}*" drop`, `${CONTAINERS} accept`],
  last: [`include "${OUTBOUND}/*.nft"`],
};

/**
 * Hetzner's firewall does not filter the private network, and ports that Docker publishes pass by the input chain, so
 * the host filters both. The metadata service hands user data to anyone, so only root may ask it. The rules replace
 * their own table in one step, and leave Docker's alone.
 */
export function ruleset(ports: readonly PublicPort[], shared: boolean = false): string {
  const isolation = (part: keyof typeof ISOLATION, indent: string): string =>
    shared ? ISOLATION[part].map((line) => `\n${indent}${line}`).join("") : "";
  return `table inet croft
delete table inet croft
table inet croft {${isolation("chains", "  ")}
  chain input {
    type filter hook input priority filter; policy drop;
    ct state established,related accept
    iif "lo" accept
    meta l4proto { icmp, ipv6-icmp } accept${isolation("input", "    ")}
    udp sport 67 udp dport 68 accept
    include "${GRANTS}/*.nft"
    iifname "docker0" tcp dport ${SSH_PORT} drop
    ${publicRules(ports).join("\n    ")}
  }
  chain forward {
    type filter hook forward priority filter - 1; policy drop;
    ${METADATA.map((address) => `${address} drop`).join("\n    ")}
    ct state established,related accept${isolation("forward", "    ")}
    iifname "docker0" accept
  }
  chain output {
    type filter hook output priority filter; policy accept;
    ${METADATA.map((address) => `${address} meta skuid != 0 drop`).join("\n    ")}
  }
}${isolation("last", "")}
`;
}

/**
 * The content of a file in `OUTBOUND`. The other end of a link sees all containers of a server at one address, so this
 * end lets only those on one bridge through.
 */
export function passage(bridge: string, addresses: readonly string[], port: number): string {
  const match = `ip daddr { ${addresses.join(", ")} } tcp dport ${port}`;
  return `insert rule inet croft links iifname "${bridge}" ${match} accept\nadd rule inet croft links ${match} drop\n`;
}

/** On a shared server: lets no process of a user open a connection. It is for a container in the host's own network. */
export function silenced({ suffix }: Slot, user: number): HostFile {
  const content = `add rule inet croft output meta skuid ${user} ct state new drop\n`;
  return { path: `${OUTBOUND}/user${suffix}.nft`, content, restarts: FIREWALL_UNIT };
}

/** On a shared server, a slot opens its own public ports. */
export function publicPortFiles({ suffix }: Slot, ports: readonly PublicPort[]): HostFile[] {
  const open = openPorts(ports).flatMap((port) =>
    [`ip saddr != ${PRIVATE_RANGE}`, "meta nfproto ipv6"].map((source) => `${source} tcp dport ${port} accept`),
  );
  const content = [...limitedRules(ports), ...open].map((rule) => `${rule}\n`).join("");
  return content ? [{ path: `${GRANTS}/public${suffix}.nft`, content, restarts: FIREWALL_UNIT }] : [];
}

/** The content of a file in `GRANTS`. */
export function admission(sources: readonly string[], port: number): string {
  return sources.map((source) => `ip saddr ${source} tcp dport ${port} accept\n`).join("");
}

/** Opens a port to a service's `allowFrom`. The file is there even for no range, so that removing the last one counts. */
export function privatePort({ suffix }: Slot, port: number, allowFrom: readonly string[]): Partial<Workload> {
  return {
    files: [
      { path: `${GRANTS}/allow-from${suffix}.nft`, content: admission(allowFrom, port), restarts: FIREWALL_UNIT },
    ],
  };
}

const LOAD = `/usr/sbin/nft --file ${FIREWALL_RULES}`;

const firewallUnit = unitFile(FIREWALL_UNIT, {
  Unit: {
    Description: "Croft host firewall",
    DefaultDependencies: "no",
    Wants: "network-pre.target",
    Before: "network-pre.target",
  },
  Service: { Type: "oneshot", RemainAfterExit: "yes", ExecStart: LOAD, ExecReload: LOAD },
});

export function firewall(ports: readonly PublicPort[], shared?: boolean): Partial<Workload> {
  return {
    packages: ["nftables"],
    // Debian's own unit flushes every table when it starts or stops.
    masked: ["nftables.service"],
    units: [FIREWALL_UNIT],
    files: [
      firewallUnit,
      { path: FIREWALL_RULES, content: ruleset(ports, shared), restarts: FIREWALL_UNIT, bootstrap: true },
    ],
  };
}
