// The keys of a whole product: what is refused, what is declared for it, and what it costs.
import * as pulumi from "@pulumi/pulumi";
import { Platform } from "../../../components";
import { formatProblem } from "../../../components/core/errors";
import { visitOf } from "../../../components/hosts/base/access-log";
import { centsOf, pricesIn } from "../../../components/hosts/hetzner/prices";
import { undeclaredPorts } from "../../../components/scans/exposure";
import { jdbcUrl } from "../../../components/services/links/variables";
import { planMachines } from "../../../components/services/machines";
import { registry } from "../../../components/services/registry";
import { SERVER_TYPES } from "../../../sandbox/plugins/hcloud/catalog";
import { pricing } from "../../../sandbox/plugins/hcloud/pricing";
import { createMocks, valueOf } from "../../../testing";
import { read } from "../../support/docs";
import { load, mistakes } from "../../support/files";

const EXAMPLE = read("examples/product.yaml");
const web = { type: "docker", name: "web", image: "a", endpoints: [{ containerPort: 80 }] };
const configOf = (keys: object) => JSON.stringify({ name: "acme", rootDomain: "acme.example", ...keys });
const said = (keys: object) => mistakes(configOf(keys)).map(formatProblem);
const tcp = (publicPort?: number, containerPort = 7000) => ({ containerPort, type: "tcp", publicPort });
const redirect = (name: string, redirectTo: string) => ({ name, redirectTo });
const login = (keys: object) => ({ access: { basicAuth: { username: "ann", password: "p", ...keys } } });

test.each([
  [{ endpoints: [{ containerPort: 80, publicPort: 8443 }] }, 'add "type: tcp"'],
  [{ endpoints: [tcp(22)] }, "22 is the port of SSH"],
  [{ endpoints: [tcp(5000), tcp(5000, 7001)] }, "5000 is already used by an earlier endpoint"],
  [{ endpoints: [{ containerPort: 80 }, tcp(8000)] }, "8000 is already used by the service"],
  [{ endpoints: [tcp(5000)], access: { public: false } }, 'cannot be used together with "public: false"'],
  [{ endpoints: [tcp()], domains: ["a.example"] }, "needs an http endpoint or a publicPort"],
  [{ endpoints: [tcp(5000)], healthCheck: { path: "/" } }, "needs an http endpoint"],
  [{ endpoints: [tcp(5000)], ...login({}) }, "needs an http endpoint"],
  [{ domains: ["a.example"], access: { public: false } }, 'cannot be used together with "public: false"'],
  [{ domains: [{ name: "a.example", containerPort: 81 }] }, "81 is not the port of an http endpoint"],
  [{ domains: [redirect("a.example", "a.example")] }, "redirects back to a.example"],
  [{ domains: [redirect("a.example", "https://b.example")] }, "no scheme or path"],
  [{ domains: [redirect("a.example", "b.example 200\n}")] }, "redirectTo"],
  [{ domains: [redirect("a.example", "{env.HOME}.example")] }, "redirectTo"],
  [{ domains: [redirect("a.example", "../../etc/x.example")] }, "redirectTo"],
  [{ access: { from: [] } }, "access.from"],
  [{ access: { from: ["192.0.2.7/24"] } }, "starts at its first address"],
  [login({ username: "import" }), 'not "import"'],
  [login({ username: "{env.HOME}" }), "username"],
  [login({ password: "p\n" }), "line break"],
  [login({ password: "é".repeat(37) }), "at most 72 bytes"],
  [{ resources: { memory: 512 } }, "write it like 512Mi"],
  [{ resources: { memory: "1Mi" } }, "from 6Mi"],
  [{ resources: { cpus: "500m" } }, "such as 0.5"],
  [{ access: { basicAuth: "team:word" } }, "like { username: team"],
  [{ endpoints: [8080] }, "like { containerPort: 8080 }"],
  [{ maxBodySize: 10 }, "like 10Mi"],
  [{ public: false }, 'move it under "access"'],
  [{ memory: "1Gi" }, 'move it under "resources"'],
  [{ user: "a b" }, "must be a user"],
  [{ entrypoint: ["${secret:token}"] }, "holds a secret"],
])("%j is refused", (keys, words) => {
  expect(said({ services: [{ ...web, ...keys }] })).toEqual([expect.stringContaining(words)]);
});

