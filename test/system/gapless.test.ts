// Releases under load. `web` has a server of its own. `site` shares one with the stores and with `notes`, which has data.
// Each test starts from what the one before it left.
import { setTimeout as sleep } from "node:timers/promises";
import { killJobAt } from "../support/job-faults";
import { underPosts } from "../support/load";
import { s3Client } from "../support/s3";
import { slowImage, websocket } from "../support/slow-app";
import { changes, eventually, request, sandboxEnv, served } from "../support/system";
import { SMALL, Tenants } from "../support/tenants";

const team = new Tenants("team");
const [main, own] = [team.host("main"), team.host("web")];
const images: Record<string, string> = {};
const FAILING = { mayFail: true, args: ["--continue-on-error"] };
const APPS = ["web", "site"];

const both = (keys: object) => APPS.forEach((name) => Object.assign(team.services[name], keys));
const rotate = (rotation: object) => ["db", "store"].forEach((name) => (team.services[name].rotation = rotation));
const versions = () => Promise.all(APPS.map((name) => team.get(name)));
const sql = (name: string, statement: string) => team.post(name, "sql", statement);
const asRoot = (statement: string) => main.sh("croft-svc-db-psql -qAt shop", { input: statement });
const logins = (name: string) =>
  asRoot(
    `SELECT string_agg(rolname, ' ' ORDER BY rolname) FROM pg_roles WHERE rolcanlogin AND rolname LIKE '${name}.%'`,
  );
const containers = (host: typeof main, name: string) =>
  host.sh(`docker ps --all --format '{{.Names}}' --filter 'name=^${name}(-next)?$' | sort | xargs`);
const idOf = (host: typeof main, name: string) => host.sh(`docker inspect --format '{{.Id}}' ${name}`);

/** Returns the answers that each URL gave, in their order. */
async function withNoFailure(work: () => Promise<unknown>, urls = APPS.map((name) => team.url(name))) {
  const tallies = await underPosts(urls, work);
  expect(tallies.map(({ failures }) => failures)).toEqual(urls.map(() => []));
  return tallies.map(({ answers }) => answers);
}

async function keyOfSite() {
  const { AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: secretKey } = await team.variables("main", "site");
  const url = "https://s3.team-test-store-0.team.test";
  return s3Client({ url, region: "garage", ca: sandboxEnv.CROFT_SANDBOX_CA, accessKey, secretKey });
}
const work = (...keys: ReturnType<typeof s3Client>[]) =>
  Promise.all(
    keys.map((key) =>
      key.putObject({ Bucket: "uploads", Key: "a", Body: "a" }).then(
        () => true,
        (error) => (expect(error.$metadata?.httpStatusCode).toBe(403), false),
      ),
    ),
  );

beforeAll(async () => {
  for (const version of ["v1", "v2", "broken"]) images[version] = await slowImage(version);
  // No test could wait for this timeout.
  const app = {
    type: "docker",
    image: images.v1,
    endpoints: [{ containerPort: 8080 }],
    healthCheck: { timeout: "1h" },
  };
  const shared = { server: "main", backup: { enabled: false } };
  team.servers = { main: SMALL };
  team.services = {
    db: { type: "postgresql", ...shared, databases: [{ name: "shop" }] },
    store: { type: "s3", ...shared, buckets: [{ name: "uploads" }] },
    web: { ...app, stateless: true, links: ["db"] },
    site: { ...app, server: "main", stateless: true, links: [{ to: "db", access: "write" }, "uploads"] },
    notes: { ...app, ...shared, links: ["db", "site"] },
  };
  await team.up();
  await team.get("notes");
}, 900_000);

