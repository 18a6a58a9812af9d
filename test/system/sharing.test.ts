// Two databases, a store, two web apps and a worker on one booted guest. Each test starts from what the one before it left.
import { setTimeout as sleep } from "node:timers/promises";
import { underLoad } from "../support/load";
import { minio } from "../support/s3";
import { appImage, changes, connects, events, eventually, hetzner, loseServers, request } from "../support/system";
import { ADD_ORDERS, SITE, sqlImage, SUM_ORDERS, Tenants } from "../support/tenants";

const team = new Tenants("team");
const main = team.host("main");
const [server, stateless] = ["main", true];

/** What tells whether a unit was restarted or reloaded, and the images, of all but one service. */
const traces = (except: string) =>
  main.sh(`systemctl list-units --plain --no-legend --state active 'croft-*.service' | cut -d' ' -f1 |
      grep -vE 'svc-${except}-|job|backup' | xargs systemctl show -p Id,InvocationID,ExecReload | grep -v '^$'
    docker image ls --format '{{.Repository}}:{{.Tag}} {{.ID}}' | grep -v 'svc-${except}-' | sort`);

const inCrm = (input: string) => main.sh("croft-svc-crm-psql -qAt crm", { input });

const logo = { Bucket: "uploads", Key: "logo" };

const data = async () => ({
  db: await team.sql("web", SUM_ORDERS),
  crm: await inCrm(SUM_ORDERS),
  store: await (await (await team.store("store")).getObject(logo)).Body?.transformToString(),
  admin: await team.get("admin", "cgi-bin/data/note"),
  web: (await team.inContainer(server, "web", "cat /data/note")).stdout,
});
let written: Awaited<ReturnType<typeof data>>;

test("one up puts them all on one server, and a second changes nothing", async () => {
  const { url, ca, accessKey, secretKey } = minio;
  team.more = {
    providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
    s3: { buckets: [{ name: "backups", connection: { url, tls: { ca }, credentials: { accessKey, secretKey } } }] },
  };
  team.services = {
    db: { type: "postgresql", server, databases: [{ name: "shop" }] },
    crm: { type: "postgresql", server, databases: [{ name: "crm" }] },
    store: { type: "s3", server, buckets: [{ name: "uploads" }] },
    web: { ...SITE, server, image: await sqlImage(), links: ["db", "store"], env: { OF_WEB: "only" } },
    worker: {
      type: "docker",
      server,
      stateless,
      from: "web",
      links: ["web"],
      command: ["sleep", "infinity"],
      stopGracePeriod: "1s",
    },
    admin: { ...SITE, server, image: appImage("v1") },
  };
  await team.up();
  await team.sql("web", ADD_ORDERS);
  await inCrm(ADD_ORDERS);
  await (await team.store("store")).putObject({ ...logo, Body: "a logo" });
  await team.get("admin");
  await team.post("admin", "cgi-bin/data/note", "of admin");
  await team.inContainer(server, "web", "printf 'of web' >/data/note");
  written = await data();

  const rows = expect.stringMatching(/^1000\|/);
  expect(written).toEqual({ db: rows, crm: rows, store: "a logo", admin: "of admin", web: "of web" });
  expect(written.db).not.toBe(written.crm);
  expect([hetzner().servers.length, hetzner().volumes.length]).toEqual([1, 2]);
  expect(changes((await team.up({ args: ["--expect-no-changes"] })).steps)).toEqual([]);
}, 900_000);

test("all come back after a reboot", async () => {
  await main.reboot();
  expect(await data()).toEqual(written);
  const inWorker = await team.inContainer(server, "worker", `psql "$DATABASE_URL" -Atc "${SUM_ORDERS}"`);
  expect([inWorker.stdout.trim(), await main.sh("systemctl --failed --no-legend")]).toEqual([written.db, ""]);
});

test("a container reaches the public sites and what it links to, and nothing else that listens", async () => {
  const listening =
    await main.sh(`{ ss -Htln | awk '{ print $4 }'; nft list ruleset | grep -oP 'dport \\K\\d+(?= ct timeout)'; } |
    sed 's/.*://' | sort -u`);
  const ports = listening.split("\n");
  const addressOf = (service: string, field: string) =>
    main.sh(`docker inspect -f '{{range .NetworkSettings.Networks}}{{.${field}}}{{end}}' app-svc-${service}`);
  const [web, worker] = [await team.variables(server, "web"), await team.variables(server, "worker")];
  const stores = [`${web.DATABASE_HOST}:${web.DATABASE_PORT}`, new URL(web.AWS_ENDPOINT_URL).host];
  const links = { web: stores, worker: [...stores, new URL(worker.SERVICE_URL).host], admin: [] };
  expect(ports.length).toBeGreaterThan(12);

  for (const [service, neighbour] of [
    ["web", "admin"],
    ["worker", "web"],
    ["admin", "web"],
  ] as const) {
    const own = [main.privateAddress(), main.address(), await addressOf(service, "Gateway")];
    const all = own.flatMap((address) => ports.map((port) => `${address}:${port}`));
    const direct = `${await addressOf(neighbour, "IPAddress")}:8080`;
    const open = all.filter((it) => /:(80|443)$/.test(it));
    expect(await team.reached(server, service, [...all, direct])).toEqual([...open, ...links[service]].sort());
  }
  expect((await team.inContainer(server, "worker", 'wget -qO- "$SERVICE_URL"')).stdout).toBe("up");
  const fromOutside = await Promise.all(ports.map((port) => connects(main.address(), Number(port))));
  expect(ports.filter((_, i) => fromOutside[i])).toEqual(["22", "443", "80"]);
  // Garage is in the host's own network.
  const asGarage = `setpriv --reuid 65532 timeout 2 bash -c '</dev/tcp/127.0.0.1/${web.DATABASE_PORT}' || echo $?`;
  expect(await main.sh(asGarage)).toBe("124");
});

