// The croft command against a shared server. Each test starts from what the one before it left.
import fs from "node:fs";
import { started } from "../support/started";
import { appImage, changes, connects, hetzner, request, tempDir } from "../support/system";
import { SITE, Tenants } from "../support/tenants";

const team = new Tenants("team", { CROFT_KIT_PASSPHRASE: "correct horse battery" });
const main = team.host("main");
const server = "main";

const croft = (...args: string[]) => team.croft(args, { mayFail: true });
const json = async (...args: string[]) => JSON.parse((await team.croft([...args, "--json"])).stdout);
const servicesIn = (rows: { service: string }[]) => [...new Set(rows.map(({ service }) => service))];

/** The services whose units or containers started anew during the work. */
async function restartedBy(work: () => Promise<unknown>): Promise<string[]> {
  const units = ["proxy", "svc-db-postgresql", "svc-web-app", "svc-web_admin-app", "svc-worker-app"];
  const idOf = (unit: string) =>
    main.sh(
      `systemctl show -P InvocationID croft-${unit}; docker ps --quiet --filter 'name=^app-${unit.replace(/-app$/, "")}$'`,
    );
  const ids = () => Promise.all(units.map(idOf));
  const before = await ids();
  await work();
  const after = await ids();
  return units.filter((_, index) => before[index] !== after[index]);
}

beforeAll(async () => {
  const says = `trap "exit 0" TERM; echo "working with care"; sleep 9999 & wait`;
  team.services = {
    db: { type: "postgresql", server, databases: [{ name: "shop" }] },
    web: { ...SITE, server, image: appImage("v1"), links: ["db"] },
    "web-admin": { ...SITE, server, image: appImage("v2") },
    worker: { type: "docker", server, stateless: true, from: "web", command: ["sh", "-c", says] },
  };
  await team.up();
}, 900_000);

test("status shows each service's share of the disk and the memory, and blames only the one that is down", async () => {
  await main.sh("head -c 300M /dev/zero >/storage/data/services/web/docker/app/big");
  const { hosts } = await json("status");
  const of = Object.fromEntries(hosts.map((host) => [host.service, host]));
  expect(hosts.map(({ service, status }) => `${service} ${status}`)).toEqual(
    ["db", "web", "web-admin", "worker", "main"].map((name) => `${name} healthy`),
  );
  expect([of.web, of["web-admin"]].map(({ usage }) => Math.round(usage.data.bytes / 2 ** 20))).toEqual([300, 0]);
  expect([of.web.usage.data.percent, of.worker.usage.data]).toEqual([3, undefined]);
  expect(of.db.usage.memory.bytes).toBeGreaterThan(5e6);
  expect(of.main.disks.map(({ path }) => path)).toEqual(["/", "/storage/data", "/storage/backup"]);

  // The container itself holds this, and not the unit that is attached to it.
  await main.sh(`docker exec --detach app-svc-web awk 'BEGIN { s = "x"; while (length(s) < 2e8) s = s s; system("touch /tmp/full; sleep 60") }'
    timeout 30 sh -c 'until docker exec app-svc-web test -e /tmp/full; do sleep 0.2; done'
    rm /storage/data/services/web/docker/app/big; systemctl stop croft-svc-web_admin-app`);
  const table = await croft("status");
  expect([table.status, table.stdout.match(/^\S+(?= .* unhealthy)/gm)]).toEqual([2, ["web-admin"]]);
  expect(table.stdout).toMatch(/^web +team-test-main-0 +\S+ +healthy +[2-9]\d\d\.\d MB \(\d+%\) +data \d+ kB \(0%\)/m);
  expect(await croft("status", "web")).toMatchObject({ status: 0 });
});

test("restart restarts one service, and takes no server's name", async () => {
  await team.croft(["restart", "web-admin"]);
  expect(await restartedBy(() => team.croft(["restart", "web"]))).toEqual(["svc-web-app"]);
  expect(await croft("restart", "main")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("name one of: db, web, web-admin, worker"),
  });
});

test("logs shows one service's lines, or those of the whole server with their origin", async () => {
  const own = (await team.croft(["logs", "web"])).stdout;
  expect(own).toContain("app-svc-web: Starting v1");
  expect(own).not.toMatch(/Starting v2|working with|postgres/i);
  const all = (await team.croft(["logs", "main", "--lines", "2000"])).stdout;
  expect(all).toContain("team-test-main-0/web-admin app-svc-web_admin: Starting v2");
  expect(all).toContain("team-test-main-0/worker app-svc-worker: working with");
  expect(all).toMatch(/team-test-main-0 caddy: /);
});