test.each([
  [{ services: [{ type: "valkey", name: "q", settings: { requirepass: "x" } }] }, "Croft manages"],
  [{ services: [{ type: "valkey", name: "q", cache: true, backup: {} }] }, 'cannot be used together with "cache"'],
  [
    { servers: [{ name: "s", stateless: true }], services: [{ type: "valkey", name: "q", server: "s" }] },
    "has no volume",
  ],
  [{ services: [{ type: "redis", name: "q" }] }, 'use "valkey"'],
  [{ hosts: { trustedProxies: ["0.0.0.0/0"] } }, "not the whole internet"],
  [
    { services: [{ type: "s3", name: "s", buckets: [{ name: "abc", cors: [{ origins: ["https://A.example/"] }] }] }] },
    "write https://a.example",
  ],
])("%j is refused", (keys, words) => expect(said(keys)).toEqual([expect.stringContaining(words)]));

test("two services on one server cannot have one public port, unless their protocols differ", () => {
  const beside = (server: string, type: string) =>
    said({
      servers: [{ name: "s" }, { name: "t" }],
      services: [
        { ...web, name: "a", server: "s", endpoints: [tcp(5000)] },
        { ...web, name: "b", server, endpoints: [tcp(), { containerPort: 7001, type, publicPort: 5000 }] },
      ],
    });
  expect(beside("s", "tcp")).toEqual([
    expect.stringContaining('services[1].endpoints[1].publicPort: on "s" it would use port 5000, which "a" also uses'),
  ]);
  expect([beside("s", "udp"), beside("t", "tcp")]).toEqual([[], []]);
});

// A preview says what it would order.
beforeAll(() => void jest.spyOn(console, "log").mockImplementation(() => undefined));

/** What a preview of it declares, and warns of. */
async function declared(config: string, environment = "prod") {
  const [mocks, resources] = [createMocks(), []];
  const serverTypes = SERVER_TYPES.map((type) => ({ ...type, locations: [{ name: "fsn1", available: true }] }));
  await pulumi.runtime.setMocks(
    {
      newResource: (resource) => (resources.push(resource), mocks.newResource(resource)),
      call: (call) => (call.token.endsWith("getServerTypes") ? { serverTypes } : mocks.call(call)),
    },
    "acme",
    environment,
  );
  pulumi.runtime.setConfig("secret:staging-password", "word");
  const warn = jest.spyOn(console, "warn").mockImplementation(() => undefined);
  const loaded = load(config, { environment });
  const platform = new Platform("p", loaded);
  const [summary, urls] = [await valueOf(platform.summary), await valueOf(platform.urls)];
  await pulumi.runtime.waitForRPCs();
  const warnings = warn.mock.calls.flat().filter((line) => String(line).includes("limits"));
  warn.mockRestore();
  const all = (kind: string) => resources.filter(({ type }) => type.endsWith(`:${kind}`)).map(({ inputs }) => inputs);
  return { loaded, summary, urls, warnings, all };
}

test("the example has under 60 lines, and its staging has one site", async () => {
  expect(EXAMPLE.split("\n").length).toBeLessThan(60);
  const { urls, warnings, all } = await declared(EXAMPLE, "staging");
  expect([urls, warnings]).toEqual([{ web: "https://web.staging.acme.example" }, []]);
  expect(all("Server").filter(({ serverType }) => serverType)).toHaveLength(1);
});

test("Hetzner's firewall and the exposure scan know the public ports, by protocol", async () => {
  const endpoints = [tcp(5000), { containerPort: 53, type: "udp", publicPort: 53 }, tcp(undefined, 7001)];
  const { summary, all } = await declared(configOf({ services: [{ ...web, endpoints }] }));
  expect(all("Firewall")[0].rules.map(({ protocol, port = "" }) => protocol + port)).toEqual([
    "icmp",
    "tcp22",
    "tcp5000",
    "udp53",
  ]);
  expect(all("HostCertificates")).toEqual([]);
  const { ports, udpPorts } = summary.services.web;
  const open = ["tcp 5000", "udp 5000", "tcp 53", "udp 53"].map((it) => {
    const [protocol, port] = it.split(" ");
    return {
      category: "Open Port",
      attributes: { protocol, port: Number(port), state: "open", ip_addresses: ["192.0.2.7"] },
    };
  });
  expect(undeclaredPorts(open, [{ addresses: ["192.0.2.7"], ports, udpPorts }]).map(({ name }) => name)).toEqual([
    "Undeclared open port: 5000/udp",
    "Undeclared open port: 53/tcp",
  ]);
});

