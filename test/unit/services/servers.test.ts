// Shared servers: in a config, in a program under mocks, and in an inventory.
import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import * as croft from "../../../components";
import { printable } from "../../../components/config/print";
import { formatProblem } from "../../../components/core/errors";
import { hostShape, machineShape } from "../../../components/hosts/schema";
import { slotFor } from "../../../components/hosts/slot";
import { combine, type Workload } from "../../../components/hosts/workload";
import { provider, refusalsOf, type Sections } from "../../../components/inventory-provider";
import { createMocks, valueOf } from "../../../testing";
import { load, mistakes } from "../../support/files";

const TYPES = ["docker, image: a", "postgresql", "s3"];
const HEAD = "name: acme\nrootDomain: acme.example\nservers:\n  - { name: main }\nservices:\n";
const app = (name: string, rest = "") => `  - { type: docker, name: ${name}, image: a, server: main, ${rest} }\n`;
const said = (config: string, environment?: string) =>
  mistakes(config, { environment }).map(({ location, ...problem }) => `${problem.line} ${formatProblem(problem)}`);
const one = (pattern: RegExp) => [expect.stringMatching(pattern)];

describe("in a config", () => {
  const MACHINE: Record<keyof typeof machineShape, string> = {
    hetznerLocation: "fsn1",
    hetznerInstanceType: "cx23",
    dataSize: "16",
    backupSize: "32",
    existingVolumes: "{ data: [old] }",
    extras: "{ packages: [htop] }",
    generation: "1",
    privateIp: "10.0.1.1",
    useFloatingIp: "false",
    protect: "true",
  };

  test.each(Object.keys(machineShape))("%s is the server's key, and is refused on a service there", (key) => {
    const given = `${key}: ${MACHINE[key]}`;
    expect(said(`name: acme\nservers: [{ name: main, ${given} }]`)).toEqual([]);
    for (const type of TYPES) {
      expect(said(`${HEAD}  - { type: ${type}, name: a, server: main,\n      ${given} }`)).toEqual(
        one(
          new RegExp(`^7 services\\[0\\].${key}: cannot be used together with "server"\n.*set it on the server "main"`),
        ),
      );
    }
  });

  const web = "endpoints: [{ containerPort: 80 }], domains: [shop.example]";
  test.each([
    [HEAD + app("a").replace("main", "mian"), /^6 .*server: there is no server named "mian".*\n.*did you mean "main"/],
    [HEAD + app("a") + app("b").replace("main", "a"), /^7 .*there is no server named "a" \(known: main\)/],
    [HEAD + app("a", "instances: 2"), /^6 .*instances: cannot be used together with "server"/],
    ...TYPES.map((type): [string, RegExp] => [
      `${HEAD.replace("main }", "main, stateless: true }")}  - { type: ${type}, name: a, server: main }`,
      /^6 .*"main" is stateless/,
    ]),
    [
      HEAD.replace(/rootDomain.*/, "") + ["a", "b"].map((it) => app(it, "endpoints: [{ containerPort: 80 }]")).join(""),
      /^7 .*port 80, for a site with no domain, which "a" also uses/,
    ],
    [HEAD + app("main"), /^6 .*"main" names both a server and a service/],
    [HEAD + app("a", "renamedFrom: main"), /^6 .*renamedFrom: .*keep the name "main"/],
    [HEAD + app("a", web) + app("b", web), /^7 .*shop.example is already a domain of "a"/],
    [HEAD + app("a").replace("server: main", "portOffset: 10000"), /^6 .*only on a shared server/],
    [HEAD + app("a", "portOffset: 80"), /^6 .*portOffset/],
    [HEAD + Array.from({ length: 26 }, (_, index) => app(`s${index}`)).join(""), /^31 .*has 25 services already/],
    ["name: acme\nservers:\n  - name: a\n  - name: a", /^4 servers\[1\]/],
    ["name: acme\nservers:\n  - name: a\n    instances: 2", /^4 .*unknown key "instances"/],
    ["name: acme\nservers:\n  - name: a\n  - { name: b, hetznerLocation: ash }", /^4 .*private network is in eu-/],
    ["name: a\nservers:\n  - { name: a, privateIp: 10.0.1.1 }\n  - { name: b, privateIp: 10.0.1.1 }", /^4 .*overlap/],
  ])("%#: a mistake names its line", (config, pattern) => expect(said(config)).toEqual(one(pattern)));

  test("a mistake in a server is not repeated for its services", () => {
    expect(said(HEAD.replace("main }", "main, dataSize: 1 }") + app("a"))).toEqual(one(/^4 servers\[0\].dataSize/));
  });

  test.each(["a b", "a/../b", "$(id)", "a\nb", "a'", "*", "-a", ""])("%j names no server", (text) => {
    for (const key of ["server", "movedFrom"]) {
      const service = { type: "docker", name: "web", image: "a", [key]: text };
      expect(said(JSON.stringify({ name: "a", services: [service] }))).toEqual(one(new RegExp(`${key}: got `)));
    }
    for (const key of ["name", "renamedFrom"]) {
      const servers = [{ name: "main", [key]: text }];
      expect(said(JSON.stringify({ name: "a", servers }))).toEqual(one(new RegExp(`${key}: got `)));
    }
  });

  const LAYERED = `name: acme
servers:
  - { name: main, hetzner_instance_type: cx33, data_size: 1TB }
services:
  - { type: postgresql, name: db, server: main, databases: [{ name: shop }] }
  - { type: docker, name: admin, server: main, image: a, links: [db] }
  - { type: docker, name: web, image: a, dataSize: 20 }
environments:
`;
  const staging = (override: string) => `${LAYERED}  staging: ${override}`;
  const inStaging = (override: string) => load(staging(override), { environment: "staging" });
  const names = (entries: { name: string }[]) => entries.map(({ name }) => name);

  test("an environment merges servers by name, and moves services on and off them", () => {
    const { servers, services } = inStaging(`
    servers: [{ name: spare }, { name: main, dataSize: 20 }]
    services: [{ name: db, server: null }, { name: web, server: spare, dataSize: null }]`);
    expect(servers).toEqual([{ name: "main", hetznerInstanceType: "cx33", dataSize: 20 }, { name: "spare" }]);
    expect(services.map(({ server }) => server)).toEqual([undefined, "main", "spare"]);
  });

  test("it is printed with the defaults of each machine, and without a server's secrets", () => {
    const extras = "{ files: [{ path: /etc/a, content: hush, secret: true }] }";
    const printed = printable(inStaging(`{ servers: [{ name: spare, extras: ${extras} }] }`)) as croft.LoadedConfig;
    const machines = [...printed.servers, ...printed.services].map(
      (it) => `${it.name} ${it.dataSize} ${it.generation}`,
    );
    expect(machines).toEqual([
      ...["main 1024 1", "spare 16 1"],
      ...["db undefined undefined", "admin undefined undefined", "web 20 1"],
    ]);
    expect(JSON.stringify(printed)).not.toContain("hush");
  });

  test("enabled: false leaves an entry out of one environment", () => {
    const override = "{ services: [{ name: admin, enabled: false }] }";
    expect(names(inStaging(override).services)).toEqual(["db", "web"]);
    expect(names(load(staging(override), { environment: "prod" }).services)).toEqual(["db", "admin", "web"]);
    const none = inStaging(`
    servers: [{ name: main, enabled: no }]
    services: [{ name: db, enabled: "\${env:DB:off}" }, { name: admin, enabled: false }]`);
    expect([none.servers, names(none.services)]).toEqual([[], ["web"]]);
  });

  test("an entry that is left out needs none of its variables and files, but its keys are checked", () => {
    const keys = 'image: "${env:IMAGE}", stopGracePeriod: "${env:GRACE}", env: { A: "${file:absent}" }';
    const override = (rest: string) => `{ services: [{ name: admin, ${keys}, ${rest} }] }`;
    expect(names(inStaging(override("enabled: false")).services)).toEqual(["db", "web"]);
    expect(said(staging(override("enabled: true")), "staging")).toHaveLength(3);
    expect(said(staging(override("enabled: false, imgae: a")), "staging")).toEqual(one(/did you mean "image"/));
  });

  const off = (name: string) => `{ name: ${name}, enabled: false }`;
  const needs = (line: number, at: string, name: string) =>
    expect.stringContaining(`${line} ${at}: needs "${name}", which has "enabled: false"`);
  test.each([
    [`{ services: [${off("db")}] }`, [needs(6, "services[1].links[0]", "db")]],
    ...["shop", "db/shop", "database:shop"].map((link): [string, unknown[]] => [
      `{ services: [${off("db")}, { name: admin, links: ["${link}"] }] }`,
      [needs(9, "services[1].links[0]", "db")],
    ]),
    [
      `{ services: [${off("admin")}, { name: web, image: null, from: admin }] }`,
      [needs(9, "services[2].from", "admin")],
    ],
    [`{ servers: [${off("main")}] }`, [needs(5, "services[0].server", "main"), needs(6, "services[1].server", "main")]],
    [
      `{ services: [${off("admin")}, { name: web, server: main }] }`,
      one(/^7 services\[2\].dataSize: cannot be used together/),
    ],
    [`{ services: [${off("admin")}, { name: db, server: admin }] }`, one(/^9 .*there is no server named "admin"/)],
    ["{ servers: [{ name: main, dataSize: 1 }] }", one(/^9 servers\[0\].dataSize/)],
  ])("the environment %s is refused at the right line", (override, expected) => {
    expect(said(staging(override), "staging")).toEqual(expected);
  });

  test("a server's misspelt key shows from another environment", () => {
    expect(said(staging("{ servers: [{ name: main, dataSzie: 20 }] }"), "prod")).toEqual(one(/^9 .*\n.*"dataSize"/));
  });
});

