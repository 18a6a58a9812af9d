import fs from "node:fs";
import { isMatch } from "../../../components/scans/cascades/rules";
import { scanJob } from "../../../components/scans/native/jobs";
import { parseNmap } from "../../../components/scans/reports/nmap";
import { scopeFault } from "../../../components/scans/cascades/scope-limiter";
import { render } from "../../../components/scans/cascades/mustache";
import { fixture, sample, testWithSamples } from "../../support/samples";
import { contextOf, follow, planFrom, port } from "./support";

test.each([
  [{ attributes: { service: "http*" } }, true],
  [{ attributes: { service: "*t*p*s" } }, true],
  [{ attributes: { service: "https*s" } }, false],
  [{ attributes: { service: "HTTP*" } }, false],
  [{ attributes: { service: "!ssh" } }, true],
  [{ attributes: { missing: "!ssh" } }, false],
  [{ attributes: { port: 443, ip_addresses: ["192.0.2.*"] } }, true],
  [{ attributes: { port: "443" } }, false],
  [{ category: "Open Port", severity: "HIGH" }, false],
])("%j matches an open port 443: %s", (pattern, expected) =>
  expect(isMatch({ anyOf: [pattern] }, port(443, "https"))).toBe(expected),
);

describe("a template", () => {
  const fill = (template: string, attributes: object) =>
    render(template, port(443, "https", attributes), undefined, "argument");
  const v6 = { hostname: null, ip_addresses: ["2001:db8::1"] };

  test.each([
    ["{{attributes.url}}", { url: "https://a.example/p?q=1&r='2'" }, "https://a.example/p?q=1&r='2'"],
    ["https://{{$.hostOrIP}}:{{attributes.port}}", v6, "https://[2001:db8::1]:443"],
    ["{{{$.hostOrIP}}}:1", v6, "[2001:db8::1]:1"],
    ["{{$.hostOrIP}}", v6, "2001:db8::1"],
    ["--token=$(TOKEN) {{attributes.port}}", {}, "--token=$(TOKEN) 443"],
    ["{{#attributes.tls}}--tls{{/attributes.tls}}", { tls: true }, "--tls"],
  ])("%s fills in", (template, attributes, text) => expect(fill(template, attributes)).toBe(text));

  test.each([
    ["{{attributes.x}}", { x: "--script=evil" }],
    ["{{{attributes.x}}}", { x: "host -oN /etc/x" }],
    ["{{&attributes.x}}", { x: "@/etc/passwd" }],
    ["{{#attributes.x}}{{.}}{{/attributes.x}}", { x: ["-iL"] }],
    ["{{#attributes.x}}a{{/attributes.x}}-{{attributes.port}}", { x: false }],
    ["{{attributes.x}}", { x: "a\nb" }],
    ["{{attributes.x}}", { x: "$(TOKEN)" }],
    ["{{attributes.x}}{{attributes.y}}", { x: "$", y: "(TOKEN)" }],
    ["$({{attributes.x}})", { x: "TOKEN" }],
    ["https://{{$.hostOrIP}}/", { hostname: "a.example@evil.example" }],
    ["{{attributes.absent}}", {}],
  ])("%s is not filled with %j", (template, attributes) => expect(() => fill(template, attributes)).toThrow());

  test("in an init container's command takes no shell syntax", () => {
    expect(() => render("ping {{attributes.x}}", port(1, "x", { x: "a;reboot" }), undefined, "command")).toThrow(
      "a command",
    );
  });
});

describe("the scope limiter", () => {
  const key = "scope.cascading.securecodebox.io/it";
  const ADDRESSES = "{{#asList}}attributes.ip_addresses{{/asList}}";
  const HOST = "{{attributes.hostname}}";
  const allows = (
    list: string,
    operator: string,
    scope: string,
    value: string,
    attributes: object,
    more: object = {},
  ) =>
    !scopeFault(port(1, "x", attributes), {
      limiter: { [list]: [{ key, operator, values: [value] }], ...more },
      annotations: { [key]: scope },
      aliases: { host: HOST },
    });

  test.each([
    ["allOf", "InCIDR", "192.0.2.0/24", ADDRESSES, {}, true],
    ["allOf", "InCIDR", "2001:db8::/32", ADDRESSES, { ip_addresses: ["2001:db8::1"] }, true],
    ["allOf", "InCIDR", "192.0.2.0/24", ADDRESSES, { ip_addresses: ["2001:db8::1"] }, false],
    ["allOf", "InCIDR", "192.0.2.0/24", ADDRESSES, { ip_addresses: ["192.0.2.1", "198.51.100.1"] }, false],
    ["allOf", "InCIDR", "192.0.2.0/24", ADDRESSES, { ip_addresses: [] }, false],
    ["allOf", "NotInCIDR", "10.0.0.0/8", ADDRESSES, { ip_addresses: ["192.0.2.1", "10.0.0.1"] }, false],
    ["allOf", "NotInCIDR", "10.0.0.0/8", ADDRESSES, { ip_addresses: ["::ffff:10.0.0.1"] }, false],
    ["allOf", "NotInCIDR", "10.0.0.0/8", HOST, {}, false],
    ["noneOf", "InCIDR", "10.0.0.0/8", ADDRESSES, {}, true],
    ["noneOf", "InCIDR", "10.0.0.0/8", ADDRESSES, { ip_addresses: ["192.0.2.1", "10.0.0.1"] }, false],
    ["noneOf", "SubdomainOf", "bank.example", HOST, { hostname: null }, false],
    ["anyOf", "SubdomainOf", "acme.example", "{{$.host}}", {}, true],
    ["anyOf", "SubdomainOf", "svc.cluster.local", HOST, { hostname: "https://DB.ns.svc.cluster.local.:5432/x" }, true],
    ["anyOf", "SubdomainOf", "acme.example", HOST, { hostname: "notacme.example" }, false],
    ["anyOf", "SubdomainOf", "acme.example", HOST, { hostname: "http://acme.example\\@evil.example" }, false],
    ["allOf", "Contains", "80, 443", "{{#split}}{{attributes.ports}}{{/split}}", { ports: "443,80" }, true],
    ["allOf", "DoesNotContain", "80,443", "{{attributes.port}}", {}, true],
    ["allOf", "In", "b", "{{#getValues}}attributes.all.id{{/getValues}}", { all: [{ id: "a" }, { id: "b" }] }, true],
    ["allOf", "NotIn", "b", "{{#getValues}}attributes.all.id{{/getValues}}", { all: [{ id: "a" }, {}] }, false],
  ])("%s %s %s over %s with %j: %s", (list, operator, scope, value, attributes, expected) => {
    expect(allows(list, operator, scope, value, attributes)).toBe(expected);
  });

  test("lets a missing value pass only where it is told to", () => {
    expect(allows("allOf", "SubdomainOf", "a.example", HOST, { hostname: null }, { validOnMissingRender: true })).toBe(
      true,
    );
  });
});

