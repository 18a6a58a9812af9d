// An app and its database on two booted guests, through updates that are killed and connections that drop. Each test starts
// from what the one before it left.
import { createHash } from "node:crypto";
import path from "node:path";
import type { Report } from "../../cli/repair/repair";
import { script } from "../../components/hosts/formats";
import { generatedSecrets, leaks, marker, stateFiles, watchArguments } from "../support/leaks";
import { minio } from "../support/s3";
import {
  buildImage,
  checkout,
  CROFT,
  createProject,
  type EngineEvent,
  eventually,
  guest,
  hetzner,
} from "../support/system";
import { hostSettings, request, startUp } from "../support/system";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
`;

/** The advisory locks at which the app's start, and Croft's own SQL, can be held up. */
const [APP_LOCK, CROFT_LOCK] = [1, 0x63726f66];
const SHOP = `#!/bin/sh
export PGHOST=$DATABASE_HOST PGUSER=$DATABASE_USER PGPASSWORD=$DATABASE_PASSWORD PGDATABASE=$DATABASE_NAME
sql() { psql -qAt -v ON_ERROR_STOP=1 -c "$1"; }
if [ -n "$GATEWAY_INTERFACE" ]; then
  printf 'Content-Type: text/plain\\r\\n\\r\\n'
  sql "SELECT session_user" 2>&1
  exit
