// PostgreSQL's settings, sort order and stream of WAL, on one booted guest. Each test starts from what the one before it left.
import { Ledger } from "../support/ledger";
import { changes, eventually } from "../support/system";

const ledger = new Ledger("bank");
const { project, host, sql, croft } = ledger;
const STREAM = "/storage/backup/wal-stream";
const RESTARTS = "This update restarts PostgreSQL";
const databases = [{ name: "books" }, { name: "names", locale: "de-DE" }];

const configure = (change: object = {}) => ledger.configure({ databases, memory: "2Gi", ...change });
const show = (...names: string[]) => sql(`SELECT ${names.map((name) => `current_setting('${name}')`).join()}`);
const started = () => sql("SELECT pg_postmaster_start_time()");
const now = async () => new Date(Number(await sql("SELECT ceil(extract(epoch FROM now()) * 1000)"))).toISOString();
const addEntry = async () => Number(await sql("INSERT INTO entries DEFAULT VALUES RETURNING id"));
const restore = (...args: string[]) => croft(["backup", "restore", "db", "--yes", ...args]);

async function status() {
  const { status, stdout } = await croft(["status", "--json"], { mayFail: true });
  const [it] = JSON.parse(stdout).hosts;
  return { ...it, exit: status, stream: it.backups.find(({ repository }) => repository === "stream") };
}

async function fillSegments(count: number): Promise<void> {
  for (let i = 0; i < count; i++) await sql("INSERT INTO entries DEFAULT VALUES; COMMIT; SELECT pg_switch_wal()");
}

/** Loses the server under load and rebuilds it. All that is missing then must be of the last second. */
async function loseAndRebuild(commits: number): Promise<string> {
  const before = await ledger.ids();
  const acknowledged = await ledger.commitUntilLost(commits);
  const { output } = await project.up({ args: ["--refresh"] });
  const after = new Set(await ledger.ids());
  const missing = acknowledged.filter(({ id }) => !after.has(id));
  process.stderr.write(`Of ${acknowledged.length} acknowledged commits, ${missing.length} are missing.\n`);
  expect(acknowledged.length).toBeGreaterThanOrEqual(commits - 1);
  expect(missing.filter(({ time }) => time < acknowledged.at(-1).time - 1)).toEqual([]);
  expect([...after].filter((id) => id < acknowledged[0].id)).toEqual(before);
  return output;
}

test("the settings follow the server's memory and volume, and a database sorts by its locale", async () => {
  configure({ memory: undefined });
  expect((await project.up()).output).not.toContain(RESTARTS);
  await sql("CREATE TABLE entries (id serial PRIMARY KEY); INSERT INTO entries DEFAULT VALUES");
  const megabytes = Number(await host.sh("awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo"));
  const sizes = ["shared_buffers", "max_wal_size"].map((name) => `pg_size_bytes(current_setting('${name}')) >> 20`);
  expect((await sql(`SELECT ${sizes}`)).split("|").map(Number)).toEqual([megabytes >> 2, expect.closeTo(2000, -2)]);

  const sorted = "SELECT string_agg(n, ' ' ORDER BY n) FROM unnest('{Zebra,apple,Äpfel,banana}'::text[]) n";
  expect([await sql(sorted, "names"), await sql(sorted)]).toEqual([
    "Äpfel apple banana Zebra",
    "Zebra apple banana Äpfel",
  ]);
}, 600_000);

