// examples/product.yaml, and what a team would add to it. Each test starts from what the one before it left.
import { underPosts } from "../support/load";
import { echo, echoClient, Product, productImage, visit } from "../support/product";
import { changes, eventually, guest, loseServers, served, withoutHetznersFirewall } from "../support/system";

const product = new Product();
const { croft } = product;
const main = guest("acme-test-main-0");
const edge = guest("acme-test-edge-0");

const [OFFICE, STRANGER, BALANCER] = ["192.0.2.5", "192.0.2.99", "192.0.2.200"];
const SITE = "https://acme.example";
const ADMIN = "https://admin.acme.example";
const WORDS = ["a b", "$HOME $(id) `id`", "%n %%", "'\"\\", "x\nExecStart=/bin/false", "; é"];
const PASSWORD = 'p {env.HOME} "q" \\ # } é `x` %n';

const redis = (...words: unknown[]) => product.ask("redis", { words });
const queue = (...call: unknown[]) => product.ask("queue", call);
const forwarded = (addresses: string) => ["-H", `X-Forwarded-For: ${addresses}`];
const json = async (...args: string[]) => JSON.parse((await croft([...args, "--json"], { mayFail: true })).stdout);
const jobs = async () => Object.fromEntries((await json("jobs")).map((job) => [job.name, job]));