fi
[ "$1" != migrate ] || sql "CREATE TABLE IF NOT EXISTS runs (tag text); INSERT INTO runs VALUES ('$2')" || exit
sql "SELECT pg_advisory_lock(${APP_LOCK})" || exit
[ "$1" != broken ] || { env | grep -e PASSWORD -e _URL -e TOKEN; exit 1; }
[ "$1" = migrate ] || exec httpd -f -p 8080 -h /www
`;
const APP = "/www/cgi-bin/shop";

const planted = Object.fromEntries(
  ["variable", "registry", "file", "heartbeat", "external"].map((name) => [name, marker(name)]),
);
const env = { ...planted, variable: undefined, accessKey: minio.accessKey, secretKey: minio.secretKey };
const project = createProject({ name: "faults", program, env });
const [web, db] = ["web", "db"].map((name) => guest(`faults-test-${name}-0`));
const settings = { image: "", revision: 1, migration: "first", mode: "web", healthTimeout: "60s", patience: "5m" };

function configure(change: Partial<typeof settings> = {}): void {
  const { image, revision, migration, mode, healthTimeout, patience } = Object.assign(settings, change);
  const credentials = { accessKey: "${env:accessKey}", secretKey: "${env:secretKey}" };
  const app = {
    ...{ image, command: [APP, mode], release: [APP, "migrate", migration], stopGracePeriod: "1s" },
    ...{ endpoints: [{ containerPort: 8080 }], healthCheck: { timeout: healthTimeout } },
    registry: { username: "shop", password: "${env:registry}" },
    env: { TOKEN: "${secret:variable}" },
    extras: { files: [{ path: "/etc/agent.env", content: "${env:file}", secret: true }] },
    links: [{ to: "db", plain: true }, "crm"],
  };
  const config = {
    name: "faults",
    hosts: {
      connectTimeout: patience,
      backup: { ...hostSettings.backup, heartbeatUrl: "http://127.0.0.1:9/${env:heartbeat}" },
    },
    providers: [{ type: "backup_s3", bucket: "backups" }],
    s3: { buckets: [{ name: "backups", connection: { url: minio.url, tls: { ca: minio.ca }, credentials } }] },
    externalDatabases: [{ name: "crm", host: "crm.test", database: "crm", user: "crm", password: "${env:external}" }],
    services: [
      { type: "postgresql", name: "db", dataSize: 10, databases: [{ name: "shop" }], rotation: { revision } },
      { type: "docker", name: "web", dataSize: 10, ...app },
    ],
  };
  project.write({ "cloud.yaml": JSON.stringify(config) });
}

let printed = "";
let running: ReturnType<typeof startUp> | undefined;
let watcher: ReturnType<typeof watchArguments>;
/** Every value that a record has held. */
const generated: Record<string, string> = {};

async function croft(...args: string[]) {
  const result = await project.exec([...CROFT, ...args]);
  printed += result.output;
  return result.stdout;
}

/** Runs an `up`, and `meanwhile` beside it. */
async function up(meanwhile?: (up: ReturnType<typeof startUp>) => Promise<void>) {
  await running?.kill();
  running = startUp(project, { args: ["--diff"] });
  await meanwhile?.(running);
  const result = await running.result;
  printed += result.output;
  return result;
}

const succeeded = ({ status, output }: { status: number | null; output: string }) =>
  expect(status === 0 ? "succeeded" : `exited with ${status}:\n${output}`).toBe("succeeded");

async function records(): Promise<Record<string, string>> {
  const values = generatedSecrets(await project.resources());
  for (const [name, value] of Object.entries(values)) generated[`${name} ${digest(value)}`] = value;
  return values;
}

const digest = (text: string) => createHash("sha256").update(text).digest().readUInt32BE();

/** Kills an `up` once a step has begun and `sign` has changed from what it was before the `up`, and repairs. */
async function killAt(step: RegExp, sign?: () => unknown): Promise<void> {
  const begins = ({ phase, type, name }: EngineEvent) => phase === "begin" && step.test(`${type} ${name}`);
  const before = await sign?.();
  const { status, output } = await up(async ({ reaches, kill }) => {
    if (!(await reaches(begins))) return;
    if (sign) await eventually(async () => (await sign()) !== before, 300);
    await kill();
  });
  expect(status === null ? "killed" : output).toBe("killed");
  // The lock shows that the update was running.
  const report = JSON.parse(await croft("repair", "--yes", "--json")) as Report;
  expect(report).toMatchObject({ status: "repaired", locks: [{ pid: expect.any(Number) }], unknown: [] });
}

const sql = async (statement: string, database = "shop") =>
  (await db.exec(["psql", "-U", "postgres", "-qAt", database, "-c", statement])).stdout.trim();

/** Signs that a step has done a part of its work, which the state may not have heard of. None goes back. */
const shown = (host: typeof web, script: string) => () => host.sh(`${script} 2>/dev/null || true`).catch(() => "");
const hasServer = () => hetzner().servers.some(({ name }) => name === "faults-test-db-0");
const jobs = (host: typeof web) => shown(host, "ls /run/croft-outcomes");
const releases = (host: typeof web) => shown(host, "cat /var/lib/croft/last-number");
const password = () =>
  sql("SELECT string_agg(rolpassword, '' ORDER BY rolname) FROM pg_authid WHERE rolname LIKE 'web.shop%'", "postgres");
const migrations = () => sql("SELECT count(*) FROM runs").catch(() => "");

/** The app opens a connection for each request. No other login of its link is left. */
const expectAppToLogIn = async () =>
  expect((await request(`http://${web.address()}/cgi-bin/shop`)).text.trim()).toBe(
    await sql("SELECT string_agg(rolname, ' ') FROM pg_roles WHERE rolcanlogin AND rolname LIKE 'web.shop%'"),
  );

/** Takes a lock. The function that it returns waits until someone is held up there, runs `fault`, and lets them go. */
async function holdUp(lock: number, database: string) {
  const locks = `FROM pg_locks WHERE locktype = 'advisory' AND objid = ${lock}`;
  const holding = sql(`SELECT pg_advisory_lock(${lock}), pg_sleep(280)`, database).catch(() => undefined);
  const holder = await eventually(() => sql(`SELECT pid ${locks} AND granted`));
  return async (fault: () => Promise<unknown>) => {
    try {
      await eventually(() => sql(`SELECT pid ${locks} AND NOT granted`));
      await fault();
    } finally {
      await sql(`SELECT pg_terminate_backend(${holder})`);
      await holding;
    }
  };
}

const cutSsh = (host: typeof web) =>
  host.sh(`nft 'table inet cut { chain input { type filter hook input priority -9;
    tcp dport 22 tcp flags == syn counter; tcp dport 22 reject with tcp reset; }; }'
    kill -9 $(ss -Htnp state established sport = :22 | grep -oP 'pid=\\K\\d+' | sort -u)`);
