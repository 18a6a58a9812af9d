// Hetzner's firewalls as an nftables ruleset, on the outer end of each guest's public interface.
import { firewallsOf } from "../plugins/hcloud/firewall";
import type { FirewallRule, Project } from "../plugins/hcloud/project";
import { publicInterface } from "./addresses";

function accepts({ direction, protocol, port, sourceIps, destinationIps }: FirewallRule): string[] {
  return [...sourceIps, ...destinationIps].map((range) => {
    const v6 = range.includes(":");
    const peer = `${v6 ? "ip6" : "ip"} ${direction === "in" ? "saddr" : "daddr"} ${range}`;
    const ports = port === "" || port === "any" ? "" : ` th dport ${port}`;
    return `${peer} meta l4proto ${v6 && protocol === "icmp" ? "ipv6-icmp" : protocol}${ports} return`;
  });
}

/** A server with no firewall is open. With one, only what a rule names comes in, and all goes out unless a rule is `out`. */
export function ruleset(project: Project): string {
  const chains: string[] = [];
  const jumps: string[] = [];
  for (const server of project.servers) {
    const firewalls = firewallsOf(project, server);
    for (const direction of ["in", "out"]) {
      const rules = firewalls.flatMap((firewall) => firewall.rules).filter((rule) => rule.direction === direction);
      if ((direction === "in" ? firewalls : rules).length === 0) continue;
      const name = `${direction}${server.id}`;
      chains.push(`chain ${name} {`, ...rules.flatMap(accepts), "drop", "}");
      jumps.push(`${direction === "in" ? "oifname" : "iifname"} "${publicInterface(server.id)}" jump ${name}`);
    }
  }
  const hooks = ["input", "forward", "output"].flatMap((hook) => [
    `chain ${hook} {`,
    `type filter hook ${hook} priority filter;`,
    "ct state established,related accept",
    "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept",
    ...jumps,
    "}",
  ]);
  const table = "table inet hetzner";
  return [table, `delete ${table}`, `${table} {`, ...chains, ...hooks, "}", ""].join("\n");
}