describe("the example as it is", () => {
  test("one up serves the site, and the next prints a few lines with the URLs", async () => {
    product.image = await productImage("v1");
    await product.up();
    expect((await served(SITE)).text).toBe('"shop v1"');
    const { stdout, steps } = await product.up({ args: ["--diff"] });
    expect(changes(steps)).toEqual([]);
    expect(stdout).toMatch(/urls *: \{\s+admin: "https:\/\/admin.acme.example"\s+web *: "https:\/\/acme.example"\s+\}/);
    expect(stdout.trim().split("\n").length).toBeLessThan(20);
  });

  test("www redirects with the path and the query, over HTTPS and HTTP", async () => {
    const rest = "/a%20b/{host}//c?x={env.HOME}&y=%2F";
    for (const scheme of ["https", "http"]) {
      const { status, location } = await visit(`${scheme}://www.acme.example${rest}`, STRANGER);
      expect([status, decodeURI(location)]).toEqual([308, decodeURI(SITE + rest)]);
    }
  });

  test("the admin site answers the office, and gives 403 to anyone else, whatever the headers say", async () => {
    expect(await visit(ADMIN, OFFICE)).toMatchObject({ status: 200, text: '"shop v1"' });
    const names = ["X-Forwarded-For", "X-Real-IP", "CF-Connecting-IP", "Croft-Forwarded", "Forwarded"];
    const forged = [[], ...names.map((name) => ["-H", `${name}: ${OFFICE}`]), forwarded(`${OFFICE}, ${OFFICE}`)];
    for (const options of forged) expect((await visit(ADMIN, STRANGER, options)).status).toBe(403);
    for (const host of ["ADMIN.acme.example", "admin.test.acme.example", "admin.acme.example:443"]) {
      expect((await visit(SITE, STRANGER, ["-H", `Host: ${host}`])).status).toBe(403);
    }
    const seen = await visit(`${SITE}/headers`, STRANGER, forwarded(OFFICE));
    expect(JSON.parse(seen.text)["x-forwarded-for"]).toBe(STRANGER);
  });

  test("a body over the limit gets 413, with or without a length", async () => {
    const post = (bytes: number, ...options: string[]) =>
      visit(`${SITE}/length`, STRANGER, ["--data-binary", "@-", "--http1.1", ...options], "x".repeat(bytes));
    expect(await post(10 * 2 ** 20)).toMatchObject({ status: 200, text: String(10 * 2 ** 20) });
    expect((await post(10 * 2 ** 20 + 1)).status).toBe(413);
    expect((await post(10 * 2 ** 20 + 1, "-H", "Transfer-Encoding: chunked")).status).toBe(413);
  });

  test("BullMQ passes a job from web to worker, and postgres.js connects as the docs say", async () => {
    await queue("add", "mail", { to: "first" });
    await eventually(async () => (await redis("lrange", "sent", 0, -1)).length > 0);
    expect(await redis("lrange", "sent", 0, -1)).toEqual(["first"]);
    expect(await product.ask("database")).toEqual([{ name: "shop" }]);
  });

  test("Valkey evicts nothing and has a limit, and a link's user cannot change the server", async () => {
    const setting = async (name: string) => (await redis("config", "get", name))[1];
    expect(await setting("maxmemory-policy")).toBe("noeviction");
    const kilobytes = Number(await main.sh("awk '/^MemTotal/ { print $2 }' /proc/meminfo"));
    expect(Number(await setting("maxmemory"))).toBe(kilobytes * 128);
    for (const command of ["config set maxmemory 0", "acl list", "replicaof no one", "shutdown", "monitor"]) {
      expect(await redis(...command.split(" "))).toMatch(/^NOPERM/);
    }
    const { VALKEY_HOST, VALKEY_PORT, VALKEY_URL, REDIS_URL } = await product.ask("variables");
    expect(VALKEY_URL).toBe(REDIS_URL);
    expect(await product.ask("redis", { words: ["get", "a"], url: `redis://${VALKEY_HOST}:${VALKEY_PORT}` })).toMatch(
      /^NOAUTH/,
    );
    expect(await main.sh("croft-svc-queue-valkey-cli acl users")).toMatch(
      /^admin\.\w+\ndefault\nweb\.\w+\nworker\.\w+$/,
    );
  });

  test("the nightly job is due at 03:00 in Berlin, and runs now on request", async () => {
    const { report } = await jobs();
    const berlin = new Date(report.nextRun).toLocaleTimeString("de", { timeZone: "Europe/Berlin" });
    expect([report.service, berlin]).toEqual(["web", "03:00:00"]);
    const { stdout } = await croft(["jobs", "run", "web", "report"]);
    expect(stdout).toMatch(/^\S+ report v1 \[\]\n\S+ at \[secret\]\n\S+ \[\{"name":"shop"\}\]\n$/);
    expect((await croft(["jobs", "logs", "web", "report"])).stdout).toBe(stdout);
    expect((await croft(["status"])).stdout).toMatch(/report +0 3 \* \* \* Europe\/Berlin +ok/);
  });

  test("croft cost prices the server from the sandbox's list", async () => {
    const { stdout } = await croft(["cost", "--env", "test"]);
    expect(stdout).toMatch(
      /main +cx33 +fsn1 +12\.00 +0\.50 +6\.00 \(120 GB\) +18\.50\nTotal +18\.50\n\nThis leaves out:\n {2}VAT/,
    );
  });
});