describe("no request fails during", () => {
  test("a new image, through a link either", async () => {
    both({ image: images.v2 });
    const urls = [team.url("web"), team.url("site"), team.url("notes", "linked")];
    expect(await withNoFailure(() => team.up(), urls)).toEqual([
      ["v1 web.shop", "v2 web.shop"],
      ["v1 site.shop", "v2 site.shop"],
      ["v1", "v2"],
    ]);
  });

  test("a new variable", async () => {
    both({ env: { LEVEL: "debug" } });
    await withNoFailure(() => team.up());
    expect((await team.variables("main", "site")).LEVEL).toBe("debug");
    expect(await own.sh("docker exec app sh -c 'echo $LEVEL'")).toBe("debug");
  });

  const ids = () => Promise.all([idOf(own, "app"), idOf(main, "app-svc-site")]);

  test("a restart", async () => {
    const before = await ids();
    await withNoFailure(() => Promise.all(APPS.map((name) => team.croft(["restart", name]))));
    expect((await ids()).filter((id) => before.includes(id))).toEqual([]);
  });

  test("a rollback", async () => {
    await withNoFailure(async () => {
      for (const name of APPS) await team.croft(["rollback", name]);
    });
    expect(await versions()).toEqual(["v1", "v1"]);
    both({ image: images.v1 });
  });

  test("a broken image, which fails at its exit and leaves the old container alone", async () => {
    const before = await ids();
    both({ image: images.broken });
    await withNoFailure(async () => {
      const { output } = await team.up(FAILING);
      for (const host of ["web-0", "main-0/site"]) {
        const cause = `${host}:\n *The container exited with status 1 before it was healthy.\n.*\n.*Starting broken\n.*on purpose`;
        expect(output).toMatch(new RegExp(cause));
      }
    });
    both({ image: images.v1 });
    expect([await ids(), await containers(own, "app")]).toEqual([before, "app"]);
  });

  test("a rotation, after which the old logins and keys are dead, and the new ones do all that they did", async () => {
    await sql("web", "CREATE TABLE orders (id int); SET ROLE NONE; CREATE TABLE stray (id int)");
    await asRoot(`ALTER ROLE "site.shop" CONNECTION LIMIT 40; ALTER ROLE "site.shop" IN DATABASE shop SET search_path = "a b", public;
      CREATE TABLE granted (id int); GRANT SELECT ON granted TO "site.shop"`);
    const [key, admin] = [await keyOfSite(), await team.store("store")];
    const { DATABASE_PASSWORD } = await team.variables("main", "site");
    const open =
      "PGPASSWORD=$(cat) croft-svc-db-psql -h 127.0.0.1 -U site.shop shop -c 'SELECT pg_sleep(300)' 2>&1 || true";
    const session = main.sh(open, { input: DATABASE_PASSWORD });

    rotate({ revision: 1 });
    expect(await withNoFailure(() => team.up())).toEqual(APPS.map((name) => [`v1 ${name}.shop`, `v1 ${name}.shop~2`]));
    expect([await logins("web"), await logins("site")]).toEqual(["web.shop~2", "site.shop~2"]);
    expect(await session).toContain("terminating connection");
    expect(await work(key, admin, await keyOfSite(), await team.store("store"))).toEqual([false, false, true, true]);

    expect(await sql("web", "ALTER TABLE orders ADD a int; ALTER TABLE stray ADD a int; CREATE TABLE later ()")).toBe(
      "",
    );
    const own = "(SELECT rolconnlimit FROM pg_roles WHERE rolname = session_user), (SELECT count(*) FROM granted)";
    expect(await sql("site", `SELECT concat_ws('|', current_user, current_setting('search_path'), ${own})`)).toBe(
      'site.shop|"a b", public|40|0',
    );
    expect(await sql("site", "INSERT INTO later DEFAULT VALUES; DROP TABLE orders")).toContain("must be owner");
  });

  test("a rotation with a broken image, another on top of it, and the release that ends both", async () => {
    const [key, admin] = [await keyOfSite(), await team.store("store")];
    both({ image: images.broken });
    await withNoFailure(async () => {
      for (const revision of [2, 3]) {
        rotate({ revision });
        expect((await team.up(FAILING)).output).toContain("exited with status 1");
        expect(await work(key, admin)).toEqual([true, true]);
      }
      expect(await logins("web")).toBe("web.shop web.shop~2 web.shop~3");
      both({ image: images.v1 });
      await team.up();
    });
    expect([await logins("web"), await work(key, admin, await keyOfSite())]).toEqual([
      "web.shop~3",
      [false, false, true],
    ]);
    expect(await sql("web", "ALTER TABLE later ADD a int")).toBe("");
    expect(changes((await team.up({ args: ["--refresh"] })).steps)).toEqual([]);
  }, 600_000);

  test("a change of domains, which closes no websocket either", async () => {
    const sockets = await Promise.all(APPS.map((name) => websocket(team.url(name))));
    await withNoFailure(async () => {
      for (const name of APPS) team.services[name].domains = [`${name}.team.test`];
      await team.up();
      for (const name of APPS) expect((await request(`https://${name}.team.test/`)).text).toBe("v1");
      both({ domains: [] });
      await team.up();
    });
    expect(await Promise.all(sockets.map((socket) => socket.ask()))).toEqual(["v1", "v1"]);
    for (const socket of sockets) socket.close();
    expect((await request("https://web.team.test/", { address: own.address() })).status).toBe(404);
    await expect(request("https://other.team.test/", { address: own.address() })).rejects.toThrow(/alert/);
    const shouted = "curl --silent --insecure --resolve web.test.team.test:443:127.0.0.1 https://WEB.test.Team.test/";
    expect(await own.sh(shouted)).toBe("v1");
  });
});