test("each has its own files, variables and backup key", async () => {
  const mounts = await main.sh("docker inspect -f '{{range .Mounts}}{{println .Source}}{{end}}' app-svc-admin");
  expect(mounts).toBe("/storage/data/services/admin/docker/app");
  expect(Object.keys(await team.variables(server, "admin")).join()).not.toMatch(/OF_WEB|DATABASE|AWS/);
  const keys = await main.sh("grep -rh --include secrets.env ^KEY= /etc/croft/services | sort -u | wc -l");
  const readable = await main.sh(
    "{ find /etc/croft -name secrets.env; grep -rl OF_WEB /etc/croft; } | xargs stat -c %a:%U | sort -u",
  );
  expect([keys, readable]).toEqual(["5", "600:root"]);
});

test("no request fails while a neighbour gets a broken image, a good one, a rollback and a restore", async () => {
  await team.croft(["backup", "now", "admin"]);
  await team.post("admin", "cgi-bin/data/note", "a mistake");
  const before = await traces("admin");
  const { fresh, kept } = await underLoad(team.url("web"), async () => {
    const broken = await team.change(
      "admin",
      { image: appImage("broken"), healthCheck: { timeout: "5s" } },
      { mayFail: true },
    );
    expect(broken.output).toContain("The previous release is serving again.");
    await team.change("admin", { image: appImage("v2"), healthCheck: undefined });
    expect(await team.get("admin")).toBe("Hello from v2");
    await team.croft(["rollback", "admin"]);
    expect(await team.get("admin")).toBe("Hello from v1");
    await team.croft(["backup", "restore", "admin", "--yes"]);
  });
  expect([fresh.failures, kept.failures]).toEqual([[], []]);
  expect(Math.min(fresh.sent, kept.sent)).toBeGreaterThan(100);
  expect([await traces("admin"), await data()]).toEqual([before, written]);
}, 600_000);

test("a migration that is still running holds up no neighbour's release", async () => {
  const release = ["sh", "-c", "timeout 200 sh -c 'until [ -e /tmp/go ]; do sleep 0.2; done'"];
  Object.assign(team.services.admin, { image: appImage("v1"), env: { ROUND: "2" } });
  const up = team.change("web", { release }, { mayFail: true });
  await eventually(async () => (await team.variables(server, "admin")).ROUND === "2");
  const finish = ["docker", "exec", "croft-svc-web-release-command", "touch", "/tmp/go"];
  await eventually(async () => (await main.exec(finish, { mayFail: true })).status === 0);
  expect(await up).toMatchObject({ status: 0 });
}, 600_000);

test("a site goes in one up and comes back with its data, while a neighbour's slow request runs on", async () => {
  const slow = main.sh(
    `curl -sS --resolve web.test.team.test:443:127.0.0.1 ${team.url("web", "cgi-bin/slow")} 2>&1 || true`,
  );
  await eventually(async () => (await team.inContainer(server, "web", "ls /tmp/asked")).status === 0);
  const withoutReloads = async () => (await traces("admin")).replace(/^ExecReload.*\n/gm, "");
  const before = await withoutReloads();

  const { output } = await team.change("admin", { enabled: false });
  expect(output).toContain("croft ssh main -- rm -rf /storage/data/services/admin /storage/backup/services/admin");
  const left = `find /etc /usr/local /var/lib/croft /var/cache -path '*svc-admin*' -o -path '*/services/admin' -o -name 'link-admin*'
    { systemctl list-units --all --plain; docker image ls; docker ps -a; docker network ls; nft list tables; } | grep svc-admin || true`;
  expect([await main.sh(left), await withoutReloads()]).toEqual(["", before]);
  expect(await request(team.url("admin"), { address: main.address() })).toMatchObject({ status: 404, text: "" });

  await team.change("admin", { enabled: true });
  expect(await data()).toEqual(written);
  // Longer than the proxy's grace period, however fast the rest was.
  await sleep(11_000);
  await team.inContainer(server, "web", "touch /tmp/go");
  expect(await slow).toBe("done");
}, 600_000);

test.each([
  ["a resize", { hetznerInstanceType: "cx33" }, "poweroff"],
  ["a rebuild", { generation: 2 }, "detach"],
])(
  "%s stops every service and unmounts the volumes first, and keeps all data",
  async (_, keys, cut) => {
    const before = events().length;
    team.servers.main = { ...team.servers.main, ...keys };
    await team.change("web", { release: undefined });
    const cuts = events().filter(({ type }, index) => index >= before && type === cut);
    expect([[...new Set(cuts.map(({ mounted }) => mounted))], await data()]).toEqual([[false], written]);
  },
  900_000,
);

test.each([
  ["its data volume", ["data"], "local"],
  ["both volumes", ["data", "backup"], "s3"],
])(
  "with the server and %s deleted, one up brings back every service's data",
  async (_, roles, repository) => {
    await team.croft(["backup", "now"]);
    await loseServers([main], roles);
    const { output } = await team.up({ args: ["--refresh"] });

    const restored = [...output.matchAll(/main-0\/(\w+): The data volume was empty.* restored from (\w+)/g)];
    expect([...new Set(restored.map(([, service]) => service))].sort()).toEqual(Object.keys(written).sort());
    expect([restored.map(([, , from]) => from).includes(repository), await data()]).toEqual([true, written]);
    await team.croft(["backup", "now"]);
    await team.croft(["status"]);
  },
  900_000,
);