describe("with more", () => {
  const endpoints = (tcp: number, udp: number) => [
    { containerPort: 7000, type: "tcp", publicPort: tcp },
    { containerPort: 7001, type: "udp", publicPort: udp },
  ];
  const app = { type: "docker", stateless: true, drainTimeout: "20s" };

  test("more services and jobs are added", async () => {
    const never = "0 0 29 2 *";
    product.hosts = { ...product.hosts, trustedProxies: [BALANCER, "192.0.2.201", "cloudflare"] };
    product.services = {
      cache: {
        type: "valkey",
        server: "main",
        cache: true,
        maxMemory: "8Mi",
        settings: { "notify-keyspace-events": "Ex" },
      },
      game: { ...app, server: "main", image: product.image, endpoints: endpoints(5000, 5000) },
      edge: { ...app, image: product.image, endpoints: endpoints(6000, 6001), access: { from: [OFFICE] } },
      inner: {
        ...{ ...app, server: "main", image: product.image, access: { public: false } },
        endpoints: [
          { containerPort: 7001, type: "udp" },
          { containerPort: 8080 },
          { containerPort: 7000, type: "tcp" },
        ],
        ...{ user: "1000:1000", shmSize: "128Mi", entrypoint: ["node", "/app.js"], command: ["web", "a b"] },
      },
      admin: {
        access: { basicAuth: [{ username: "ann", password: PASSWORD }] },
        endpoints: [{ containerPort: 8080 }, { containerPort: 9090 }],
        domains: ["admin.acme.example", { name: "metrics.acme.example", containerPort: 9090 }],
      },
      web: {
        links: ["db", "queue", { to: "cache", plain: false }, "inner", "edge"],
        domains: [
          "acme.example",
          { name: "www.acme.example", redirectTo: "acme.example" },
          { name: "acme.test", zone: "acme.test" },
        ],
        drainTimeout: "5s",
        stopGracePeriod: "2s",
        jobs: [
          { name: "tick", schedule: "* * * * *", command: ["bin/report", ...WORDS] },
          { name: "fails", schedule: never, command: ["sh", "-c", "echo no such table; exit 3"] },
          { name: "hangs", schedule: never, command: ["sh", "-c", "trap '' TERM; sleep 300"], timeout: "2s" },
          { name: "long", schedule: never, command: ["bin/report", "wait"] },
        ],
      },
    };
    const { stdout } = await product.up();
    expect(stdout).toContain('game : "tcp://game.test.acme.example:5000"');
    expect(stdout + product.project.stateText()).not.toContain("{env.HOME}");
  });

  test("a TCP and a UDP echo answer on their public ports, with the client's address, and on no other", async () => {
    for (const protocol of ["tcp", "udp"] as const) {
      expect(await echo(protocol, "game.test.acme.example", 5000, STRANGER)).toBe(`v1 ${STRANGER} hi`);
      expect(await echo(protocol, main.address("ipv6"), 5000)).toMatch(/^v1 .* hi$/);
      const port = protocol === "tcp" ? 6000 : 6001;
      expect(await echo(protocol, edge.address(), port, OFFICE)).toBe(`v1 ${OFFICE} hi`);
    }
    const { INNER_SERVICE_PORT_7000: tcp, INNER_SERVICE_PORT_7001: udp } = await product.ask("variables");
    const closed = async () => {
      const ports = [7000, 7001, 8000, 8001, 8080, Number(tcp), Number(udp)];
      const tries = (["tcp", "udp"] as const).flatMap((protocol) => [
        ...[main, edge].flatMap((host) => ports.map((port) => echo(protocol, host.address(), port, OFFICE))),
        ...[6000, 6001].flatMap((port) => [
          echo(protocol, edge.address(), port, STRANGER),
          echo(protocol, main.address(), port),
        ]),
        echo(protocol, edge.address(), protocol === "tcp" ? 6001 : 6000, OFFICE),
      ]);
      expect((await Promise.all(tries)).filter(Boolean)).toEqual([]);
    };
    await closed();
    // The host's own firewall is enough.
    await withoutHetznersFirewall(closed);
  });

  test("private ports answer links, on this server and another, and no neighbour", async () => {
    const all = await product.ask("variables");
    const targets = ["INNER", "EDGE"].flatMap((name) => [
      ["connects", [all[`${name}_SERVICE_HOST`], Number(all[`${name}_SERVICE_PORT_7000`])]] as const,
      ["echoes", [all[`${name}_SERVICE_HOST`], Number(all[`${name}_SERVICE_PORT_7001`])]] as const,
    ]);
    expect(await Promise.all(targets.map(([route, target]) => product.ask(route, target)))).toEqual([
      true,
      true,
      true,
      true,
    ]);
    const fromGame = targets.map(([route, target]) =>
      main.sh(`docker exec app-svc-game wget -qO- --post-data '${JSON.stringify(target)}' 127.0.0.1:8080/${route}`),
    );
    expect(await Promise.all(fromGame)).toEqual(["false", "false", "false", "false"]);
    const inner = await main.sh(`docker exec app-svc-web wget -qO- ${all.INNER_SERVICE_URL}/process`);
    expect(JSON.parse(inner)).toEqual({ uid: 1000, shm: 128 * 2 ** 20, args: ["web", "a b"] });
    expect(all).not.toHaveProperty("INNER_SERVICE_PUBLIC_URL");
    expect((await visit(SITE, STRANGER, ["-H", "Host: inner.test.acme.example"])).status).toBe(404);
  });

  test("a login takes its password as it is written, and the app never sees it", async () => {
    const login = ["--user", `ann:${PASSWORD}`];
    expect((await visit(ADMIN, OFFICE)).status).toBe(401);
    expect((await visit(ADMIN, OFFICE, ["--user", "ann:p"])).status).toBe(401);
    expect((await visit(ADMIN, STRANGER, login)).status).toBe(403);
    expect(JSON.parse((await visit(`${ADMIN}/headers`, OFFICE, login)).text)).not.toHaveProperty("authorization");
    expect((await visit("https://metrics.acme.example", OFFICE)).status).toBe(401);
    expect((await visit("https://metrics.acme.example", OFFICE, login)).text).toBe("metrics");
  });

  test("only trusted proxies are believed, and only for what they have added", async () => {
    const seen = async (from: string, chain?: string) =>
      JSON.parse((await visit(`${SITE}/headers`, from, chain ? forwarded(chain) : [])).text)["x-forwarded-for"];
    const [CLOUDFLARE, WORKER] = ["104.16.0.1", "2a06:98c0:3600::103"];
    expect(await seen(STRANGER, OFFICE)).toBe(STRANGER);
    expect(await seen(BALANCER)).toBe(BALANCER);
    expect(await seen(BALANCER, `${OFFICE}, ${STRANGER}`)).toBe(STRANGER);
    expect(await seen(BALANCER, `{env.HOME}, ${OFFICE},${CLOUDFLARE}, 192.0.2.201`)).toBe(OFFICE);
    expect(await seen(BALANCER, `${OFFICE}, ${WORKER}, ${CLOUDFLARE}`)).toBe(WORKER);
    const statusOf = async (from: string, ...chains: string[]) =>
      (await visit(ADMIN, from, chains.flatMap(forwarded))).status;
    expect(await statusOf(BALANCER, OFFICE)).toBe(401);
    expect(await statusOf(BALANCER, OFFICE, STRANGER)).toBe(403);
    expect(await statusOf(BALANCER, `${OFFICE}, junk`)).toBe(403);
    expect(await statusOf(STRANGER, `${OFFICE}, ${BALANCER}`)).toBe(403);
  });

  test("the access log has the true address, and no query or credential", async () => {
    const secrets = [
      "-H",
      "Cookie: s=hush",
      "-H",
      "X-Api-Key: hush",
      "--user",
      "bob:hush",
      "--referer",
      `${SITE}/?hush`,
    ];
    await visit(`${SITE}/orders?token=hush`, BALANCER, [...secrets, ...forwarded(OFFICE)]);
    await visit("http://www.acme.example/?token=hush", STRANGER);
    await visit(`${ADMIN}/other`, STRANGER);
    const { stdout } = await croft(["logs", "web", "--access", "--lines", "2", "--since", "5 minutes ago"]);
    expect(stdout).toMatch(
      /^\S+Z 192\.0\.2\.5 GET acme\.example\/orders 200 4B \d+ms\n\S+Z 192\.0\.2\.99 GET www\.acme\.example\/ 308 /,
    );
    const since = (time: string, ...args: string[]) =>
      croft(["logs", "web", "--since", time, ...args], { mayFail: true });
    for (const time of ["15m", "yesterday"]) expect((await since(time, "--access")).stdout).toContain(stdout);
    expect(await since("+1min", "--access")).toMatchObject({ status: 0, stdout: "" });
    expect(await since("soon", "--access")).toMatchObject({ status: 2, stderr: expect.stringContaining('"soon"') });
    expect(await since("2h")).toMatchObject({ status: 0, stdout: expect.stringMatching(/^\S+Z /) });
    expect(await main.sh("cat /var/log/caddy/*; journalctl -u croft-proxy")).not.toMatch(/hush|Ym9i/);
  });

  test("a cache evicts keys, and keeps nothing on the volume", async () => {
    const { CACHE_REDIS_URL: url } = await product.ask("variables");
    for (let key = 0; key < 30; key++)
      expect(await product.ask("redis", { url, words: ["setrange", key, 500_000, "x"] })).toBe(500_001);
    expect(await product.ask("redis", { url, words: ["dbsize"] })).toBeLessThan(17);
    expect(await product.ask("redis", { url, words: ["config", "get", "notify-keyspace-events"] })).toContain("xE");
    expect(await main.sh("ls /storage/data/services")).toBe("db\nqueue");
  });

  test("a job runs on its schedule, and its words stay text", async () => {
    await eventually(async () => (await jobs()).tick.status === "ok", 120);
    expect(new Date((await jobs()).tick.lastRun).getSeconds()).toBeLessThan(15);
    const first = async () => (await croft(["jobs", "logs", "web", "tick", "--json"])).stdout.split("\n")[0];
    expect(JSON.parse(await eventually(first)).message).toBe(`report v1 ${JSON.stringify(WORDS)}`);
  });

  test("one that fails, one that hangs and one that is overdue each show in croft status", async () => {
    const failed = await croft(["jobs", "run", "web", "fails"], { mayFail: true });
    expect([failed.status, failed.stdout]).toEqual([2, expect.stringMatching(/no such table\n.*exited with status 3/)]);
    expect((await croft(["jobs", "run", "web", "hangs"], { mayFail: true })).status).toBe(2);
    await main.sh("touch --date '5 years ago' /etc/systemd/system/croft-svc-web-run-job@long.timer");
    const { status, stdout } = await croft(["status", "web"], { mayFail: true });
    expect(status).toBe(2);
    expect(stdout).toContain("job fails: Its last run exited with status 3.");
    expect(stdout).toContain("job hangs: Its last run was stopped after 2 seconds");
    expect(stdout).toMatch(/job long: It was due at \d+-02-29T00:00:00Z, and has not run/);
    expect(await main.sh("docker ps --all --quiet --filter name=job-hangs")).toBe("");
  });

  const waiting = () => queue("getWaitingCount");

  test("a release with a rotation fails no login, spares a running job, and moves connections as the docs say", async () => {
    await queue("pause");
    await queue("add", "mail", { to: "before the rotation" });
    const { REDIS_URL: old } = await product.ask("variables");
    const long = croft(["jobs", "run", "web", "long"]);
    await eventually(async () => (await jobs()).long.runningSince);
    const since = Date.parse((await jobs()).report.lastRun);
    await eventually(() => Date.now() > since + 70_000);
    expect((await croft(["jobs", "run", "web", "long"], { mayFail: true })).stderr).toContain(
      "never runs twice at once",
    );
    const [tcp, udp] = (["tcp", "udp"] as const).map((protocol) => echoClient(protocol, main.address(), 5000));
    expect([await tcp.say("a"), await udp.say("a")]).toEqual([
      expect.stringMatching(/^v1/),
      expect.stringMatching(/^v1/),
    ]);

    product.image = await productImage("v2");
    product.change("game", { image: product.image });
    for (const store of ["queue", "db"]) product.change(store, { rotation: { revision: "2" } });
    // The running job is removed. And a job that has run gets a time that has passed since.
    const passed = new Date(Date.now() - 5000);
    const schedule = `${passed.getUTCMinutes()} ${passed.getUTCHours()} * * *`;
    const { lastRun } = (await jobs()).report;
    expect(Date.parse(lastRun)).toBeLessThan(passed.setSeconds(0, 0));
    product.change("web", { jobs: [{ name: "report", schedule, timeZone: "UTC" }] });
    const watchEchoes = async () => {
      await eventually(async () => (await udp.say("b"))?.startsWith("v2"), 300);
      expect([await tcp.say("b"), await echo("tcp", main.address(), 5000)]).toEqual([
        expect.stringMatching(/^v1/),
        expect.stringMatching(/^v2/),
      ]);
    };
    const endJob = async () => {
      await eventually(async () => (await main.sh("pgrep -fc 'scheduled.sh drai[n]' || true")) !== "0", 400);
      expect(await product.ask("redis", { url: old, words: ["set", "go", 1] })).toBe("OK");
    };
    const [posts] = await underPosts(["https://acme.test/login"], () =>
      Promise.all([product.up(), watchEchoes().finally(() => [tcp, udp].forEach((it) => it.close())), endJob()]),
    );
    expect(posts.failures).toEqual([]);
    expect(posts.answers).toHaveLength(2);
    expect((await long).stdout).toMatch(/report v1.*"name":"shop"/s);
    expect(await product.ask("redis", { url: old, words: ["ping"] })).toMatch(/^WRONGPASS/);
    expect(await waiting()).toBe(1);
    expect(await json("jobs")).toMatchObject([{ name: "report", lastRun }]);
    expect((await croft(["jobs", "run", "web", "report"])).stdout).toContain("report v2");
    expect((await croft(["status"])).status).toBe(0);
  });

  test("croft restart cuts no IPv6 connection to the new container", async () => {
    const connect = () => echoClient("tcp", main.address("ipv6"), 5000);
    const gate = () => main.sh("nft list chain ip croft-svc-game-gate gate");
    const [draining, before] = [connect(), await gate()];
    expect(await draining.say("a")).toMatch(/ a$/);
    const restart = croft(["restart", "game"]);
    await eventually(async () => (await gate()) !== before, 120);
    const client = connect();
    expect(await client.say("b")).toMatch(/ b$/);
    draining.close();
    await restart;
    expect(await client.say("c").finally(client.close)).toMatch(/ c$/);
  });

  test("the queue survives a restart, a crash and a restore", async () => {
    await queue("add", "mail", { to: "before the restart" });
    await croft(["restart", "queue"]);
    await main.sh("systemctl kill --signal KILL croft-svc-queue-valkey");
    await eventually(async () => (await redis("ping")) === "PONG");
    expect(await waiting()).toBe(2);
    await croft(["backup", "now", "queue"]);
    await croft(["backup", "verify", "queue"]);
    expect((await redis("config", "get", "auto-aof-rewrite-percentage"))[1]).toBe("100");
    await redis("flushall");
    await croft(["backup", "restore", "queue", "--yes"]);
    expect(await waiting()).toBe(2);
  });

  test("it survives a lost server, and a bucket there takes uploads from a browser", async () => {
    await loseServers([main], ["data"]);
    const cors = [{ origins: [SITE, ADMIN] }];
    product.change("files", { type: "s3", server: "main", buckets: [{ name: "uploads", cors }] });
    for (const name of ["admin", "game"]) product.change(name, { enabled: false });
    await product.up({ args: ["--refresh"] });
    await served(SITE);
    await queue("resume");
    await eventually(async () => (await redis("llen", "sent")) === 3);
    expect(await redis("lrange", "sent", 0, -1)).toEqual(["first", "before the rotation", "before the restart"]);

    const upload = "https://s3.acme-test-files-0.acme.example/uploads/a";
    const asks = [
      "-X",
      "OPTIONS",
      "-i",
      "-H",
      "Access-Control-Request-Method: PUT",
      "-H",
      "Access-Control-Request-Headers: content-type",
    ];
    const preflight = (origin: string) => visit(upload, STRANGER, [...asks, "-H", `Origin: ${origin}`]);
    expect((await preflight(ADMIN)).text).toContain(`access-control-allow-origin: ${ADMIN}\r\n`);
    expect((await preflight("https://other.example")).status).toBe(403);
  });
});
