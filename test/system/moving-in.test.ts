// A team's data moves in, out and up a version, on one booted guest. Each test starts from what the one before it left.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { installOldPostgresql, OLD_MAJOR } from "../support/old-postgresql";
import { minio } from "../support/s3";
import {
  checkout,
  CROFT,
  createNamespace,
  createProject,
  eventually,
  type ExecOptions,
  guest,
} from "../support/system";
import { hetzner, hostSettings, type RunOptions, sandboxEnv, secretData } from "../support/system";

// The release waits for a variable, and so for the test to install the old version on the first server.
const program = `
const { loadConfig, Platform } = require("pulumi-croft");
const config = loadConfig("cloud.yaml", { environment: "test" });
config.services[0].environmentVars.INSTALLED = (async () => {
  while (!require("fs").existsSync("installed")) await require("timers/promises").setTimeout(100);
  return "yes";
})();
exports.credentials = new Platform("p", config).credentials;
`;

const project = createProject({ name: "move", program });
const db = guest("move-test-db-0");
const CLUSTERS = "/storage/data/postgresql";
const SUPERUSER = ["-h", "/run/postgresql", "-U", "postgres"];
const upgrading = { majorVersion: 17, upgradeFrom: OLD_MAJOR };
let namespace: string;
let credentials: Record<string, string>;

function configure(change: object): void {
  const { url, ca, accessKey, secretKey } = minio;
  const databases = [
    { name: "shop", extensions: ["dblink"], users: [{ name: "clerk", read: true, write: true }] },
    { name: "copy" },
  ];
  const service = { type: "postgresql", name: "db", dataSize: 10, backupSize: 10, majorVersion: OLD_MAJOR };
  const config = {
    name: "move",
    namespace,
    createNamespace: false,
    hosts: hostSettings,
    providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
    s3: { buckets: [{ name: "backups", connection: { url, tls: { ca }, credentials: { accessKey, secretKey } } }] },
    services: [{ ...service, databases, allowFrom: ["10.0.0.0/16"], ...change }],
    databaseSecrets: [
      { name: "clerk", service: "db", user: "clerk" },
      { name: "pods", service: "db", user: "clerk", overlap: "1h" },
    ],
  };
  project.write({ "cloud.yaml": JSON.stringify(config) });
}

function up(change: object, options?: RunOptions) {
  configure(change);
  return project.up(options);
}

const file = (name: string) => path.join(project.dir, name);
const croft = (args: string[], options?: ExecOptions) =>
  project.exec([...CROFT, ...args], { mayFail: true, ...options });
const load = (...args: string[]) => croft(["db", "import", ...args]);

async function sql(database: string, statement: string, user = "postgres"): Promise<string> {
  const login = user === "postgres" ? SUPERUSER : ["-h", "127.0.0.1", "-U", user];
  const psql = ["psql", "-qAt", ...login, "-d", database, "-c", statement];
  return (
    await db.exec(["env", `PGPASSWORD=${credentials[`${user}/password`]}`, ...psql], { mayFail: true })
  ).output.trim();
}

/** Each table's number of rows and a digest of them, and what else the database holds. */
async function contents(database: string): Promise<string> {
  const tables = ["customers", "orders", "audit.events"].map(
    (table) => `(SELECT count(*) || ' ' || md5(string_agg(t::text, ',' ORDER BY t::text)) FROM ${table} t)`,
  );
  // A replay of the WAL skips some of a sequence's values.
  const sequence = "last_value >= (SELECT max(id) FROM orders) FROM orders_id_seq";
  const text = await sql(database, `SELECT ${tables.join()}, twice(2), guarded(), lo_get(4242), ${sequence}`);
  expect(text).toMatch(/^500 \w+\|5000\d \w+\|2 \w+\|4\|\nGRANT ALL.*\|t$/s);
  return text;
}

const version = async () => (await sql("shop", "SHOW server_version_num")).slice(0, 2);
const clusters = async () => (await db.sh(`ls ${CLUSTERS}`)).split("\n");
const addOrder = () => sql("shop", "INSERT INTO orders (note) VALUES ('later') RETURNING id", "clerk");

async function dumpLegacy(...options: string[]): Promise<Buffer> {
  return Buffer.from(await db.sh(`pg_dump ${[...SUPERUSER, ...options].join(" ")} legacy | base64 -w0`), "base64");
}