describe("in a program", () => {
  let mocks = createMocks();
  beforeEach(() => pulumi.runtime.setMocks((mocks = createMocks()), "acme", "prod"));
  afterEach(() => mocks.resources());

  const site = { image: "a:1", endpoints: [{ containerPort: 80 }] };
  const named = async (type: string) => (await mocks.resources(type)).map(({ name }) => name);

  test("each type runs on a Server, at its address and with no machine of its own", async () => {
    const server = new croft.Server("main", { rootDomain: "acme.example" });
    const databases = ["db", "other"].map((name) => new croft.PostgresqlService(name, { server }));
    const store = new croft.GarageService("store", { server });
    const web = new croft.DockerService("web", { ...site, server: "main", group: server.nodes.group });
    const address = await valueOf(server.address);
    for (const { summary } of [...databases, store, web]) {
      expect(await valueOf(summary)).toMatchObject({ servers: ["acme-prod-main-0"], addresses: [address] });
    }
    expect(new Set(databases.map(({ port }) => port)).size).toBe(2);
    expect(await named("hcloud:index/server:Server")).toEqual(["main-0-server"]);
    expect(await named("hcloud:index/volume:Volume")).toEqual(["main-0-backup", "main-0-data"]);
    expect(await named("hcloud:index/firewall:Firewall")).toEqual(["main-firewall"]);
  });

  test.each([
    [{ dataSize: 20 }, /dataSize: cannot be used together with "server"/],
    [{ transform: { server: {} } }, /transform.server: cannot be used together with "server"/],
    [{ rootDomain: "acme.example" }, /rootDomain: cannot be used together with/],
    [{ server: "main" }, /there is no server named "main"/],
    [{ name: "main" }, /names both a server and a service/],
  ])("a service with %j is refused", (args, message) => {
    const server = new croft.Server("main");
    expect(() => new croft.DockerService("web", { image: "a:1", server, ...args })).toThrow(message);
  });

  test("a service is in its server's group, and has data only where there is a volume", () => {
    const [server, group] = [new croft.Server("main", { stateless: true }), new croft.HostGroup("other")];
    expect(() => new croft.DockerService("a", { image: "a:1", server, group })).toThrow(
      "differs from the server's group",
    );
    expect(() => new croft.PostgresqlService("b", { server })).toThrow('"main" is stateless');
    expect(() => new croft.DockerService("c", { image: "a:1", server, stateless: true })).not.toThrow();
  });

  /** A plugin whose entries give their workload, and the folder of their data. */
  const schema = z.strictObject({ ...hostShape, type: z.literal("own"), runs: z.any(), folder: z.string().optional() });
  const own: croft.ServiceType<typeof schema> = {
    type: "own",
    schema,
    build(name, config, { group }, opts) {
      const { folder, runs } = config;
      const service = new pulumi.ComponentResource("test:index:Own", name, {}, opts);
      const data = folder === undefined ? undefined : ({ engine: "restic", folder, unit: "a.service" } as const);
      const args = { subject: `own "${config.name}"`, group: group(), config, named: false, stateless: !data, data };
      const fleet = croft.declareFleet(name, { ...args, workload: () => combine(runs as Workload) }, service);
      return Object.assign(service, { summary: croft.summarize("own", fleet, []) });
    },
  };
  function platform(entries: object[], top: object = {}, opts?: pulumi.ComponentResourceOptions) {
    const services = entries.map((entry, index) => ({ name: "abcdefgh"[index], server: "main", ...entry }));
    const servers = [{ name: "main" }, { name: "spare" }];
    const args = { name: "acme", servers, services, plugins: [{ services: [own] }], ...top };
    return new croft.Platform("p", args as croft.PlatformArgs, opts);
  }
  const web = { type: "docker", ...site };
  const listens = (port: number) => ({ type: "own", runs: { ports: [{ port, description: "own" }] } });
  const db = { type: "postgresql", databases: [{ name: "shop" }] };
  const root = { rootDomain: "acme.example" };

  test.each([
    ["port 80", [web, web], {}, /port 80, for a site with no domain, which "a" also uses\n.*set rootDomain/],
    ["a public port", [listens(5201), listens(5201)], {}, /use port 5201, which "a" also uses/],
    [
      "an offset",
      [db, db].map((it) => ({ ...it, portOffset: 10_000 })),
      {},
      /port 15432, which "a" also uses\n.*portOffset/,
    ],
    ["a unit", Array(2).fill({ type: "own", runs: { units: ["x.service"] } }), {}, /the unit x.service/],
    ["a file", Array(2).fill({ type: "own", runs: { files: [{ path: "/x", content: "" }] } }), {}, /the file \/x/],
  ])("two claims on %s are refused on one server, and pass on two", (_, [first, second], top, message) => {
    expect(() => platform([first, second], top)).toThrow(message);
    expect(() => platform([first, { ...second, server: "spare" }], top)).not.toThrow();
  });

  test("a site and a store cannot claim one domain", () => {
    const store = { type: "s3", buckets: [{ name: "www", publicAccess: true, publicAccessDomains: ["shop.example"] }] };
    expect(() => platform([{ ...web, domains: ["shop.example"] }, store], root)).toThrow(
      /the domain shop.example, which "a" also uses/,
    );
  });

  test.each([22, 80, 443])("port %d is the server's own", (port) => {
    expect(() => platform([listens(port)])).toThrow(`use port ${port}, which the server itself also uses`);
  });

  test("a plugin's type opens its port at the server's firewall, and keeps its data in its slot", async () => {
    const folder = slotFor({ name: "b", server: "main" }).data;
    const { services } = platform([listens(5201), { type: "own", runs: {}, folder }]);
    expect(await valueOf(services.a.summary)).toMatchObject({ servers: ["acme-prod-main-0"] });
    const firewalls = await mocks.resources("hcloud:index/firewall:Firewall");
    expect(firewalls.map(({ name, inputs }) => [name, inputs.rules.flatMap(({ port }) => port ?? []).sort()])).toEqual([
      ["p-main-firewall", ["22", "443", "5201", "80"]],
      ["p-spare-firewall", ["22", "443", "80"]],
    ]);
  });

  test.each([
    { folder: "/storage/data", runs: {} },
    { folder: "/storage/data/services/ab", runs: {} },
    { runs: { files: [{ path: "/usr/local/lib/croft/check.sh", content: "" }] } },
  ])("one that was written for a server of its own is refused: %j", (entry) => {
    expect(() => platform([{ type: "own", ...entry }])).toThrow("outside its own folders");
  });

  test("a port cannot be opened once the server's firewall is declared", async () => {
    const { nodes } = new croft.Server("main");
    await mocks.resources();
    const config = schema.parse({ name: "late", server: "main", ...listens(5201) });
    const context = { group: () => nodes.group } as Parameters<typeof own.build>[2];
    expect(() => own.build("late", config, context, {})).toThrow("with no await between them");
  });

  test("enabled: false declares nothing of an entry", async () => {
    const servers = [{ name: "main" }, { name: "spare", enabled: false }];
    const made = platform([web, { ...db, enabled: false }, { ...listens(5201), enabled: false }], { servers });
    expect([Object.keys(made.servers), Object.keys(made.services)]).toEqual([["main"], ["a"]]);
    expect((await mocks.resources()).filter(({ name }) => /^p-(b|c|spare)(-|$)/.test(name))).toEqual([]);
  });
});

