// A team's app, worker and database on three booted guests, whose SSH admits only a jump host. Each test starts from what
// the one before it left.
import fs from "node:fs";
import path from "node:path";
import { buildImage, changes, CROFT, connects, createProject, eventually, exec, guest } from "../support/system";
import { type ExecOptions, hetzner, request, sandboxEnv, tempDir } from "../support/system";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
`;

/** Each start notes whether the column was there by then. */
const SHOP = `#!/bin/sh
sql() { psql "$DATABASE_URL" -qAt -v ON_ERROR_STOP=1 -c "$1"; }
case $1:$VERSION in
  migrate:v1) sql "CREATE TABLE log (id serial, line text); CREATE TABLE orders (id int)" ;;
  migrate:v2) sql "ALTER TABLE orders ADD IF NOT EXISTS note text" || exit; sleep 2 ;;
  migrate:bad) echo "migrating $DATABASE_URL"; sql "ALTER TABLE missing ADD note text"; exit ;;
  migrate:slow) exec sleep 600 ;;
esac
columns=$(sql "SELECT count(*) FROM information_schema.columns WHERE table_name = 'orders'")
sql "INSERT INTO log (line) VALUES ('$1 $VERSION $columns')" || exit
mkdir -p /tmp/www && echo "$VERSION" >/tmp/www/index.html
[ "$1" = migrate ] || exec httpd -f -p 8080 -h /tmp/www
`;

/** A start limit that outlasts the tests. */
const FOUR_STARTS = "[Unit]\nStartLimitIntervalSec=1h\nStartLimitBurst=4\n";

const keys = tempDir();
const keyFile = (name: string) => path.join(keys, name);
const read = (name: string) => fs.readFileSync(keyFile(name), "utf8");

const project = createProject({ name: "team", program });
const [web, worker, db] = ["web", "worker", "db"].map((name) => guest(`team-test-${name}-0`));
const jump = guest("jump");
const IMAGE = `${sandboxEnv.CROFT_SANDBOX_REGISTRY}/team`;

const parts = {
  hosts: {} as object,
  web: { release: ["/shop", "migrate"], env: { GREETING: "it's $HOME" } } as object,
  worker: {} as object,
  db: {} as object,
};

function configure(change: Partial<typeof parts> = {}): void {
  const part = (name: keyof typeof parts) => ({ ...parts[name], ...change[name] });
  const container = { type: "docker", stateless: true, stopGracePeriod: "1s" };
  const serving = { ...container, endpoints: [{ containerPort: 8080 }] };
  const own = { image: IMAGE, tag: "${env:TAG:}", links: [{ to: "db", access: "write" }] };
  const services = [
    { ...serving, name: "worker", from: "web", command: ["/shop", "worker"], ...part("worker") },
    { ...serving, name: "web", ...own, ...part("web") },
    {
      type: "postgresql",
      name: "db",
      backup: { enabled: false },
      settings: { max_connections: 100 },
      databases: [{ name: "shop" }],
      ...part("db"),
    },
  ];
  project.write({ "cloud.yaml": JSON.stringify({ name: "team", hosts: part("hosts"), services }) });
}

let printed = "";

/** A change that may fail is not kept. Only CI gives a tag. */
async function up({ tag, ...change }: Partial<typeof parts> & { tag?: string } = {}, mayFail = false) {
  configure(change);
  if (!mayFail) for (const [name, part] of Object.entries(change)) Object.assign(parts[name as "web"], part);
  const result = await project.up({ env: { TAG: tag }, mayFail });
  printed += result.output;
  return result;
}

const croft = (args: string[], options?: ExecOptions) =>
  project.exec([...CROFT, ...args], { mayFail: true, ...options });
const json = async (...args: string[]) => JSON.parse((await croft([...args, "--json"])).stdout);

const versions = () =>
  Promise.all([web, worker].map(async (host) => (await request(`http://${host.address()}/`)).text.trim()));

/** What has started since the last call. */
async function started(): Promise<string[]> {
  const taken = "WITH taken AS (DELETE FROM log RETURNING *) SELECT line FROM taken ORDER BY id";
  return (await db.exec(["psql", "-U", "postgres", "-qAt", "shop", "-c", taken])).stdout.split("\n").filter(Boolean);
}

async function withRegistryStopped(work: () => Promise<void>): Promise<void> {
  const config = path.join(
    sandboxEnv.CROFT_SANDBOX_DIR,
    "registries",
    sandboxEnv.CROFT_SANDBOX_REGISTRY,
    "config.json",
  );
  const { stdout } = await exec(["pgrep", "--full", `serve ${config}`]);
  const pids = stdout.trim().split("\n").map(Number);
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  try {
    const ask = ["curl", "--silent", "--max-time", "2", `https://${sandboxEnv.CROFT_SANDBOX_REGISTRY}/v2/`];
    expect((await web.exec(ask, { mayFail: true })).status).toBe(28);
    await work();
  } finally {
    for (const pid of pids) process.kill(pid, "SIGCONT");
  }
}

