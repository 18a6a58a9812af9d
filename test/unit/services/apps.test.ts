import fc from "fast-check";
import { printable } from "../../../components/config/print";
import { registryOf } from "../../../components/services/docker/workload";
import { domainsOf } from "../../../components/hosts/domains/names";
import { ruleset } from "../../../components/hosts/base/firewall";
import { caddyfile } from "../../../components/hosts/base/caddyfile";
import { provider as stop, type StopProps } from "../../../components/hosts/hetzner/stop-provider";
import { isRange } from "../../../components/core/ranges";
import { load, mistakes } from "../../support/files";

const web = { type: "docker", name: "web", image: "app:1", endpoints: [{ containerPort: 80 }] };
const config = (service: object, more: object = {}, ...others: object[]): string =>
  JSON.stringify({ name: "acme", rootDomain: "acme.example", ...more, services: [{ ...web, ...service }, ...others] });

test("env is another name for environmentVars", () => {
  expect(load(config({ env: { A: "b" } }))).toEqual(load(config({ environmentVars: { A: "b" } })));
});

test("a registry's password is not printed", () => {
  const loaded = load(config({ registry: { username: "robot", password: "hush" } }));
  expect(JSON.stringify(printable(loaded))).not.toContain("hush");
});

test.each<[string, string]>([
  [config({ env: { A: "b" }, environmentVars: { C: "d" } }), "are the same key"],
  [config({ registry: { username: "a:b", password: "c" } }), "no colon"],
  [config({ domains: ["localhost"] }), "public domain name"],
  [config({ domains: ["192.0.2.1"] }), "public domain name"],
  [config({ domains: ["a.example {"] }), "lower-case letters"],
  [config({ domains: ["a.example"], endpoints: [] }), "needs an endpoint"],
  [config({ domains: [{ name: "a.example", zone: "b.example" }] }), "not in the zone b.example"],
  [config({ domains: ["a.example", { name: "a.example" }] }), 'already a domain of "web"'],
  [
    config({ domains: ["a.example"] }, {}, { ...web, name: "api", domains: ["a.example"] }),
    'already a domain of "web"',
  ],
  [config({ stateless: true, existingVolumes: { data: ["a"] } }), 'together with "stateless"'],
  [config({ existingVolumes: { data: ["a", "b"] } }), "there is no instance 1"],
  [config({ existingVolumes: { data: ["a"], backup: ["a"] } }), '"a" is named twice'],
  [config({}, { hosts: { network: "theirs" } }), 'is required in the existing network "theirs"'],
  [config({ privateIp: "192.168.1.254", instances: 2 }, { hosts: { network: "theirs" } }), "no room for 2"],
  [config({ privateIp: "8.8.8.8" }, { hosts: { network: "theirs" } }), "private IPv4 address"],
  [config({}, { hosts: { sshAllowFrom: [] } }), "must not be empty"],
  [config({}, { hosts: { sshAllowFrom: ["192.0.2.1/24"] } }), "starts at its first address"],
  [config({}, { hosts: { sshAllowFrom: ["192.0.2.1 accept"] } }), "must be an IP address"],
  [config({}, { hosts: { sshAllowFrom: ["2001:db8::/32"] } }), "no IPv4 range"],
])("%s is refused", (text, words) => {
  expect(mistakes(text)).toMatchObject([{ message: expect.stringContaining(words) }]);
});

test("a domain's records are Croft's where its zone is at Hetzner", () => {
  const site = { environment: "prod", rootDomain: "x.acme.example", dnsZone: "acme.example" };
  const domains = [
    "acme.example",
    "notacme.example",
    { name: "a.other.example", zone: "other.example" },
    { name: "b.acme.example", zone: false as const },
  ];
  expect(domainsOf({ name: "web", domains }, site)).toEqual([
    { name: "acme.example", zone: "acme.example" },
    { name: "notacme.example" },
    { name: "a.other.example", zone: "other.example" },
    { name: "b.acme.example" },
    { name: "web.prod.x.acme.example", zone: "acme.example" },
  ]);
  expect(domainsOf({ name: "web" }, { environment: "prod" })).toEqual([]);
});

test.each([
  ["nginx:1.29", "https://index.docker.io/v1/"],
  ["team/app", "https://index.docker.io/v1/"],
  ["docker.io/team/app", "https://index.docker.io/v1/"],
  ["ghcr.io/team/app:1", "ghcr.io"],
  ["registry:5000/app", "registry:5000"],
])("the login for %s is filed under %s", (image, key) => expect(registryOf(image)).toBe(key));

test("a range is valid exactly where Hetzner takes it", () => {
  const IPV6 = { "::": 0n, "2001:db8::": 0x20010db8n << 96n, "2001:db8::8000:0": (0x20010db8n << 96n) + (1n << 31n) };
  const numberOf = (address: string) => address.split(".").reduce((sum, octet) => 256n * sum + BigInt(octet), 0n);
  const ranges = fc.tuple(fc.oneof(fc.ipV4(), fc.constantFrom("10.0.0.0", ...Object.keys(IPV6))), fc.nat(130));
  fc.assert(
    fc.property(ranges, ([address, prefix]) => {
      const [bits, value] = IPV6[address] === undefined ? [32, numberOf(address)] : [128, IPV6[address]];
      expect(isRange(`${address}/${prefix}`)).toBe(prefix <= bits && value % (1n << BigInt(bits - prefix)) === 0n);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a limited port is not among those open to all, and may be opened to a private address", () => {
  const rules = ruleset([{ port: 22, description: "", from: ["10.0.9.9/32", "2001:db8::/32"] }]);
  expect(rules).toMatch(
    /ip saddr 10\.0\.9\.9\/32 tcp dport 22 accept\s+ip6 saddr 2001:db8::\/32 tcp dport 22 accept\s+ip saddr 10\.0\.0\.0\/16 drop\s+drop\s+\}/,
  );
});

test("a challenge that was passed on goes only to later siblings", () => {
  const relays = (before: string[], after: string[]) =>
    String(caddyfile([{ domain: "a.example", upstream: 1 }], { siblings: { before, after } })).match(
      /(?<=handle.*\s+)(reverse_proxy.*80|respond 404)/g,
    );
  expect(relays(["a"], ["c", "d"])).toEqual(["reverse_proxy c:80 d:80", "reverse_proxy a:80 c:80 d:80"]);
  expect(relays(["a", "b"], [])).toEqual(["respond 404", "reverse_proxy a:80 b:80"]);
  expect(relays([], [])).toEqual(["respond 404", "respond 404"]);
});

test.each<[string, Partial<StopProps>, boolean]>([
  ["nothing changes", {}, false],
  ["Hetzner has another type than the state", { resize: { serverId: 1, api: {} } }, true],
  ["the config catches up with a change by hand", { serverType: "cx33" }, true],
])("the step that resizes runs again: %s", async (_, change, changes) => {
  const login = { server: "web-0", address: "", hostKey: "", clientKey: "", connectTimeout: 1, renderTo: "." };
  const olds = { serverType: "cx23", stoppedAt: "never" };
  expect(await stop.diff?.("id", olds, { ...login, serverType: "cx23", ...change })).toEqual({ changes });
});