test("ssh, ssh-config, run and tunnel reach the service that they name", async () => {
  for (const name of ["web", "main"]) {
    expect((await team.croft(["ssh", name, "--", "hostname"])).stdout).toBe("team-test-main-0\n");
  }
  const config = await team.croft(["ssh-config", "--dir", tempDir()]);
  expect(config.stdout.match(/^Host .*/gm)).toEqual(["Host team-test-main-0"]);

  const probe = 'nc -w 2 "$1" "$2" -e true && echo reached; echo "$APP_VERSION"';
  const { DATABASE_HOST, DATABASE_PORT } = await team.variables(server, "web");
  const run = async (name: string) =>
    (await team.croft(["run", name, "--", "sh", "-c", probe, "-", DATABASE_HOST, DATABASE_PORT])).stdout;
  expect([await run("web"), await run("web-admin")]).toEqual(["reached\nv1\n", "v2\n"]);

  const [admin, db] = await Promise.all(["web-admin", "db"].map((name) => started(team.project, "tunnel", name)));
  expect((await request(`http://127.0.0.1:${admin.first.port}/`)).text).toBe("Hello from v2\n");
  expect([db.first.remotePort, await connects("127.0.0.1", db.first.port)]).toEqual([Number(DATABASE_PORT), true]);
  expect([await admin.end(), await db.end()]).toEqual([0, 0]);
});

test("with the state deleted, a preview stops, and adopt rebuilds it with nothing restarted", async () => {
  const before = hetzner();
  await team.croft(["kit", "save"]);
  fs.rmSync(team.project.stateFile);
  expect((await team.project.preview({ mayFail: true })).output).toContain("run `croft adopt`");
  expect(await restartedBy(() => team.croft(["adopt", "--yes"]))).toEqual([]);
  expect([hetzner(), changes((await team.project.preview()).steps)]).toEqual([before, []]);
}, 600_000);

test("rollback takes a service and its worker back, and no neighbour that has the same image", async () => {
  await team.change("web", { image: appImage("v2") });
  expect(await restartedBy(() => team.croft(["rollback", "worker"]))).toEqual(["svc-web-app", "svc-worker-app"]);
  const current = (await json("releases", "main")).filter(({ current, image }) => current && image);
  expect(current.map(({ service, image }) => `${service} ${image.split(":").at(-1)}`)).toEqual([
    "web v1",
    "web-admin v2",
    "worker v1",
  ]);
}, 600_000);

test("db imports and exports, and backup keeps each service's apart", async () => {
  const dump = "CREATE TABLE notes (note text);\nINSERT INTO notes VALUES ('kept');\n";
  team.project.write({ "in.sql": `${dump}-- PostgreSQL database dump complete\n` });
  expect(await json("db", "import", "db", "in.sql")).toMatchObject({ service: "db", tables: 1 });
  expect((await team.croft(["db", "export", "db/shop", "-"])).stdout).toMatch(/COPY public.notes.*\nkept\n/);

  await team.croft(["backup", "now", "main"]);
  expect(servicesIn(await json("backup", "list", "main"))).toEqual(["db", "web", "web-admin"]);
  expect(servicesIn(await json("backup", "verify", "web"))).toEqual(["web"]);
  expect(await restartedBy(() => team.croft(["backup", "restore", "db", "--yes"]))).toEqual(["svc-db-postgresql"]);
}, 600_000);

test("update takes the server's name, and checks every service after a reboot", async () => {
  expect(await croft("update", "web")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("croft update main"),
  });
  await main.sh("touch /run/reboot-required");
  const services = ["db", "web", "web-admin", "worker"].map((service) => ({ service, healthy: true }));
  expect(await json("update", "main", "--reboot")).toMatchObject([{ status: "done", rebooted: true, services }]);
}, 600_000);

test("status says where a removed service's data is, with a command that deletes that alone", async () => {
  await team.change("web-admin", { enabled: false });
  const [, command] = /still has the data of "web-admin".*\n +to delete it: croft (.*)/.exec(
    (await croft("status")).stdout,
  );
  await team.croft(command.split(" "));
  expect(await main.sh("ls /storage/data/services /storage/backup/services | grep -v : | xargs")).toBe("db web db web");
  expect(await croft("status")).toMatchObject({ status: 0, stdout: expect.not.stringContaining("web-admin") });
}, 600_000);

test("so does it for a service that is made stateless", async () => {
  const { output } = await team.change("web", { stateless: true });
  expect(output).toContain("Its data stays in /storage/data/services/web, unused");
  expect((await croft("status")).stdout.match(/still has the data of ".*?"/g)).toEqual(['still has the data of "web"']);
}, 600_000);