const dropSessions = () => web.sh("pkill -9 --exact sshd-session");

async function logsIn(person: string): Promise<boolean> {
  const options =
    "-F none -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null";
  const via = `ProxyCommand=ssh ${options} -i ${keyFile("runner")} -W %h:%p runner@${jump.address()}`;
  const login = ["ssh", ...options.split(" "), "-o", via, "-i", keyFile(person), `root@${web.address()}`, "true"];
  const { status, stderr } = await exec(login, { mayFail: true });
  if (status !== 0) expect(stderr).toMatch(/root@\S+ Permission denied \(publickey\)/);
  return status === 0;
}

beforeAll(async () => {
  for (const name of ["runner", "alice", "bob"])
    await exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", keyFile(name)]);
  for (const name of ["jump", "other"]) await exec(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", keyFile(name)]);
  const boot = {
    ssh_keys: { ecdsa_private: read("jump"), ecdsa_public: read("jump.pub") },
    users: [
      {
        name: "runner",
        shell: "/bin/false",
        ssh_authorized_keys: [`restrict,port-forwarding,permitopen="*:22" ${read("runner.pub").trim()}`],
      },
    ],
  };
  const userData = `#cloud-config\n${JSON.stringify(boot)}\n`;
  const server = JSON.stringify({ name: "jump", serverType: "cx23", image: "debian-13", location: "fsn1", userData });
  await createProject({ program: `new (require("@pulumi/hcloud").Server)("jump", ${server});` }).up();
  for (const VERSION of ["v1", "v2", "v3", "bad", "slow"]) {
    const spec = { packages: ["postgresql-client-17"], files: { "/shop": SHOP }, user: "1000" };
    await buildImage(`team:${VERSION}`, {
      ...spec,
      command: ["/shop", "web"],
      env: { VERSION },
      volumes: ["/var/cache/shop"],
    });
  }
  await eventually(() => jump.sh("cloud-init status --wait >/dev/null || true; cat /home/runner/.ssh/authorized_keys"));
  await project.run(["config", "set", "--secret", "secret:jump-key"], { input: read("runner") });
  parts.hosts = {
    minHealthyTime: "6s",
    sshAllowFrom: [jump.address()],
    jumpHost: { host: jump.address(), user: "runner", hostKey: read("jump.pub"), privateKey: "${secret:jump-key}" },
    authorizedKeys: [read("alice.pub")],
  };
});

test("a first deployment needs a tag, goes through the jump host, and migrates before anything starts", async () => {
  configure();
  expect((await project.preview({ mayFail: true })).output).toContain("tag is empty");
  const { output } = await up({ tag: "v1" });
  expect(output).toContain(
    "team-test-web-0: The service is stateless, so each restart empties the volumes of its image: /var/cache/shop.",
  );
  expect(await started()).toEqual(["migrate v1 1", "web v1 1", "worker v1 1"]);
  expect(await connects(web.address(), 22)).toBe(false);
  expect((await croft(["ssh", "db", "--", "hostname"])).stdout).toBe("team-test-db-0\n");
});

test("a release adds a column, and then web and worker switch", async () => {
  const { steps } = await up({ tag: "v2" });
  expect(await started()).toEqual(["migrate v2 2", "web v2 2", "worker v2 2"]);
  expect(await versions()).toEqual(["v2", "v2"]);
  expect(changes(steps)).toEqual(
    ["p-web-0-release", "p-web-release-command", "p-worker-0-release"].map((name) => `update ${name}`),
  );
});

test("a failing or overlong migration leaves both on the old release, and its tag does not last", async () => {
  const failed = await up({ tag: "bad" }, true);
  expect(failed.status).not.toBe(0);
  expect(failed.output).toMatch(
    /no service that waits for it has switched:\n.*status 1\.\n.*migrating \[secret\].*relation "missing" does not exist/s,
  );
  expect((await croft(["logs", "web"])).stdout).toContain("release: migrating [secret]\n");

  const slow = await up({ tag: "slow", web: { release: { command: ["/shop", "migrate"], timeout: "1s" } } }, true);
  expect(slow.output).toContain("stopped after 1 seconds");
  expect(await web.sh("docker ps --all --format '{{.Names}}'")).toBe("app");
  expect([await versions(), await started()]).toEqual([["v2", "v2"], []]);
  expect(changes((await up()).steps)).toEqual([]);
});

test("croft run has the service's variables, rights and streams, and leaves nothing behind", async () => {
  const script = 'cat; echo "$GREETING|$DATABASE_USER|$1"; psql "$DATABASE_URL" -c "DROP TABLE orders"; exit 7';
  const result = await croft(["run", "worker", "--", "sh", "-c", script, "sh", "a b'$c"], { input: "given\n" });
  expect(result).toMatchObject({ status: 7, stdout: "given\nit's $HOME|worker.shop|a b'$c\n" });
  expect(result.stderr).toContain("must be owner");
  expect((await croft(["run", "--tty", "web", "--", "tty"])).stdout).toContain("/dev/pts/");
  const command = [...CROFT, "run", "worker", "--", "sleep", "600"];
  const sleeper = project.exec(["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", ...command], { mayFail: true });
  await eventually(() => worker.sh("docker ps --quiet --filter name=croft-run"));
  process.kill(Number(fs.readFileSync(path.join(project.dir, "pid"), "utf8")), "SIGTERM");
  expect((await sleeper).status).toBe(143);
  expect(await worker.sh("docker ps --all --format '{{.Names}}'")).toBe("app");
  expect((await croft(["run", "db", "--", "true"])).stderr).toContain("has no container");
});

test("one up revokes a key and adds another, rotates passwords, and adds an agent, on the same servers", async () => {
  expect([await logsIn("alice"), await logsIn("bob")]).toEqual([true, false]);
  const ids = [web, worker, db].map((host) => host.server().id);
  const unit = `${FOUR_STARTS}[Service]\nEnvironmentFile=/etc/agent.env\nExecStart=/usr/local/bin/agent\n`;
  const agent = '#!/bin/sh\nprintf %s "$TOKEN" >/run/agent-token\nexec busybox sleep 1000000\n';
  const files = [
    { path: "/usr/local/bin/agent", content: agent, executable: true },
    { path: "/etc/issue.net", content: "Our own banner\n" },
    { path: "/etc/agent.env", content: "TOKEN=agent-hush\n", secret: true, restarts: "agent.service" },
  ];
  await up({
    hosts: { authorizedKeys: [read("bob.pub")] },
    db: { rotation: { revision: 2 } },
    worker: { extras: { packages: ["busybox"], files, units: [{ name: "agent.service", content: unit }] } },
  });
  expect([await logsIn("alice"), await logsIn("bob")]).toEqual([false, true]);
  expect([web, worker, db].map((host) => host.server().id)).toEqual(ids);
  expect(await started()).toEqual(["web v2 2", "worker v2 2"]);
  expect(await worker.sh("cat /run/agent-token; stat -c ' %a' /etc/agent.env; systemctl is-enabled agent")).toBe(
    "agent-hush 600\nenabled",
  );
});

test("an agent that keeps crashing is rolled back, though it has used up its start limit", async () => {
  const content = `${FOUR_STARTS}[Service]\nExecStart=/bin/sh -c 'sleep 1.2; echo wrong token; exit 1'\nRestart=always\n`;
  const { extras } = parts.worker as { extras: object };
  const { output } = await up({ worker: { extras: { ...extras, units: [{ name: "agent.service", content }] } } }, true);
  expect(output).toMatch(/did not keep running for 6 seconds.*wrong token.*previous release is serving again/s);
});

test("a new file that breaks sshd is taken back, and sshd runs again", async () => {
  const { extras } = parts.worker as { extras: { files: object[] } };
  const bad = { path: "/etc/ssh/sshd_config.d/20-own.conf", content: "NoSuchOption yes\n", restarts: "ssh.service" };
  const { output } = await up({ worker: { extras: { ...extras, files: [...extras.files, bad] } } }, true);
  expect(output).toMatch(/ssh\.service failed.*previous release is serving again/s);
  expect(await worker.sh("systemctl is-active ssh.service || true")).toBe("active");
  expect((await croft(["ssh", "worker", "--", "hostname"])).stdout).toBe("team-test-worker-0\n");
});

test("a rollback succeeds with the registry stopped, keeps today's passwords and keys, and outlasts an up", async () => {
  await withRegistryStopped(async () => {
    const { status, output } = await croft(["rollback", "worker"]);
    expect([status, output]).toEqual([0, expect.stringContaining(`team-test-worker-0: runs ${IMAGE}:v1`)]);
    expect(await versions()).toEqual(["v1", "v1"]);
    expect(await started()).toEqual(["web v1 2", "worker v1 2"]);
    expect(await logsIn("alice")).toBe(false);

    const rerun = await up({ tag: "v2" });
    expect(changes(rerun.steps)).toEqual([]);
    expect(rerun.output).toContain(`is pinned to ${IMAGE}:v1 after a rollback from ${IMAGE}:v2`);
    await up({ web: { env: { GREETING: "new" } }, worker: { extras: {} } });
    expect(await started()).toEqual(["web v1 2", "worker v1 2"]);
  });
  expect(await worker.sh("systemctl is-active agent || true; ls /etc/agent.env 2>/dev/null || true")).toBe("inactive");
  expect(await worker.sh("cat /etc/issue.net")).toMatch(/^Debian/);
  expect(await json("releases", "web")).toMatchObject([
    { release: 5, image: `${IMAGE}:v1`, current: true, rolledBackFrom: `${IMAGE}:v2` },
    ...["v1", "v2", "v2", "v1"].map((tag) => ({ image: `${IMAGE}:${tag}`, current: false })),
  ]);
  expect((await croft(["status", "web"])).stdout).toContain(`is pinned to ${IMAGE}:v1 after a rollback`);
  expect((await croft(["rollback", "web"])).stderr).toContain("There is no earlier image");
});

test("a new tag ends a rollback, and hosts hold one that the state has not heard of", async () => {
  await up({ tag: "v3" });
  expect(await started()).toEqual(["migrate v3 2", "web v3 2", "worker v3 2"]);
  const lock = path.join(project.backend, ".pulumi/locks/organization/team/test/other.json");
  project.write({ [path.relative(project.dir, lock)]: '{"pid":1,"username":"ci","hostname":"runner"}' });
  const { status, stderr } = await croft(["rollback", "web"]);
  expect([status, stderr]).toEqual([
    1,
    expect.stringContaining("The rollback could not be recorded in the Pulumi state"),
  ]);
  fs.rmSync(lock);
  await up({ db: { rotation: { revision: 3 } } });
  expect(await started()).toEqual(["web v1 2", "worker v1 2", "web v1 2", "worker v1 2"]);
});

test("a host keeps five releases and the last of each image, and no other image", async () => {
  const kept = (await json("releases", "web")) as { release: number; image: string }[];
  expect(kept.map(({ release, image }) => `${release} ${image.split(":")[1]}`)).toEqual([
    "8 v1",
    "7 v1",
    "6 v3",
    "5 v1",
    "4 v1",
    "3 v2",
  ]);
  expect(
    (await web.sh("docker image ls --all --format '{{.Repository}}:{{.Tag}}' | grep -v none | sort")).split("\n"),
  ).toEqual([3, 4, 5, 6, 7, 8].map((number) => `croft-release:${number}`));
  expect(await web.sh("docker image ls --quiet --filter dangling=true")).toBe("");
});

test("no password or key is in the state or the output", async () => {
  const password = (await croft(["run", "web", "--", "sh", "-c", "echo $DATABASE_PASSWORD"])).stdout.trim();
  expect(password).toMatch(/^\S{20,}$/);
  for (const secret of [password, "postgresql://", "PRIVATE KEY", read("runner").split("\n")[2], "agent-hush"])
    expect(project.stateText() + printed).not.toContain(secret);
});

test("a jump host with another key, or one that forwards nothing, is named as the cause", async () => {
  const { jumpHost } = parts.hosts as { jumpHost: object };
  const stranger = await up({ hosts: { jumpHost: { ...jumpHost, hostKey: read("other.pub") } } }, true);
  expect(stranger.output).toMatch(/at the jump host \S+ its host key is not the pinned one/);
  await jump.sh("echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/off.conf; systemctl restart ssh");
  expect((await json("status", "db")).hosts[0].problem).toContain("may forward TCP connections");
  await jump.sh("rm /etc/ssh/sshd_config.d/off.conf; systemctl restart ssh");
});

test("behind the jump host, a login is tried again when the host hangs up after its greeting", async () => {
  const once = "busybox nc -l -p 22 -e sh -c 'echo SSH-2.0-leaving; sleep 1'; systemctl start ssh";
  await worker.sh(`systemctl stop ssh; systemd-run sh -c "${once}"`);
  await eventually(() => worker.sh("ss -Hltn sport = :22"));
  expect(await croft(["logs", "worker"])).toMatchObject({ status: 0, stderr: "" });
});

test.each([
  { args: ["logs", "web", "--follow"], status: 3 },
  { args: ["tunnel", "web"], status: 3 },
  { args: ["run", "web", "--", "sh", "-c", "echo running; exec sleep 600"], status: 255 },
])("behind the jump host, croft $args.0 ends when its connection drops", async ({ args, status }) => {
  let hasPrinted = false;
  const running = croft(args, { onPrint: () => (hasPrinted = true) });
  await eventually(() => hasPrinted);
  await dropSessions();
  expect(await running).toMatchObject({ status, stderr: expect.stringMatching(/connection.* was lost/) });
});

test("behind the jump host, an up resumes a connection that drops", async () => {
  async function dropAndLetGo() {
    const held = await eventually(() => web.sh("pgrep --full --exact 'sleep 601' || true"));
    await dropSessions();
    await web.exec(["kill", held]);
  }
  const release = ["sh", "-c", "sleep 601; true"];
  const [{ output }] = await Promise.all([up({ tag: "v2", web: { release } }), dropAndLetGo()]);
  expect(output).toMatch(/release-command.sh on team-test-web-0 lost its connection.*Connecting again/);
  expect(await versions()).toEqual(["v2", "v2"]);
});

test("a host installs security updates by itself, bounds its journal, and reports a full disk", async () => {
  await db.sh(`mkdir -p /srv/security/{old,new}/DEBIAN; cd /srv/security
    for version in old:1 new:2; do
      printf 'Package: flawed\\nVersion: %s\\nArchitecture: all\\nMaintainer: none\\nDescription: test\\n' \${version#*:} >\${version%:*}/DEBIAN/control
      dpkg-deb --build \${version%:*}
    done
    dpkg --install old.deb
    { dpkg-deb --field new.deb; printf 'Filename: ./new.deb\\nSize: %s\\nSHA256: %s\\n' $(stat -c %s new.deb) $(sha256sum <new.deb | cut -c-64); } >Packages
    printf 'Origin: Debian\\nLabel: Debian-Security\\nCodename: trixie-security\\nDate: %s\\nSHA256:\\n %s %s Packages\\n' \\
      "$(date -Ru)" $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) >Release
    echo 'deb [trusted=yes] file:/srv/security ./' >/etc/apt/sources.list.d/security.list
    systemctl start apt-daily.service; systemctl start apt-daily-upgrade.service`);
  expect(await db.sh("dpkg-query --show --showformat '${Version}' flawed")).toBe("2");
  expect(await db.sh("journalctl --unit systemd-journald --output cat | grep 'System Journal' | tail -1")).toMatch(
    /max 500(\.0)?M/,
  );

  expect(await json("status", "db")).toMatchObject({ hosts: [{ rebootRequired: false }] });
  await db.sh("apt-get -qy --reinstall install postgresql-17; fallocate --length 14G /storage/data/ballast");
  const { status, stdout } = await croft(["status", "db"]);
  expect([status, stdout]).toEqual([2, expect.stringMatching(/needs a reboot.*\/storage\/data: It is 9\d% full/s)]);
  await db.sh("rm /storage/data/ballast");
});

test("status fails while PostgreSQL has no free connection", async () => {
  // With the three that are kept for the superuser, these are all.
  const hold = "for i in $(seq 97); do psql -U postgres -c 'SELECT pg_sleep(200)' & done; wait";
  await db.exec(["systemd-run", "--unit", "crowd", "bash", "-c", hold]);
  const sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
  await eventually(async () => (await db.sh(`psql -U postgres -Atc "SELECT count(*) ${sleepers}"`)) === "97");
  const { status, stdout } = await croft(["status", "db"]);
  await db.sh(`psql -U postgres -c "SELECT pg_terminate_backend(pid) ${sleepers}"`);
  expect([status, stdout]).toEqual([
    2,
    expect.stringContaining("PostgreSQL has no free connection: all 97 are in use"),
  ]);
  expect((await croft(["status", "db"])).status).toBe(0);
});

test("one up removes a stateless service, with its addresses and its database user", async () => {
  const logins = (...names: string[]) => names.flatMap((name) => [name, `${name}~2`]);
  const users = async () =>
    (
      await db.sh(`psql -U postgres -Atc "SELECT rolname FROM pg_roles WHERE rolname LIKE 'w%.shop%' ORDER BY 1"`)
    ).split("\n");
  expect(await users()).toEqual(logins("web.shop", "web:release.shop", "worker.shop"));
  const config = JSON.parse(fs.readFileSync(path.join(project.dir, "cloud.yaml"), "utf8"));
  project.write({ "cloud.yaml": JSON.stringify({ ...config, services: config.services.slice(1) }) });
  await project.up();
  const { servers, primaryIps, firewalls } = hetzner();
  expect([...servers, ...primaryIps, ...firewalls].filter(({ name }) => name.includes("worker"))).toEqual([]);
  expect(await users()).toEqual(logins("web.shop", "web:release.shop"));
});