describe("in an inventory", () => {
  const scope = { cloud: "acme", environment: "prod" };
  const held = (name: string, rest: object) => ({
    ...{ id: name, name, type: "DockerService", scope, instances: 1, stateless: false, parts: {}, ...rest },
  });
  const on = (server: string, rest: object = {}) => held("web", { on: server, ...rest });
  const alone = (protect: boolean, rest: object = {}) => held("web", { parts: { "the volume": protect }, ...rest });
  const server = (name: string, rest: object = {}) =>
    held(name, { type: "Server", parts: { "the volume": true }, ...rest });
  const sections = (entries: { id: string }[]) =>
    ({ services: Object.fromEntries(entries.map((entry) => [entry.id, entry])) }) as Sections;

  test.each([
    ["a service leaves a shared server", [on("a")], [], null],
    ["it is renamed", [on("a")], [on("a", { id: "site", name: "site" })], /leave its data behind.*"renamedFrom: web"/],
    ["it is renamed with the key", [on("a")], [on("a", { name: "site" })], null],
    [
      "it gets another type",
      [on("a")],
      [on("a", { type: "GarageService" })],
      /A service of another type would take over the folders/,
    ],
    ["it moves to another", [on("a")], [on("b")], /data on the server "a".*give it "movedFrom: a"/],
    ["it moves with the key", [on("a")], [on("b", { movedFrom: "a" })], null],
    ["it moves with a wrong key", [on("a")], [on("b", { movedFrom: "c" })], /"movedFrom: a"/],
    ["it goes back after a move that may have failed", [on("b", { movedFrom: "a" })], [on("a")], null],
    ["it moves again with the old key", [on("b", { movedFrom: "a" })], [on("c", { movedFrom: "a" })], /movedFrom: b/],
    ["it moves with no data", [on("a", { stateless: true })], [on("b", { stateless: true })], null],
    ["it gets a server of its own", [on("a")], [alone(true)], /give it "movedFrom: a"/],
    ["it gets one with the key", [on("a")], [alone(true, { movedFrom: "a" })], null],
    ["it leaves its own", [alone(true)], [on("a")], /"protect: false".*"movedFrom: web"/],
    [
      "it leaves it while protected",
      [alone(true)],
      [on("a", { movedFrom: "web" })],
      /The move of "web" would end by deleting the volume.*"protect: false"/,
    ],
    ["it leaves it unprotected", [alone(false)], [on("a")], / give it "movedFrom: web"/],
    ["it leaves it with the key", [alone(false)], [on("a", { movedFrom: "web" })], null],
    ["two instances leave", [alone(false, { instances: 2 })], [on("a", { movedFrom: "web" })], /"instances: 1"/],
    ["a server is removed", [server("a")], [], /Removing the server "a" would delete the volume/],
    ["it is removed once unprotected", [server("a", { parts: { "the volume": false } })], [], null],
    [
      "a server is renamed",
      [server("a")],
      [server("b")],
      /The server "a" would be removed with its data.*"renamedFrom: a"/,
    ],
    [
      "it is made stateless",
      [server("a")],
      [server("a", { stateless: true, parts: {} })],
      /protected resources of the server "a"/,
    ],
  ])("%s", (_, olds, news, pattern) => {
    const found = refusalsOf(sections(olds), sections(news)).map(({ message, fix }) => `${message} ${fix}`);
    expect(found).toEqual(pattern ? one(pattern) : []);
  });

  /** The refusal of the last of these inventories, each of which has the servers a and b unless it names its own. */
  async function after(...steps: { id: string; type: string }[][]): Promise<string | undefined> {
    let olds = {};
    for (const step of steps) {
      const servers = step.some(({ type }) => type === "Server") ? [] : ["a", "b"].map(open);
      const checked = await provider.check(olds as never, { holdings: sections([...servers, ...step]) }).catch(String);
      if (typeof checked === "string") return step === steps.at(-1) ? checked : "too early";
      olds = checked.inputs;
    }
    return undefined;
  }
  const open = (name: string) => server(name, { parts: {} });
  const stateless = { stateless: true };

  test.each([
    ["on its server", [[], [on("a")]], false],
    ["on another", [[], [], [on("b")]], true],
    ["on another with movedFrom, which would copy nothing", [[], [on("b", { movedFrom: "a" })]], true],
    ["on one of its own", [[], [alone(true)]], true],
    ["on another, where it was stateless meanwhile", [[on("b", stateless)], [on("b")]], true],
    ["on another as stateless", [[], [on("b", stateless)]], false],
    ["on its server, and then moves", [[], [on("a")], [on("b", { movedFrom: "a" })], [on("b")]], false],
    ["on another, with its server gone", [[], [open("b"), on("b")]], false],
  ])("a service that has left its data comes back %s", async (_, steps, refused) => {
    const refusal = expect.stringMatching(/has left its data on the server "a".*\n.*"movedFrom: a"/);
    expect(await after([on("a")], ...steps)).toEqual(refused ? refusal : undefined);
  });
});
