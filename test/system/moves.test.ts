// Services move between two shared servers and one of their own. Each test starts from what the one before it left.
import { underLoad } from "../support/load";
import { appImage, changes, hetzner, request } from "../support/system";
import { ADD_ORDERS, SITE, SMALL, sqlImage, SUM_ORDERS, Tenants } from "../support/tenants";

const team = new Tenants("team");
const [main, edge] = [team.host("main"), team.host("edge")];
const unitsOn = (host: typeof main, service: string) =>
  host.sh(`systemctl list-units --all --plain --no-legend 'croft-svc-${service}-*'`);
let orders: string;

test("of two containers on another server, only the one with the link reaches a database", async () => {
  team.servers = { main: SMALL, edge: SMALL };
  team.services = {
    db: { type: "postgresql", server: "main", databases: [{ name: "shop" }] },
    web: { ...SITE, server: "edge", stateless: true, image: await sqlImage(), links: ["db"] },
    notes: { ...SITE, server: "edge", image: appImage("v1") },
    store: { type: "s3", server: "edge", buckets: [{ name: "uploads" }] },
  };
  await team.up();
  await team.sql("web", ADD_ORDERS);
  orders = await team.sql("web", SUM_ORDERS);
  await team.get("notes");
  await team.post("notes", "cgi-bin/data/note", "kept");
  // This makes the folder on the backup volume that the database will share.
  await team.croft(["backup", "now", "notes"]);

  const { DATABASE_HOST, DATABASE_PORT } = await team.variables("edge", "web");
  const db = [`${DATABASE_HOST}:${DATABASE_PORT}`];
  expect([orders, DATABASE_HOST]).toEqual([expect.stringMatching(/^1000\|/), main.privateAddress()]);
  expect([await team.reached("edge", "web", db), await team.reached("edge", "notes", db)]).toEqual([db, []]);
}, 900_000);

test("a stateless service moves with its certificate, and no request fails", async () => {
  const { certificate } = await request(team.url("web"));
  const { fresh } = await underLoad(team.url("web"), () => team.change("web", { server: "main" }));
  expect([fresh.failures, fresh.sent > 100]).toEqual([[], true]);
  expect(await request(team.url("web"), { address: main.address() })).toMatchObject({ certificate, text: "up" });
  expect([await team.sql("web", SUM_ORDERS), await unitsOn(edge, "web")]).toEqual([orders, ""]);
  expect(await main.sh("ls /etc/croft/grants")).not.toContain("edge");
}, 600_000);

test("a move of a database that fails at the new place leaves it serving at the old", async () => {
  const bare = await team.change("db", { server: "edge" }, { mayFail: true });
  expect([bare.output, changes(bare.steps)]).toEqual([expect.stringContaining('"movedFrom: main"'), []]);

  const settings = { shared_preload_libraries: "missing" };
  const { output } = await team.change("db", { movedFrom: "main", settings }, { mayFail: true });
  expect(output).toContain("The service has not moved. It is serving on team-test-main-0 again, with all its data.");
  expect(await team.sql("web", SUM_ORDERS)).toBe(orders);
}, 600_000);

test("the next try carries over the rows that were written since, and the app follows", async () => {
  await team.sql("web", ADD_ORDERS);
  orders = await team.sql("web", SUM_ORDERS);
  await team.project.run(["stack", "export", "--file", "before.json"]);
  const { output } = await team.change("db", { settings: undefined });

  expect([orders, await team.sql("web", SUM_ORDERS)]).toEqual([expect.stringMatching(/^2000\|/), orders]);
  expect((await team.variables("main", "web")).DATABASE_HOST).toBe(edge.privateAddress());
  expect([await unitsOn(main, "db"), await main.sh("ls /storage/data/services/db")]).toEqual(["", "postgresql"]);
  expect(output).toContain("Its data was copied from team-test-main-0");
  expect(output).toContain("croft ssh main -- rm -rf /storage/data/services/db");
  await team.croft(["backup", "now", "db"]);
  await team.croft(["backup", "verify", "db"]);
}, 600_000);

test("a move that is done again, as after a kill, keeps its WAL apart from what the first copy archived", async () => {
  await team.project.run(["stack", "import", "--file", "before.json"]);
  expect((await team.up()).output).toMatch(/earlier data on this server stays in \S+before-move/);
  await team.sql("web", ADD_ORDERS);
  orders = await team.sql("web", SUM_ORDERS);
  await team.croft(["backup", "now", "db"]);
  await team.croft(["backup", "restore", "db", "--yes"]);
  expect([orders, await team.sql("web", SUM_ORDERS)]).toEqual([expect.stringMatching(/^3000\|/), orders]);
}, 600_000);

test("an app with data moves to a server of its own and a store to another, and the next up changes nothing", async () => {
  const logo = { Bucket: "uploads", Key: "logo" };
  await (await team.store("store")).putObject({ ...logo, Body: "a logo" });
  Object.assign(team.services.store, { server: "main", movedFrom: "edge" });
  await team.change("notes", { server: undefined, movedFrom: "edge", ...SMALL });
  const note = await request(team.url("notes", "cgi-bin/data/note"), { address: team.host("notes").address() });
  expect([note.text, hetzner().servers.length, await unitsOn(edge, "notes")]).toEqual(["kept", 3, ""]);
  const object = await (await team.store("store")).getObject(logo);
  expect([await object.Body?.transformToString(), await unitsOn(edge, "store")]).toEqual(["a logo", ""]);
  expect(changes((await team.up()).steps)).toEqual([]);
}, 600_000);
