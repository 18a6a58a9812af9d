// The server's own firewall, which is closed to all that nothing asks for.
import { groupBy } from "../../core/values";
import { unitFile } from "../formats";
import { PRIVATE_RANGE } from "../placement";
import { BRIDGES, isShared, networkOf, type Slot } from "../slot";
import type { HostFile, Port, PublicPort, Workload } from "../workload";

export const SSH_PORT = 22;
export const FIREWALL_UNIT = "croft-firewall.service";
export const FIREWALL_RULES = "/etc/croft/firewall.nft";
/** Each file in here admits some private addresses to one port. */
export const GRANTS = "/etc/croft/grants";
/** Each file in here adds rules for the connections of one slot's containers. */
export const OUTBOUND = "/etc/croft/outbound";

const METADATA = ["ip daddr 169.254.169.254", "ip6 daddr fe80::a9fe:a9fe"];

const toPort = ({ port, protocol = "tcp" }: Port): string => `${protocol} dport ${port}`;

/** Each protocol among the ports, with a set of its numbers. */
const setsOf = (ports: readonly Port[]): [protocol: string, set: string][] =>
  [...groupBy(ports, ({ protocol = "tcp" }) => protocol)].map(([protocol, some]) => [
    protocol,
    `{ ${some.map(({ port }) => port).join(", ")} }`,
  ]);

const limitedRules = (ports: readonly PublicPort[]): string[] =>
  ports.flatMap(({ from = [], ...port }) =>
    from.map((range) => `${range.includes(":") ? "ip6" : "ip"} saddr ${range} ${toPort(port)} accept`),
  );

const openPorts = (ports: readonly PublicPort[]): Port[] => ports.filter(({ from }) => !from);

/** A port that is open to all is closed to the private network, where only those that are named get in. */
const publicRules = (ports: readonly PublicPort[]): string[] => [
  ...limitedRules(ports),
  `ip saddr ${PRIVATE_RANGE} drop`,
  ...setsOf(openPorts(ports)).map(([protocol, set]) => `${protocol} dport ${set} accept`),
];

/** On a shared server, a container reaches the proxy's public ports and what it links to, and no other container. */
const CONTAINERS = `iifname "${BRIDGES}*"`;
const ISOLATION = {
  chains: ["chain links {", "}"],
  input: [
    `${CONTAINERS} jump links`,
    `${CONTAINERS} tcp dport != { 80, 443 } drop`,
    `${CONTAINERS} meta l4proto udp drop`,
  ],
  forward: ["jump links", `oifname "${BRIDGES}*" drop`, `${CONTAINERS} accept`],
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
  chain inbound {
    ct state established,related accept
    iif "lo" accept
    meta l4proto { icmp, ipv6-icmp } accept${isolation("input", "    ")}
    udp sport 67 udp dport 68 accept
    include "${GRANTS}/*.nft"
    iifname "docker0" tcp dport ${SSH_PORT} drop
    ${publicRules(ports).join("\n    ")}
    drop
  }
  chain input {
    type filter hook input priority filter; policy drop;
    jump inbound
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
}
include "${OUTBOUND}/*.nft"
`;
}

/**
 * The content of a file in `OUTBOUND`. The other end of a link sees all containers of a server at one address, so this
 * end lets only those on one bridge through.
 */
export function passage(bridge: string, addresses: readonly string[], ports: readonly Port[]): string {
  return ports
    .map((port) => `ip daddr { ${addresses.join(", ")} } ${toPort(port)}`)
    .map(
      (to) => `insert rule inet croft links iifname "${bridge}" ${to} accept\nadd rule inet croft links ${to} drop\n`,
    )
    .join("");
}

/**
 * For ports whose packets are sent on to a container, and so never reach the input chain. They meet its rules before their
 * address is changed.
 */
export function forwardedPortFiles(slot: Slot, ports: readonly Port[]): HostFile[] {
  const bridge = isShared(slot) ? networkOf(slot).bridge : "docker0";
  const rules = setsOf(ports).flatMap(([protocol, set]) => [
    `add rule inet croft forwarded fib daddr type local ${protocol} dport ${set} goto inbound`,
    `insert rule inet croft forward oifname "${bridge}" ct status dnat meta l4proto ${protocol} ct original proto-dst ${set} accept`,
  ]);
  const chain = "add chain inet croft forwarded { type filter hook prerouting priority dstnat - 10; }";
  const file = { path: `${OUTBOUND}/forwarded${slot.suffix}.nft`, content: `${[chain, ...rules].join("\n")}\n` };
  return ports.length > 0 ? [{ ...file, restarts: FIREWALL_UNIT }] : [];
}

/** On a shared server: lets no process of a user open a connection. It is for a container in the host's own network. */
export function silenced({ suffix }: Slot, user: number): HostFile {
  const content = `add rule inet croft output meta skuid ${user} ct state new drop\n`;
  return { path: `${OUTBOUND}/user${suffix}.nft`, content, restarts: FIREWALL_UNIT };
}

/** On a shared server, a slot opens its own public ports. */
export function publicPortFiles({ suffix }: Slot, ports: readonly PublicPort[]): HostFile[] {
  const open = openPorts(ports).flatMap((port) =>
    [`ip saddr != ${PRIVATE_RANGE}`, "meta nfproto ipv6"].map((source) => `${source} ${toPort(port)} accept`),
  );
  const content = [...limitedRules(ports), ...open].map((rule) => `${rule}\n`).join("");
  return content ? [{ path: `${GRANTS}/public${suffix}.nft`, content, restarts: FIREWALL_UNIT }] : [];
}

/** The content of a file in `GRANTS`. */
export function admission(sources: readonly string[], ports: readonly Port[]): string {
  return sources.flatMap((source) => ports.map((port) => `ip saddr ${source} ${toPort(port)} accept\n`)).join("");
}

/** Opens ports to a service's `allowFrom`. The file is there even for no range, so that removing the last one counts. */
export function privatePorts(
  { suffix }: Slot,
  ports: readonly Port[],
  allowFrom: readonly string[],
): Partial<Workload> {
  return {
    files: [
      { path: `${GRANTS}/allow-from${suffix}.nft`, content: admission(allowFrom, ports), restarts: FIREWALL_UNIT },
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