test("a service that is not public has no name, and no open port but SSH", async () => {
  const { summary, all } = await declared(configOf({ services: [{ ...web, access: { public: false } }] }));
  expect(summary.services.web).toMatchObject({ ports: [22], urls: [] });
  expect(all("ZoneRrset")).toEqual([]);
});

test("preview warns once the limits, with Valkey's, add up to more than the server has", async () => {
  const warningsAt = async (memory: string, cpus: number) => {
    const apps = ["a", "b"].map((name) => ({
      type: "docker",
      name,
      image: "a",
      server: "main",
      resources: { memory, cpus },
    }));
    const services = [...apps, { type: "valkey", name: "queue", server: "main" }];
    return (await declared(configOf({ servers: [{ name: "main" }], services }))).warnings;
  };
  expect(await warningsAt("1792m", 1)).toEqual([]);
  expect(await warningsAt("2GB", 1.5)).toEqual([
    expect.stringContaining("memory limits add up to 4.5 GiB, but a cx23 has 4"),
    expect.stringContaining("CPU limits add up to 3, but a cx23 has 2"),
  ]);
});

describe("the bill", () => {
  const services = [
    { ...web, instances: 2, dataSize: 20, hetznerInstanceType: "cx33" },
    { ...web, name: "stateless", stateless: true },
    { ...web, name: "off", enabled: false },
    { type: "valkey", name: "cache", cache: true },
    { type: "valkey", name: "queue", backup: { enabled: false } },
    { type: "postgresql", name: "db", backupSize: 50 },
    { ...web, name: "tenant", server: "main" },
  ];

  test.each([EXAMPLE, configOf({ servers: [{ name: "main" }, { name: "bare", stateless: true }], services })])(
    "counts the servers and volumes that a preview declares (%#)",
    async (config) => {
      const { loaded, all } = await declared(config);
      const machines = planMachines(loaded, registry());
      expect(machines.map(({ type }) => type).sort()).toEqual(
        all("Server")
          .flatMap(({ serverType }) => serverType ?? [])
          .sort(),
      );
      expect(machines.flatMap(({ volumes }) => volumes.map(({ size }) => size)).sort()).toEqual(
        all("Volume")
          .map(({ size }) => size)
          .sort(),
      );
    },
  );

  test("takes each price from the list, for the server's location", () => {
    const prices = pricesIn({ pricing: pricing() });
    const machine = { name: "main", type: "cpx22", location: "sin" };
    expect(centsOf(prices, machine, 48)).toEqual({ server: 900, addresses: 75, volumes: 240 });
    expect(() => centsOf(prices, { ...machine, type: "cx23" }, 0)).toThrow(
      /no price for a cx23 in sin.*one of: cpx12/s,
    );
    expect(() => pricesIn({ pricing: { currency: "EUR" } })).toThrow("an unexpected format");
  });
});

test("a JDBC URL has the login as parameters, and keeps the TLS settings", () => {
  expect(
    jdbcUrl("postgresql://a%40b:p%26%2B%20q@[2001:db8::1]:5432/my%20db?sslmode=verify-full&sslrootcert=/ca.crt&x=1"),
  ).toBe(
    "jdbc:postgresql://[2001:db8::1]:5432/my%20db?user=a%40b&password=p%26%2B%20q&sslmode=verify-full&sslrootcert=/ca.crt",
  );
});

test("a request that got no answer has no status in the access log", () => {
  const request = { remote_ip: "192.0.2.7", method: "GET", host: "a.example", uri: "/" };
  const line = JSON.stringify({ ts: 1, request, user_id: "ann", status: 0, size: 0, duration: 40 });
  expect(visitOf(line)).toMatchObject({ address: "192.0.2.7", status: null });
});