test("a Secret's values log in, with verify-full", async () => {
  namespace = await createNamespace();
  const install = async () => {
    await eventually(() => hetzner().servers.some(({ name }) => name === "move-test-db-0"));
    await eventually(
      async () => (await db.exec(["test", "-e", "/etc/croft/server-id"], { mayFail: true })).status === 0,
    );
    await installOldPostgresql(db);
  };
  await Promise.all([up({}), install().finally(() => project.write({ installed: "" }))]);
  credentials = (await project.outputs<{ credentials: { db: Record<string, string> } }>()).credentials.db;

  const { DATABASE_URL, DATABASE_CA_FILE, DATABASE_CA_CERT } = (await secretData(namespace, "clerk")) ?? {};
  expect(DATABASE_URL).toContain(`@${db.privateAddress()}:5432/shop?sslmode=verify-full&`);
  await db.sh(`cat | install -D /dev/stdin ${DATABASE_CA_FILE}`, { input: DATABASE_CA_CERT });
  const who = "SELECT current_user, ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
  expect((await db.exec(["psql", DATABASE_URL, "-qAt", "-c", who])).stdout).toBe("clerk|t\n");
  expect(await version()).toBe(String(OLD_MAJOR));
});

test("a dump of plain pg_dump imports with equal rows, and its objects are the owner's", async () => {
  const legacy = fs.readFileSync(path.join(checkout, "test/support/legacy.sql"), "utf8");
  await db.exec(["psql", ...SUPERUSER, "-q", "-v", "ON_ERROR_STOP=1"], { input: legacy });
  const original = await contents("legacy");
  fs.writeFileSync(file("legacy.sql"), await dumpLegacy());
  fs.writeFileSync(file("legacy.dump"), await dumpLegacy("--format=custom"));
  fs.writeFileSync(file("legacy.tar"), await dumpLegacy("--format=tar"));
  fs.writeFileSync(file("inserts.sql.gz"), gzipSync(await dumpLegacy("--clean --create --rows-per-insert=1000")));
  await db.exec(["psql", ...SUPERUSER, "-c", "DROP DATABASE legacy", "-c", 'DROP ROLE legacy_app, "Legacy BI"']);
  expect(fs.readFileSync(file("legacy.sql"), "utf8")).toMatch(/CREATE EXTENSION.*OWNER TO legacy_app.*TO "Legacy BI"/s);

  const imported = await load("db/shop", "legacy.sql", "--json");
  expect(imported).toMatchObject({ status: 0, stderr: "" });
  expect(JSON.parse(imported.stdout)).toMatchObject({ database: "shop", format: "plain", tables: 4, rows: 50502 });
  expect(await contents("shop")).toBe(original);
  const owners = "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname IN ('public', 'audit')";
  expect(await sql("shop", owners)).toBe("shop");
  expect(await addOrder()).toBe("50001");
  expect(await sql("shop", "SELECT count(*) FROM audit.events", "clerk")).toBe("2");
  expect(await sql("shop", "SELECT guarded()", "clerk")).toContain("permission denied for function");

  const refused = await load("db/shop", "legacy.dump");
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("pass --replace") });
  const replace = ["db", "import", "db/shop", "legacy.dump", "--replace"];
  expect(await croft(replace, { input: "no\n" })).toMatchObject({ status: 1 });
  expect(await contents("shop")).not.toBe(original);
  expect(await croft(replace, { input: "shop\n" })).toMatchObject({ status: 0 });
  expect(await contents("shop")).toBe(original);
  for (const dump of ["legacy.tar", "inserts.sql.gz"]) {
    expect(await load("db/shop", dump, "--replace", "--yes")).toMatchObject({ status: 0 });
    expect(await contents("shop")).toBe(original);
  }
  expect(await addOrder()).toBe("50001");
});