test("a request of 20 s and a websocket live through a release, and the old container stops once they have ended", async () => {
  const socket = await websocket(team.url("web"));
  const up = team.change("web", { image: images.v2, drainTimeout: "4m" });
  await eventually(async () => (await containers(own, "app")) === "app app-next");
  const slow = request(team.url("web", "wait"), { body: "20", timeout: 60_000 });
  await eventually(async () => (await team.get("web")) === "v2");
  expect([await slow, await socket.ask()]).toMatchObject([{ status: 200, text: "v1" }, "v1"]);
  socket.close();
  expect((await up).output).not.toContain("still had requests");
  expect(await containers(own, "app")).toBe("app");
  expect(await own.sh("journalctl --unit croft-app --output cat")).toContain("Starting v2");
});

test("a websocket that outlasts drainTimeout is closed, with a notice", async () => {
  const socket = await websocket(team.url("web"));
  const { output } = await team.change("web", { image: images.v1, drainTimeout: "2s" });
  expect([await socket.ask(), output]).toEqual(["closed", expect.stringContaining("websockets after 2 seconds")]);
});

test("a new container that crashes while the old one drains gives the requests back", async () => {
  const socket = await websocket(team.url("web"));
  const up = team.change("web", { image: images.v2, drainTimeout: "4m" }, FAILING);
  await eventually(async () => (await team.get("web")) === "v2");
  await request(team.url("web", "crash"), { body: "" });
  expect(await team.post("web", "wait", "0")).toBe("v1");
  expect([(await up).output, await socket.ask()]).toEqual([expect.stringContaining("then exited with status 9"), "v1"]);
  socket.close();
  Object.assign(team.services.web, { image: images.v1, drainTimeout: "2s" });
});