describe("a cascade", () => {
  const rule = (name: string, parameter = "{{attributes.port}}") => ({
    name,
    matches: { anyOf: [{ category: "Open Port" }] },
    scanSpec: { scanType: "nmap", parameters: [parameter] },
  });
  const planWith = (cascades?: object) =>
    planFrom({
      rules: [rule("a"), rule("b", "b{{attributes.port}}")],
      runs: [{ name: "s", scanType: "nmap", cascades }],
    });
  const ports = [1, 2, 3, 3].map((number) => port(number, "x"));

  test("has no rule that is not chosen", () => {
    expect([planWith().rules, planWith({ rules: ["b"] }).rules.map(({ name }) => name)]).toEqual([[], ["b"]]);
  });

  test.each([
    [{}, {}, 3, { "the run has the same scan already": 1 }],
    [{ maxFanOut: 2 }, {}, 2, { "maxFanOut is 2": 2 }],
    [{ maxScans: 2 }, {}, 1, { "maxScans is 2": 3 }],
    [{ maxDepth: 1 }, { chain: ["b"] }, 0, { "maxDepth is 1": 4 }],
    [{}, { chain: ["a"] }, 0, { "the rule led to this scan, and would loop": 4 }],
  ])("with %j after %j starts %i, and says why no more", (limits, from, count, skipped) => {
    const { children, decisions } = follow(planWith({ rules: ["a"], ...limits }), ports, from);
    expect([children.length, decisions]).toEqual([
      count,
      [{ rule: "a", started: children.map(({ id }) => id), skipped }],
    ]);
  });

  test("names its Jobs the same each time, and each differently", () => {
    const plan = planWith({ matchLabels: {} });
    const names = () => follow(plan, ports).children.map((child) => scanJob(contextOf(plan, child)).metadata.name);
    expect([new Set(names()).size, names()]).toEqual([6, names()]);
  });
});

/** The scans that the rules in these manifests start, after nmap has given that result. */
function firedBy(manifests: string[], result: string): string[] {
  const files = Object.fromEntries(manifests.map((file, index) => [`${index}.yaml`, fs.readFileSync(file, "utf8")]));
  const results = { type: "nmap-xml", location: "/home/securecodebox/out" };
  const scans = {
    types: ["nikto", "screenshooter"].map((name) => ({ name, image: name, command: [name], results })),
    runs: [{ name: "s", scanType: "nmap", cascades: { matchLabels: { "securecodebox.io/invasive": "non-invasive" } } }],
  };
  const plan = planFrom(scans, { manifests: Object.keys(files) }, files);
  const findings = [
    ...parseNmap(fs.readFileSync(result, "utf8")),
    port(2222, "ssh", { hostname: null }),
    { name: "a", category: "Subdomain", osi_layer: "NETWORK", severity: "LOW", location: "a.example.com" },
  ];
  return follow(plan, findings)
    .children.map(({ target }) => [target.scanType, ...target.parameters].join(" "))
    .sort();
}

test("rules in secureCodeBox's form load, and those with the chosen label fire", () => {
  expect(firedBy([fixture("cascading-rules.yaml")], fixture("nmap", "services.xml"))).toEqual([
    "nmap --top-ports 20 a.example.com",
    "ssh-audit --port=2222 192.0.2.7",
    "sslyze shop.example:443",
  ]);
});

testWithSamples("secureCodeBox's own rules load, and fire as written", () => {
  const rules = fs.readdirSync(sample("cascading-rules")).map((name) => sample("cascading-rules", name));
  expect(firedBy(rules, sample("nmap", "service-scan.xml"))).toEqual([
    "nikto -host example.com -port 443 -Tuning 1,2,3,5,7,b",
    "nikto -host example.com -port 80 -Tuning 1,2,3,5,7,b",
    "nmap -Pn a.example.com",
    "nuclei -u https://example.com:443",
    "screenshooter http://example.com:443",
    "screenshooter http://example.com:80",
    "ssh-audit 192.0.2.7 --port=2222",
    "sslyze --mozilla_config=intermediate example.com:443",
  ]);
});