test("a dump that is cut short, or that needs more than the owner may do, changes nothing", async () => {
  const before = await contents("shop");
  const whole = fs.readFileSync(file("legacy.sql"), "utf8");
  const custom = fs.readFileSync(file("legacy.dump"));
  const cases: [string | Buffer, RegExp][] = [
    [whole.slice(0, whole.indexOf("\n", whole.length / 2) + 1), /truncated/],
    [custom.subarray(0, custom.length / 2), /pg_restore: error/],
    [`RESET ALL;\nALTER ROLE shop SUPERUSER;\n${whole}`, /Line 2: ERROR: +permission denied/],
  ];
  for (const [dump, words] of cases) {
    fs.writeFileSync(file("bad"), dump);
    const { status, stderr } = await load("db/shop", "bad", "--replace", "--yes");
    expect([status, stderr]).toEqual([2, expect.stringMatching(words)]);
    expect(stderr).toContain("Nothing was imported");
  }
  const lacking = await load("db/copy", "legacy.dump");
  expect([lacking.status, lacking.stderr]).toEqual([2, expect.stringMatching(/"dblink".*the database's extensions/s)]);
  expect(await sql("copy", "SELECT count(*) FROM pg_extension")).toBe("1");
  expect(await contents("shop")).toBe(before);
});

test("a lost connection leaves no half of an import or of an export", async () => {
  const before = await contents("shop");
  const env = { ...sandboxEnv, PULUMI_BACKEND_URL: `file://${project.backend}`, PULUMI_STACK: project.stack };
  const start = (...args: string[]) => spawn(CROFT[0], [CROFT[1], "db", ...args], { cwd: project.dir, env });
  const pidOf = (where: string) => eventually(() => sql("shop", `SELECT pid FROM pg_stat_activity WHERE ${where}`), 30);
  /** Ends the guest's side of the command's SSH connection, which is the only one. */
  async function cut(): Promise<void> {
    const connections = (await db.sh("ss --no-header --tcp --processes state established sport = :22")).split("\n");
    expect(connections).toHaveLength(1);
    await db.exec(["kill", /pid=(\d+)/.exec(connections[0])?.[1] ?? ""]);
  }

  const importing = start("import", "db/shop", "-", "--replace", "--yes");
  const whole = fs.readFileSync(file("legacy.sql"));
  importing.stdin.on("error", () => undefined).write(whole.subarray(0, whole.length / 2));
  await pidOf("query LIKE 'COPY public.orders%'");
  expect((await Promise.all([once(importing, "exit"), cut()]))[0]).toEqual([3, null]);
  expect(await contents("shop")).toBe(before);

  const locked = sql("shop", "BEGIN; LOCK orders; SELECT pg_sleep(60)");
  const holder = await pidOf("wait_event = 'PgSleep'");
  const exporting = start("export", "db/shop", "half.sql");
  await pidOf("application_name = 'pg_dump' AND wait_event_type = 'Lock'");
  expect((await Promise.all([once(exporting, "exit"), cut()]))[0]).toEqual([3, null]);
  expect(fs.readdirSync(project.dir).filter((name) => name.startsWith("half"))).toEqual([]);
  await Promise.all([sql("shop", `SELECT pg_terminate_backend(${holder})`), locked]);
});

test("an export imports again, from a file and through a pipe", async () => {
  await sql("copy", "CREATE EXTENSION dblink");
  expect(await croft(["db", "export", "db/shop", "shop.sql.gz"])).toMatchObject({ status: 0 });
  expect(fs.statSync(file("shop.sql.gz")).mode & 0o777).toBe(0o600);
  expect(gunzipSync(fs.readFileSync(file("shop.sql.gz"))).toString()).toContain("database dump complete");
  expect(await croft(["db", "export", "db/shop", "shop.sql.gz"])).toMatchObject({ status: 1 });
  const pipe = '"$@" db export db/shop - --format custom | "$@" db import db/copy -';
  await project.exec(["bash", "-o", "pipefail", "-c", pipe, "-", ...CROFT]);
  expect(await contents("copy")).toBe(await contents("shop"));
});

test("an upgrade that fails leaves the old version serving, with every row", async () => {
  const before = await contents("shop");
  configure({ majorVersion: 17 });
  expect((await project.preview({ mayFail: true })).output).toContain(`set upgradeFrom: ${OLD_MAJOR}`);

  await db.sh("fallocate -l $(($(df -B1 --output=avail /storage/data | tail -1) - 300000000)) /storage/data/filler");
  expect((await up(upgrading, { mayFail: true })).output).toContain("raise dataSize");
  await db.sh("rm /storage/data/filler");

  // Version 17 lacks this column, which pg_upgrade finds out only with the old server stopped.
  await sql("copy", "CREATE VIEW outdated AS SELECT checkpoints_timed FROM pg_stat_bgwriter");
  const unconverted = await up(upgrading, { mayFail: true });
  expect(unconverted.output).toMatch(/"checkpoints_timed" does not exist.*PostgreSQL 16 is serving again/s);
  expect([await clusters(), await contents("shop")]).toEqual([[String(OLD_MAJOR)], before]);
  await sql("copy", "DROP VIEW outdated");

  // Only the real server reads this, so the data is converted, and the new version then fails to start.
  const failed = await up({ ...upgrading, environmentVars: { PGDATESTYLE: "none" } }, { mayFail: true });
  expect(failed.output).toMatch(/DateStyle.*previous release is serving again/s);
  expect(await clusters()).toEqual([String(OLD_MAJOR), "17"]);
  expect(await version()).toBe(String(OLD_MAJOR));
  expect(await contents("shop")).toBe(before);
});

let beforeUpgrade: { time: string; rows: string };

test("the next upgrade keeps every row, those written since the failure too, and the old data", async () => {
  expect(await addOrder()).toBe("50002");
  beforeUpgrade = { rows: await contents("shop"), time: new Date().toISOString() };
  expect(await addOrder()).toBe("50003");
  const before = await contents("shop");
  const { output } = await up(upgrading);
  expect(output).toContain(`PostgreSQL ${OLD_MAJOR} was upgraded to 17`);
  expect(output).not.toMatch(/(backup to \w+|ANALYZE) failed|not completed/);
  expect(await version()).toBe("17");
  expect([await contents("shop"), await clusters()]).toEqual([before, ["17", `replaced-${OLD_MAJOR}`]]);
  expect(await addOrder()).toBe("50004");
  expect(await db.sh("croft-backup status")).toMatch(/^s3\tok.*\nlocal\tok.*\nwal\tok/);

  configure({});
  expect((await project.preview({ mayFail: true })).output).toContain("cannot be downgraded");
});

test("a backup of the old version restores into the new one", async () => {
  expect(await croft(["backup", "restore", "db", "--to", beforeUpgrade.time, "--yes"])).toMatchObject({ status: 0 });
  expect([await version(), await contents("shop")]).toEqual(["17", beforeUpgrade.rows]);
});

test("without upgradeFrom the old data goes, and a server with no data restores the new version's backup", async () => {
  expect((await up({ majorVersion: 17 })).output).toContain("before the upgrade was deleted");
  expect(await clusters()).toEqual(["17"]);
  expect(await addOrder()).toMatch(/^\d+$/);
  const before = await contents("shop");
  await db.sh(`systemctl stop croft-postgresql; rm -rf ${CLUSTERS} /storage/data/.croft`);
  expect((await up({ majorVersion: 17, generation: 2 })).output).toContain("was restored");
  expect([await version(), await contents("shop")]).toEqual(["17", before]);
});

test("a Secret with an overlap has the user's rights, and each old login works until its time is up", async () => {
  const rotated = async (revision: number) => {
    await up({ majorVersion: 17, generation: 2, rotation: { revision } });
    return secretData(namespace, "pods");
  };
  const ask = async (
    { DATABASE_USER, DATABASE_PASSWORD }: Record<string, string>,
    statement = "SELECT session_user",
  ) => {
    credentials[`${DATABASE_USER}/password`] = DATABASE_PASSWORD;
    return sql("shop", statement, DATABASE_USER);
  };
  const [first, second] = [await secretData(namespace, "pods"), await rotated(1)];
  expect([await ask(first), await ask(second)]).toEqual(["pods~p-pods.shop", "pods~p-pods.shop~2"]);
  expect(await ask(second, "SELECT count(*) FROM audit.events")).toBe("2");
  expect(await ask(second, "DROP TABLE orders")).toContain("must be owner");

  const left = `SELECT round(extract(epoch FROM rolvaliduntil - now()) / 3600, 1) FROM pg_roles WHERE rolname = '${first.DATABASE_USER}'`;
  expect(await sql("shop", left)).toBe("1.0");
  await sql("shop", `ALTER ROLE "${first.DATABASE_USER}" VALID UNTIL '2000-01-01'`);
  expect(await ask(first)).toContain("authentication failed");
  expect([await ask(await rotated(2)), await ask(second)]).toEqual([first.DATABASE_USER, second.DATABASE_USER]);
});
