// Shared servers under the real engine, with hosts that are only rendered. Each test starts from what the one before it left.
import fs from "node:fs";
import path from "node:path";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { changes, createProject, sandboxEnv, type Step, type TestProject, uniqueName } from "../support";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));`;

const cloud = uniqueName("share");
const project = createProject({ name: cloud, program });
const app = { type: "docker", image: "app:1" };
const site = { ...app, endpoints: [{ containerPort: 80 }] };

type Entries = Record<string, object | null>;
let entries: Entries = {
  main: {},
  spare: {},
  db: { type: "postgresql", server: "main", databases: [{ name: "shop" }] },
  store: { type: "s3", server: "main", buckets: [{ name: "files" }] },
  web: { ...site, server: "main", links: ["db", "store"], release: ["migrate"] },
  worker: { type: "docker", server: "main", from: "web", stateless: true },
  blog: { ...site, server: "main", stateless: true },
  wiki: { ...app, server: "main" },
  notes: { ...app, server: "main" },
  lone: app,
};

/** `null` removes an entry. One with no type is a server. */
function configure(change: Entries): Entries {
  const merged = Object.entries(change).map(([name, keys]) => [name, keys && { ...entries[name], ...keys }]);
  const next: Entries = { ...entries, ...Object.fromEntries(merged) };
  const all = Object.entries(next).flatMap(([name, keys]) => (keys ? [{ name, ...keys }] : []));
  const [servers, services] = [false, true].map((typed) => all.filter((entry) => "type" in entry === typed));
  const top = { name: cloud, rootDomain: `${cloud}.example`, hosts: { renderTo: "hosts" } };
  project.write({ "cloud.yaml": JSON.stringify({ ...top, servers, services }) });
  return next;
}

async function up(change: Entries): Promise<Step[]> {
  entries = configure(change);
  return (await project.up()).steps;
}

/** With no preview before it, so that a refusal which came late would show as a change. */
async function refusal(change: Entries): Promise<string> {
  configure(change);
  const { status, output, steps } = await project.up({ mayFail: true });
  expect([status !== 0, changes(steps)]).toEqual([true, []]);
  expect(output).not.toMatch(/unprotect|\n\s+at /);
  return output;
}

function atHetzner(kind: "servers" | "volumes", prefix = cloud): Record<string, number> {
  const own = readProject(sandboxEnv.CROFT_SANDBOX_DIR)[kind].filter(({ name }) => name.startsWith(prefix));
  return Object.fromEntries(own.map(({ name, id }) => [name.replace(`${prefix}-test-`, ""), id]));
}

/** The changes to anything but these services, and the platform's own records. */
const beside = (steps: Step[], ...services: string[]) =>
  changes(steps).filter((step) => !new RegExp(` p-(${services.join("|")}|inventory|backup-keys)(-|$)`).test(step));

const slotsOn = (server: string) =>
  fs.readdirSync(path.join(project.dir, "hosts", `${cloud}-test-${server}-0`, "etc/croft/services")).sort();

/** The key that each release hands to its host. */
async function backupKeys(of: TestProject, releases: string[]): Promise<(string | undefined)[]> {
  const resources = await of.resources();
  return releases.map((release) => {
    const files = JSON.stringify(resources.find(({ name }) => name === `${release}-0-release`)?.inputs.files);
    return /\bKEY='(\w{48})'/.exec(files.replaceAll("\\n", " "))?.[1];
  });
}
const WITH_DATA = ["p-db", "p-store", "p-web"];
let keys: unknown[];

test("one up puts every type on one server, and a second changes nothing", async () => {
  await up({});
  expect(Object.keys(atHetzner("servers")).sort()).toEqual(["lone-0", "main-0", "spare-0"]);
  expect(slotsOn("main")).toEqual(["blog", "db", "notes", "store", "web", "wiki", "worker"]);
  keys = await backupKeys(project, WITH_DATA);
  expect(new Set(keys.filter(Boolean)).size).toBe(3);
  expect(changes(await up({}))).toEqual([]);
});

test("a release command holds up only the services that share a store with it", async () => {
  const waiting = (await project.resources()).filter(
    ({ name, dependencies = [] }) =>
      name.endsWith("-0-release") && dependencies.some((urn) => urn.endsWith("::p-web-release-command")),
  );
  expect(waiting.map(({ name }) => name).sort()).toEqual(["p-web-0-release", "p-worker-0-release"]);
});

test("a preview refuses two claims on a port", async () => {
  configure({ db: { portOffset: 10_000 }, second: { type: "postgresql", server: "main", portOffset: 10_000 } });
  const { status, output } = await project.preview({ mayFail: true });
  expect([status !== 0, output]).toEqual([
    true,
    expect.stringMatching(/port 15432, which "db" also uses\n.*portOffset/),
  ]);
});

test("a bare move in each direction, and a bare rename, are refused before the first change", async () => {
  const moves = { lone: { server: "main" }, wiki: { server: "spare" }, notes: { server: undefined } };
  const renames = { store: { name: "objects" }, web: { links: ["db", "objects"] }, blog: { image: "app:2" } };
  const output = await refusal({ ...moves, ...renames });
  expect(output).toMatch(/"lone" has its data on the server "lone".*\n.*"protect: false".*"movedFrom: lone"/);
  expect(output).toMatch(/"wiki" has its data on the server "main".*\n.*"movedFrom: main".*docs\/servers.md/);
  expect(output).toMatch(/"notes" has its data on the server "main".*\n.*"movedFrom: main"/);
  expect(output).toMatch(/"store" would be removed and leave its data behind.*\n.*"renamedFrom: store"/);
});

test("enabled: false guards data as removal does", async () => {
  const removed = await refusal({ spare: null, lone: null });
  const disabled = await refusal({ spare: { enabled: false }, lone: { enabled: false } });
  const reasons = (output: string) => [...new Set(output.match(/Removing the .*\n +fix: .*up again/g))].sort();
  expect(reasons(disabled)).toEqual(reasons(removed));
  expect(reasons(removed)).toEqual([
    expect.stringMatching(/the server "spare" would delete .*spare-0-data.*\n.*"protect: false"/),
    expect.stringMatching(/the service "lone" would delete .*lone-0-data/),
  ]);
});

test("one up removes services with data, deletes no volume, and changes no neighbour", async () => {
  const volumes = atHetzner("volumes");
  const before = entries;
  const removal = await up({ db: null, store: { enabled: false }, web: null, worker: null });
  expect(beside(removal, "db", "store", "web", "worker")).toEqual([]);
  expect(changes(removal)).toEqual(expect.arrayContaining(WITH_DATA.map((name) => `delete ${name}-on-main`)));
  expect([atHetzner("volumes"), slotsOn("main")]).toEqual([volumes, ["blog", "notes", "wiki"]]);

  const elsewhere = { store: { enabled: true, server: "spare", movedFrom: "main" } };
  expect(await refusal(elsewhere)).toContain('"store" has left its data on the server "main"');

  const addition = await up({ ...before, store: { enabled: true } });
  expect(beside(addition, "db", "store", "web", "worker")).toEqual([]);
  expect(await backupKeys(project, WITH_DATA)).toEqual(keys);
});

/** Whether these steps all ran, in this order. */
function expectOrder(steps: Step[], ...wanted: string[]): void {
  expect(steps.map(({ op, name }) => `${op} ${name}`).filter((step) => wanted.includes(step))).toEqual(wanted);
}

test("services move in the ways that the refusals name, and start at the new place before the old one goes", async () => {
  const moving = ["p-wiki", "p-notes", "p-lone"];
  const before = await backupKeys(project, moving);
  const first = await up({
    blog: { server: "spare" },
    wiki: { server: "spare", movedFrom: "main" },
    notes: { server: undefined, movedFrom: "main" },
    lone: { protect: false },
  });
  for (const name of ["p-blog", "p-wiki"]) {
    expectOrder(first, `create ${name}-on-spare`, `update ${name}-0-release`, `delete ${name}-on-main`);
  }
  expectOrder(first, "create p-notes-0-server", "update p-notes-0-release", "delete p-notes-on-main");
  expect(beside(first, "blog", "wiki", "notes", "lone")).toEqual([]);

  const second = await up({ lone: { server: "main", movedFrom: "lone", protect: undefined } });
  expectOrder(second, "create p-lone-on-main", "update p-lone-0-release", "delete p-lone-0-data");
  expect(beside(second, "lone")).toEqual([]);
  expect(Object.keys(atHetzner("servers")).sort()).toEqual(["main-0", "notes-0", "spare-0"]);
  expect([slotsOn("main"), slotsOn("spare")]).toEqual([
    ["db", "lone", "store", "web", "worker"],
    ["blog", "wiki"],
  ]);
  expect([before.filter(Boolean).length, await backupKeys(project, moving)]).toEqual([3, before]);
});

test("a bare move back is refused at preview, although the old movedFrom is still there", async () => {
  configure({ wiki: { server: "main" } });
  const { status, output } = await project.preview({ mayFail: true });
  expect([status !== 0, output]).toEqual([true, expect.stringContaining('"movedFrom: spare"')]);
});

test("a server and a service on it are renamed, and nothing is made or deleted", async () => {
  const tenants = { blog: { server: "edge" }, wiki: { server: "edge" } };
  expect(await refusal({ ...tenants, spare: { name: "edge" } })).toContain('"renamedFrom: spare"');
  const steps = await up({
    ...tenants,
    spare: { name: "edge", renamedFrom: "spare" },
    wiki: { name: "handbook", renamedFrom: "wiki", server: "edge" },
  });
  expect(changes(steps).filter((step) => !step.startsWith("update "))).toEqual([]);
  expect(slotsOn("spare")).toEqual(["blog", "wiki"]);
});

test("a Server works alone in a program, and keeps the backup keys of the services that leave it", async () => {
  const name = uniqueName("own");
  const own = createProject({
    name,
    program: `
      const { DockerService, GarageService, PostgresqlService, Server } = require("pulumi-croft");
      const server = new Server("main", { rootDomain: "${name}.example", hosts: { renderTo: "hosts" } });
      if (!process.env.EMPTY) {
        const db = new PostgresqlService("db", { server, databases: [{ name: "shop" }] });
        const store = new GarageService("store", { server, buckets: [{ name: "files" }] });
        new DockerService("web", { server, image: "app:1", endpoints: [{ containerPort: 80 }], links: [db, store] });
      }`,
  });
  const services = ["db", "store", "web"];
  await own.up();
  const [before, volumes] = [await backupKeys(own, services), atHetzner("volumes", name)];
  expect(Object.keys(atHetzner("servers", name))).toEqual(["main-0"]);

  const { steps } = await own.up({ env: { EMPTY: "yes" } });
  expect(changes(steps).filter((step) => !/^delete (db|store|web)(-|$)/.test(step))).toEqual([]);
  await own.up();
  expect([new Set(before.filter(Boolean)).size, await backupKeys(own, services)]).toEqual([3, before]);
  expect(atHetzner("volumes", name)).toEqual(volumes);
});
