import { resolve } from "../../../sandbox/boot/dns";
import { ruleset } from "../../../sandbox/boot/firewall";
import type { FirewallRule, Project } from "../../../sandbox/plugins/hcloud/project";

describe("the booted sandbox's name server", () => {
  const set = (name: string, type: string, ...values: string[]) => {
    const records = values.map((value) => ({ value }));
    return { zone: "acme.test", name, type, records, labels: {}, changeProtection: false };
  };
  const rrsets = [
    set("web", "A", "203.0.113.1", "203.0.113.2"),
    set("www", "CNAME", "web"),
    set("loop", "CNAME", "loop.acme.test."),
    set("*.s3", "A", "203.0.113.3"),
    set("@", "TXT", '"a \\"b\\"" "c"'),
  ];
  const ask = (name: string, type = "A", turn = 0) =>
    resolve({ rrsets }, { name, type }, turn)?.map((answer) => "data" in answer && answer.data);

  test("lets several records take turns", () => {
    expect([0, 1, 2].map((turn) => ask("Web.acme.test", "A", turn)?.[0])).toEqual(
      [1, 2, 1].map((host) => `203.0.113.${host}`),
    );
  });

  test("follows aliases and wildcards", () => {
    expect(ask("www.acme.test")).toEqual(["web.acme.test", "203.0.113.1", "203.0.113.2"]);
    expect(ask("a.b.s3.acme.test")).toEqual(["203.0.113.3"]);
    expect(ask("acme.test", "TXT")).toEqual([['a "b"', "c"]]);
    expect(ask("loop.acme.test")).toHaveLength(8);
  });

  test("tells a missing type from a missing name", () => {
    expect([ask("web.acme.test", "AAAA"), ask("other.acme.test")]).toEqual([[], undefined]);
  });
});

describe("Hetzner's firewall on a guest", () => {
  const chains = (...firewalls: Partial<FirewallRule>[][]) => {
    const blank = { direction: "in", protocol: "tcp", port: "", sourceIps: [], destinationIps: [] };
    const project = {
      servers: [{ id: 7, labels: {} }],
      firewalls: firewalls.map((rules) => ({
        rules: rules.map((rule) => ({ ...blank, ...rule })),
        applyTos: [{ server: 7, labelSelector: "" }],
      })),
    };
    const found = ruleset(project as unknown as Project).matchAll(/chain (in|out)7 \{\n([^}]*)\n\}/g);
    return Object.fromEntries([...found].map(([, direction, body = ""]) => [direction, body.split("\n")]));
  };

  test("is open with no firewall, and lets nothing in with an empty one", () => {
    expect([chains(), chains([])]).toEqual([{}, { in: ["drop"] }]);
  });

  test("joins the rules of all firewalls, and filters what goes out once a rule names it", () => {
    const inbound = [{ port: "80-90", sourceIps: ["192.0.2.0/24"] }];
    const others = [
      { protocol: "icmp" as const, sourceIps: ["::/0"] },
      { direction: "out" as const, port: "any", destinationIps: ["0.0.0.0/0"] },
    ];
    expect(chains(inbound, others)).toEqual({
      in: [
        "ip saddr 192.0.2.0/24 meta l4proto tcp th dport 80-90 return",
        "ip6 saddr ::/0 meta l4proto ipv6-icmp return",
        "drop",
      ],
      out: ["ip daddr 0.0.0.0/0 meta l4proto tcp return", "drop"],
    });
  });
});