describe("a service with data", () => {
  const notes = [team.url("notes")];
  /** The most of its containers that have run at once meanwhile. */
  async function mostAtOnce(change: () => Promise<unknown>): Promise<number> {
    const since = await main.sh("date +%s.%N");
    await withNoFailure(change, notes);
    const events =
      await main.sh(`docker events --since ${since} --until $(date +%s.%N) --filter event=start --filter event=die \
      --format '{{.Action}} {{.Actor.Attributes.name}}' | grep notes`);
    let running = 1;
    return Math.max(...events.split("\n").map((event) => (running += event.startsWith("start") ? 1 : -1)));
  }

  test("stops first, and requests wait for the new container or, if that is broken, for the old", async () => {
    expect(await mostAtOnce(() => team.change("notes", { image: images.v2 }))).toBe(1);
    expect(await mostAtOnce(() => team.change("notes", { image: images.broken }, FAILING))).toBe(1);
    expect(await team.get("notes")).toBe("v2");
  });

  test("serves on while a websocket runs out its time, is healthy meanwhile, and says that it was cut", async () => {
    await team.change("notes", { image: images.v2, drainTimeout: "10s" });
    const socket = await websocket(team.url("notes"));
    const restart = team.croft(["restart", "notes"]);
    await eventually(async () =>
      (await main.sh("journalctl --unit croft-svc-notes-app --lines 1")).includes("Draining"),
    );
    expect([await team.get("notes"), await socket.ask()]).toEqual(["v2", "v2"]);
    await eventually(async () => (await main.sh("nft list table ip croft-svc-notes-gate")).includes("meta time"));
    expect((await team.croft(["status", "notes"])).status).toBe(0);
    expect([(await restart).stderr, await socket.ask()]).toEqual([
      expect.stringContaining("after 10 seconds"),
      "closed",
    ]);
  });

  test("overlaps where it may", async () => {
    expect(await mostAtOnce(() => team.change("notes", { image: images.v1, overlap: true }))).toBe(2);
  });

  test("stops first all the same, and says so, on a server that is short of memory", async () => {
    await main.sh(
      "sed 's/^MemAvailable:.*/MemAvailable: 2048 kB/' /proc/meminfo >/run/meminfo; mount --bind /run/meminfo /proc/meminfo",
    );
    let said = "";
    const restart = async () => (said = (await team.croft(["restart", "notes"])).stderr);
    const most = await mostAtOnce(restart).finally(() => main.sh("umount /proc/meminfo"));
    expect([most, said]).toEqual([1, expect.stringMatching(/too little memory for two containers.* 2\.0M is free/)]);
  });
});

test("requests wait while a crashed container restarts", async () => {
  expect((await request(team.url("web", "crash"), { body: "" })).status).toBe(502);
  const [answers] = await withNoFailure(() => sleep(3000), [team.url("web")]);
  expect([answers, await own.sh("systemctl show -P NRestarts croft-app")]).toEqual([["v1 web.shop~3"], "1"]);
});

describe("a release that is cut short leaves one container serving, and the next up tidies up", () => {
  const releaseCount = async () => Number(await own.sh("cat /var/lib/croft/last-number"));

  test("by a kill of its job, before and after the switch", async () => {
    await withNoFailure(async () => {
      for (const [words, version] of [
        ["^systemctl reload croft-app", "v1"],
        ["^ln .*/good$", "v2"],
      ]) {
        const killed = await killJobAt(own, words);
        expect((await team.change("web", { image: images.v2 }, FAILING)).status).not.toBe(0);
        expect([await killed(), await containers(own, "app"), await team.get("web")]).toEqual([true, "app", version]);
      }
      await team.up();
    }, [team.url("web")]);
    expect(await own.sh("cd /var/lib/croft; readlink good current | uniq | wc -l")).toBe("1");
  });

  test.each([
    ["while the new one is checked", "v1", async () => (await containers(own, "app")) === "app app-next"],
    ["while the old one drains", "v1", async () => (await team.get("web")) === "v1"],
  ])("by a reboot %s", async (_, version, isThere) => {
    const [socket, before] = [await websocket(team.url("web")), await releaseCount()];
    const up = team.change("web", { image: images[version], drainTimeout: "4m" }, FAILING);
    await eventually(async () => (await releaseCount()) > before && (await isThere()));
    await own.reboot();
    expect((await up).status).not.toBe(0);
    socket.close();
    expect([(await served(team.url("web"))).text, await containers(own, "app")]).toEqual(["v2", "app"]);
  });

  test("and then no request fails", async () => {
    await withNoFailure(() => team.up(), [team.url("web")]);
    expect([await team.get("web"), (await team.croft(["status"])).status]).toEqual(["v1", 0]);
  });
});

test("a store's old key lasts for its overlap, and revokeAtOnce ends all that is old though the release fails", async () => {
  const admin = await team.store("store");
  await team.change("store", { rotation: { revision: 4, overlap: "1h" } });
  const [key, second] = [await keyOfSite(), await team.store("store")];
  expect(await work(admin, second)).toEqual([true, true]);

  both({ image: images.broken });
  rotate({ revision: 5, revokeAtOnce: true });
  await team.up(FAILING);
  expect([await logins("web"), await work(key, admin, second)]).toEqual(["web.shop", [false, false, false]]);
  expect(await sql("web", "SELECT 1")).toContain("authentication failed");
});