test("a preview says which change restarts it, settings override the sizes, and the status has the connections", async () => {
  const first = await started();
  configure({ memory: undefined, backup: { retention: "9d" } });
  expect([(await project.up()).output.includes(RESTARTS), await started()]).toEqual([false, first]);

  configure({ settings: { max_connections: 40 }, backup: { archiveTimeout: "10m" } });
  expect((await project.preview()).output).toMatch(new RegExp(`bank-test-db-0: ${RESTARTS}.*its settings change`));
  await project.up();
  expect(await show("shared_buffers", "max_connections", "work_mem", "archive_timeout")).toBe("512MB|40|12MB|10min");

  const sleeper = host.exec(["psql", "-U", "postgres", "-c", "SELECT pg_sleep(100)"], { mayFail: true });
  const pid = await eventually(() => sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"));
  const seen = await status();
  expect(seen).toMatchObject({ exit: 0, connections: { limit: 37 }, stream: { status: "ok" } });
  expect([seen.connections.used > 0, seen.settingsPending]).toEqual([true, undefined]);
  expect((await croft(["status"])).stdout).toMatch(/CONNECTIONS IN USE\n\S+ +[1-9] of 37\n/);
  await Promise.all([sql(`SELECT pg_terminate_backend(${pid})`), sleeper]);
});

test("a setting that PostgreSQL does not take fails the up, and the server runs on", async () => {
  const first = await started();
  configure({ settings: { shared_bufers: "1GB", max_connections: "many" } });
  const { output } = await project.up({ mayFail: true });
  expect(output).toMatch(
    /refuses its settings: unrecognized configuration parameter "shared_bufers"\n.*Nothing was switched/s,
  );
  expect(await started()).toBe(first);
});

test("a changed locale is refused, also where the state no longer has the database", async () => {
  const usual = { settings: { max_connections: 40 }, backup: { archiveTimeout: "10m" } };
  const swedish = { ...usual, databases: [databases[0], { name: "names", locale: "sv-SE" }] };
  configure(swedish);
  const refusal = /created with the locale de-DE.*add a new database with the locale sv-SE/s;
  const refused = await project.preview({ mayFail: true });
  expect([refused.status !== 0, refused.output]).toEqual([true, expect.stringMatching(refusal)]);
  configure({ ...usual, databases: [databases[0]] });
  await project.up();
  configure(swedish);
  expect((await project.up({ mayFail: true })).output).toMatch(refusal);
  configure(usual);
});

let early: { moment: string; ids: number[] };

test("a server that is lost with its data volume comes back with all but the last second's commits", async () => {
  await addEntry();
  early = { ids: await ledger.ids(), moment: await now() };
  const output = await loseAndRebuild(100);
  expect(output).toContain("Hetzner no longer has bank-test-db-0");
  expect(output).not.toMatch(/Cannot log in|is unreachable or has another host key|backup.*failed/);
  expect(await status()).toMatchObject({ exit: 0, stream: { status: "ok" } });
  expect(changes((await project.preview()).steps)).toEqual([]);
}, 600_000);

test("what only the stream had reaches the bucket, and a restore finds a moment in it", async () => {
  await host.sh(`systemctl stop croft-wal-stream; mv ${STREAM} /storage/backup/aside`);
  await restore("--to", early.moment, "--from", "s3");
  expect(await ledger.ids()).toEqual(early.ids);
  await host.sh(`mv /storage/backup/aside ${STREAM}; systemctl start croft-wal-stream`);
});

test("so it does just after a restore to a moment, with no backup since", async () => {
  await addEntry();
  const [ids, moment] = [await ledger.ids(), await now()];
  await sql("DELETE FROM entries");
  await host.sh(`systemctl stop croft-backup.timer; CROFT_BACKS_UP=yes croft-backup restore --to ${moment}`);
  expect(await ledger.ids()).toEqual(ids);
  await loseAndRebuild(40);
}, 600_000);

test("the moment that a restore prints undoes it, with the commits that came while it ran", async () => {
  const [ids, moment] = [await ledger.ids(), await now()];
  const committing = ledger.commit();
  const { stderr } = await restore("--to", moment);
  const later = (await committing).map(({ id }) => id);
  expect([await ledger.ids(), later.length > 0]).toEqual([ids, true]);
  await restore("--to", /To undo this restore, restore to (\S+)\./.exec(stderr)?.[1] ?? stderr);
  // One more may have been committed as the server stopped, and not acknowledged.
  expect((await ledger.ids()).slice(0, ids.length + later.length)).toEqual([...ids, ...later]);
});

test("a restore of a damaged data volume gets the commits that were only streamed, and shows its progress", async () => {
  await addEntry();
  const ids = await ledger.ids();
  await eventually(
    async () => (await sql("SELECT flush_lsn >= pg_current_wal_lsn() FROM pg_stat_replication")) === "t",
  );
  await host.sh(`cd /storage/data/postgresql/17
    pkill -STOP --parent "$(head -1 postmaster.pid)"; systemctl stop --no-block croft-postgresql
    systemctl kill --signal KILL croft-postgresql; systemctl stop croft-postgresql; rm -r pg_wal base`);
  // A fetch that lasts for as long as it takes a first line of progress to come.
  const slow = `#!/bin/bash\n[[ $* != *' restore '* ]] || sleep 8\nexec /usr/bin/pgbackrest "$@"\n`;
  await host.sh("cat | install /dev/stdin /usr/local/bin/pgbackrest", { input: slow });
  const { stderr } = await restore().finally(() => host.sh("rm /usr/local/bin/pgbackrest"));
  expect(stderr).toMatch(/db-0: Restoring the backup of \S+ from local: \S+ of \d+M/);
  expect(await ledger.ids()).toEqual(ids);
});

test("a stream that stalls shows in the status, makes the server keep no WAL, and goes on by itself", async () => {
  const stalled = await sql("SELECT pg_walfile_name(pg_current_wal_insert_lsn())");
  await host.sh("pkill -STOP pg_receivewal");
  await fillSegments(4);
  await eventually(async () => (await sql("SELECT count(*) FROM pg_stat_replication")) === "0");
  expect(await status()).toMatchObject({
    ...{ exit: 2, status: "healthy" },
    stream: { status: "failed", problem: expect.stringContaining("not being streamed") },
  });
  const isKept = `SELECT count(*) FROM pg_ls_waldir() WHERE name = '${stalled}'`;
  await eventually(async () => (await sql(`CHECKPOINT; ${isKept}`)) === "0");

  await host.sh("pkill -CONT pg_receivewal");
  await eventually(async () => (await status()).exit === 0);
  // It keeps only what the local repository lacks.
  await fillSegments(2);
  await addEntry();
  const kept = () => host.sh(`cd ${STREAM}; ls */ | grep -v history | xargs`);
  await eventually(async () => /^\w{24}\.partial begun caught-up$/.test(await kept()));
});

test("a full backup volume stops neither the database nor an up, and the stream goes on once there is room", async () => {
  const first = await started();
  await host.sh("cd /storage/backup; fallocate -l 20G filler || cat /dev/zero >rest || true");
  await fillSegments(3);
  await addEntry();
  await eventually(async () => (await status()).stream.status === "failed");
  expect(await host.sh("journalctl -u croft-wal-stream -o cat")).toContain("No space left on device");

  configure({ settings: { max_connections: 40 }, backup: { archiveTimeout: "10m" }, backupSize: 12 });
  await project.up();
  await eventually(async () => (await status()).stream.status === "ok");
  expect(await started()).toBe(first);
});