const mendSsh = (host: typeof web) => host.sh("nft destroy table inet cut");
/** It lasts until a new connection has been refused. */
const dropSsh = (host: typeof web) => async () => {
  await cutSsh(host);
  await eventually(async () => /packets [1-9]/.test(await host.sh("nft list table inet cut")));
  await mendSsh(host);
};
const leftOfJobs = (host: typeof web) => host.sh("find /run -maxdepth 2 -name 'croft-job.??????' -o -name '*.outcome'");

beforeAll(async () => {
  const image = await buildImage("faults:1", {
    packages: ["postgresql-client-17"],
    files: { [APP]: SHOP },
    command: [APP],
  });
  configure({ image });
  await project.run(["config", "set", "--secret", "secret:variable"], { input: planted.variable });
  watcher = watchArguments();
});

afterAll(async () => {
  watcher?.stop();
  await running?.kill();
});

test("a first up that is killed seven times makes everything once, and keeps each secret that it had recorded", async () => {
  const recorded: Record<string, string>[] = [];
  const points: [RegExp, (() => unknown)?][] = [
    [/:SecretRecord /],
    [/:Server p-db-0-server/, hasServer],
    [/ p-db-0-setup/, jobs(db)],
    [/ p-db-0-release/, releases(db)],
    [/:PostgresqlUser /, password],
    [/ p-web-release-command/, migrations],
    [/ p-web-0-release/, releases(web)],
  ];
  for (const [step, sign] of points) {
    await killAt(step, sign);
    recorded.push(await records());
  }
  succeeded(await up());

  await expectAppToLogIn();
  const last = await records();
  for (const values of recorded) expect(last).toMatchObject(values);
  const { servers, volumes, primaryIps, networks, sshKeys } = hetzner();
  expect([servers, volumes, primaryIps, networks, sshKeys].map(({ length }) => length)).toEqual([2, 2, 4, 1, 1]);
  expect(project.stateText()).not.toMatch(/"(pending_operations|pendingReplacement)"/);
  expect(await sql("SELECT string_agg(rolname, ' ' ORDER BY rolname) FROM pg_roles WHERE rolcanlogin")).toBe(
    "postgres shop web.shop",
  );
}, 900_000);

test.each([
  ["a secret's record", "reverted", /:SecretRecord /, undefined],
  ["the database user", "kept", /:PostgresqlUser /, password],
  ["the app's release", "reverted", /p-web-0-release/, releases(web)],
])("a rotation that is killed at %s, and is then %s, leaves an app that logs in", async (_, then, step, sign) => {
  const [before, { revision }, resources] = [await records(), settings, hetzner()];
  configure({ revision: revision + 1 });
  await killAt(step, sign);
  await records();
  if (then === "reverted") configure({ revision });
  succeeded(await up());

  await expectAppToLogIn();
  const after = await records();
  const changed = Object.keys(before).filter((key) => after[key] !== before[key]);
  expect(changed.filter((key) => !key.endsWith(":password"))).toEqual([]);
  if (then === "kept") expect(changed).toHaveLength(2);
  const owner = after["p-db-database-shop-record key:password"];
  const login = `PGPASSWORD=$(cat) psql -h 127.0.0.1 -U shop -qAt shop -c 'SELECT session_user'`;
  expect(await db.sh(login, { input: owner })).toBe("shop");
  expect(hetzner()).toEqual(resources);
});

test("SSH that drops briefly is resumed, in SQL and in a release command, which runs once", async () => {
  configure({ revision: 10, migration: "second", patience: "10s" });
  const [inSql, inCommand] = [await holdUp(CROFT_LOCK, "postgres"), await holdUp(APP_LOCK, "shop")];
  const result = await up(() => inSql(dropSsh(db)).then(() => inCommand(dropSsh(web))));

  succeeded(result);
  expect(result.output).toMatch(/A step on faults-test-db-0 lost its connection.*Connecting again/);
  expect(result.output).toMatch(/release-command.sh on faults-test-web-0 lost its connection.*Connecting again/);
  expect(await sql("SELECT count(*) FROM runs WHERE tag = 'second'")).toBe("1");
  await expectAppToLogIn();
  await records();
});

