// The server's own firewall, which is closed to all that nothing asks for.
import { unitFile } from "../formats";
import { PRIVATE_RANGE } from "../placement";
import type { Slot } from "../slot";
import type { PublicPort, Workload } from "../workload";

export const SSH_PORT = 22;
export const FIREWALL_UNIT = "croft-firewall.service";
export const FIREWALL_RULES = "/etc/croft/firewall.nft";
/** Each file in here admits some private addresses to one port. */
export const GRANTS = "/etc/croft/grants";
const METADATA = ["ip daddr 169.254.169.254", "ip6 daddr fe80::a9fe:a9fe"];

/** A port that is open to all is closed to the private network, where only those that are named get in. */
function publicRules(ports: readonly PublicPort[]): string[] {
  const open = ports.filter(({ from }) => !from).map(({ port }) => port);
  const limited = ports.flatMap(({ port, from = [] }) =>
    from.map((range) => `${range.includes(":") ? "ip6" : "ip"} saddr ${range} tcp dport ${port} accept`),
  );
  return [
    ...limited,
    `ip saddr ${PRIVATE_RANGE} drop`,
    ...(open.length > 0 ? [`tcp dport { ${open.join(", ")} } accept`] : []),
  ];
}

/**
 * Hetzner's firewall does not filter the private network, and ports that Docker publishes pass by the input chain, so
 * the host filters both. The metadata service hands user data to anyone, so only root may ask it. The rules replace
 * their own table in one step, and leave Docker's alone.
 */
export function ruleset(ports: readonly PublicPort[]): string {
  return `table inet croft
delete table inet croft
table inet croft {
  chain input {
    type filter hook input priority filter; policy drop;
    ct state established,related accept
    iif "lo" accept
    meta l4proto { icmp, ipv6-icmp } accept
    udp sport 67 udp dport 68 accept
    include "${GRANTS}/*.nft"
    iifname "docker0" tcp dport ${SSH_PORT} drop
    ${publicRules(ports).join("\n    ")}
  }
  chain forward {
    type filter hook forward priority filter - 1; policy drop;
    ${METADATA.map((address) => `${address} drop`).join("\n    ")}
    ct state established,related accept
    iifname "docker0" accept
  }
  chain output {
    type filter hook output priority filter; policy accept;
    ${METADATA.map((address) => `${address} meta skuid != 0 drop`).join("\n    ")}
  }
}
`;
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

const firewallUnit = unitFile(FIREWALL_UNIT, {
  Unit: {
    Description: "Croft host firewall",
    DefaultDependencies: "no",
    Wants: "network-pre.target",
    Before: "network-pre.target",
  },
  Service: { Type: "oneshot", RemainAfterExit: "yes", ExecStart: `/usr/sbin/nft --file ${FIREWALL_RULES}` },
});

export function firewall(ports: readonly PublicPort[]): Partial<Workload> {
  return {
    packages: ["nftables"],
    // Debian's own unit flushes every table when it starts or stops.
    masked: ["nftables.service"],
    units: [FIREWALL_UNIT],
    files: [firewallUnit, { path: FIREWALL_RULES, content: ruleset(ports), restarts: FIREWALL_UNIT, bootstrap: true }],
  };
}