test("a release that fails while SSH is down says why, and is not tried twice", async () => {
  const [before, left] = [Number(await releases(web)()), await leftOfJobs(web)];
  configure({ mode: "broken", healthTimeout: "8s" });
  const inRelease = await holdUp(APP_LOCK, "shop");
  const { status, output } = await up(() => inRelease(dropSsh(web)));
  configure({ mode: "web", healthTimeout: "60s" });

  expect(status).toBeGreaterThan(0);
  expect(output).toMatch(/release.sh on faults-test-web-0 lost its connection.*Connecting again/);
  expect(output).toMatch(/TOKEN=\[secret\].*The previous release is serving again/s);
  expect(Number(await releases(web)())).toBe(before + 1);
  // The outcomes of killed updates wait out their time.
  expect(left.split("\n")).toEqual(expect.arrayContaining((await leftOfJobs(web)).split("\n").filter(Boolean)));
  expect(left).not.toContain("croft-job.");
});

test("SSH that stays down in a rotation fails the up with its cause, and the next up finishes", async () => {
  configure({ revision: 11 });
  const inRelease = await holdUp(APP_LOCK, "shop");
  const { status, output } = await up(() => inRelease(() => cutSsh(web))).finally(() => mendSsh(web));
  expect(status).toBeGreaterThan(0);
  expect(output).toMatch(/release.sh on \S+ lost its connection.*\n\s*Cannot log in .* within 10s: .*ECONNREFUSED/);

  succeeded(await up());
  await expectAppToLogIn();
  await records();
});

test("a PostgreSQL that crashes in a step fails the up at once, and the next up finishes", async () => {
  configure({ revision: 12 });
  const locks = `FROM pg_locks WHERE locktype = 'advisory' AND objid = ${CROFT_LOCK}`;
  // The crash ends this session too.
  const holding = sql(`SELECT pg_advisory_lock(${CROFT_LOCK}), pg_sleep(280)`, "postgres").catch(() => undefined);
  await eventually(() => sql(`SELECT pid ${locks} AND granted`));
  const { status, output } = await up(async () => {
    const waiting = await eventually(() => sql(`SELECT pid ${locks} AND NOT granted LIMIT 1`));
    await db.exec(["kill", "-9", waiting]);
  });
  await holding;
  expect(status).toBeGreaterThan(0);
  expect(output).toContain('PostgreSQL, in "postgres": Connection terminated unexpectedly');

  await eventually(() => sql("SELECT 1").catch(() => undefined));
  await records();
  succeeded(await up());
  await expectAppToLogIn();
  await records();
});

test("an outcome that no one collects is removed, and its job still does not run again", async () => {
  const input = `uncollected 2\njob.sh ${btoa("echo ran | tee -a /tmp/runs")}\n.\n`;
  const receive = script(path.join(checkout, "components/hosts/ssh"), "receive.sh");
  expect(await web.sh(receive, { input })).toContain(`croft-outcome 0 ${btoa("ran\n")} .`);
  await eventually(async () => !(await leftOfJobs(web)).includes("uncollected"), 20);
  expect(await web.sh(receive, { input })).toContain("croft-lost");
  expect(await web.sh("cat /tmp/runs")).toBe("ran");
});

test("no secret was in the state, the output, user data, a journal or any process's arguments", async () => {
  await Promise.all([croft("backup", "now", "web"), croft("backup", "now", "db"), croft("logs", "web")]);
  expect(await web.sh("cat /etc/agent.env; docker exec app env")).toMatch(/^\w+"\/\+file.*TOKEN=\w+"\/\+variable/s);
  const places = {
    ...stateFiles(project.backend),
    "the output": printed,
    "Hetzner's records": JSON.stringify(hetzner()),
    "the database's journal": await db.sh("journalctl --output cat"),
    arguments: watcher.text(),
  };
  for (const program of ["job.sh", "restic", "pgbackrest"]) expect(places.arguments).toContain(program);
  const secrets = { ...planted, ...generated, "the bucket's key": minio.secretKey };
  expect(leaks(secrets, places)).toEqual([]);
});
