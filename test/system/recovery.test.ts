// Backups and disasters, for all three service types. drills.test.ts has rebuilds from the backup volumes. Each test
// starts from what the one before it left.
import http from "node:http";
import type { AddressInfo } from "node:net";
import { OUTSIDE } from "../../sandbox/boot/addresses";
import { minio } from "../support/s3";
import { FILES, Shop } from "../support/shop";
import { changes, eventually, exec, sandboxEnv } from "../support/system";

const shop = new Shop("mart");
const { project } = shop;
const { db, store, web } = shop.hosts;
const SERVICES = ["db", "store", "web"] as const;
const REFRESH = { args: ["--refresh"] };

const pairs = (rows: { server: string; repository: string }[]) =>
  rows.map(({ server, repository }) => `${server.split("-")[2]} ${repository}`).sort();
const ALL_PAIRS = SERVICES.flatMap((service) => [`${service} local`, `${service} s3`]);

/** Runs `work` while the guests cannot reach S3. Pulumi still can. */
async function withoutS3<T>(work: () => Promise<T>): Promise<T> {
  const rule = `iifname != "lo" tcp dport ${sandboxEnv.CROFT_SANDBOX_S3_PORT} reject with tcp reset`;
  await exec(["nft", "-f", "-"], {
    input: `table inet outage { chain in { type filter hook input priority 0; ${rule}; }; }`,
  });
  return work().finally(() => exec(["nft", "delete", "table", "inet", "outage"]));
}

/** Flips the case of these services' backup keys in the state, or flips it back. */
async function flipKeys(services: string[]): Promise<void> {
  const state = JSON.parse((await project.run(["stack", "export", "--show-secrets"])).stdout);
  const flip = (key: string) => key.replace(/[a-z]/gi, (letter) => String.fromCharCode(letter.charCodeAt(0) ^ 32));
  for (const service of services) {
    const record = state.deployment.resources.find(({ urn }) => urn.endsWith(`::p-${service}-backup-key-record`));
    const [, key] = /key:key\\+":\\+"([\w+/=]+)/.exec(JSON.stringify(record)) ?? [];
    Object.assign(record, JSON.parse(JSON.stringify(record).replaceAll(key, btoa(flip(atob(key))))));
    const keyring = state.deployment.resources.find(({ type }) => type.endsWith(":BackupKeyring"));
    Object.assign(keyring, JSON.parse(JSON.stringify(keyring).replaceAll(atob(key), flip(atob(key)))));
  }
  await project.run(["stack", "import"], { input: JSON.stringify(state) });
}

test("after the first up, every repository has an encrypted backup that verifies", async () => {
  await shop.configure();
  const { output } = await shop.up();
  expect(output).not.toMatch(/backup.*failed|no backup/);
  const { status, data } = await shop.json("status");
  expect([status, data.kit.status]).toEqual([0, "missing"]);
  for (const { backups } of data.hosts) {
    for (const backup of backups) expect(backup).toMatchObject({ status: "ok", lastSuccess: expect.any(String) });
  }
  await shop.write("first");
  await web.sh(`echo in-the-clear >${FILES}/telltale`);
  expect(pairs((await shop.json("backup", "now")).data)).toEqual(ALL_PAIRS);
  const verified = await shop.json("backup", "verify");
  expect([verified.stderr, pairs(verified.data)]).toEqual(["", ALL_PAIRS]);
  const types = (await shop.json("backup", "list", "db")).data.map(({ repository, type }) => `${repository} ${type}`);
  expect(types).toEqual(["s3 full", "s3 incr", "local full", "local incr"]);

  expect(await web.sh("grep -rl -e in-the-clear -e telltale /storage/backup || true")).toBe("");
  expect(await db.sh("head -c 8 /storage/backup/pgbackrest/backup/main/backup.info")).toBe("Salted__");
  for (const host of [db, store, web]) {
    const key = await host.sh("source /etc/croft/backup/secrets.env; echo $KEY");
    const logs = await host.sh("journalctl --no-pager --output cat");
    for (const secret of [key, minio.secretKey]) expect(logs + output + project.stateText()).not.toContain(secret);
    expect(await host.sh("cat /etc/croft/README.md")).toContain("croft-backup restore");
    expect(await host.sh("systemd-analyze verify --man=no /etc/systemd/system/croft-backup.* 2>&1")).toBe("");
  }
}, 600_000);

test("a container's backup is of one moment, though it and a one-off command write all the while", async () => {
  // It writes 1 to a, then to m and z, then 2 to each. A large file takes restic a while between them.
  const writer =
    "i=0; while i=$((i+1)); do for f in a m z; do echo $i >/data/t/new; mv /data/t/new /data/t/$f; done; done";
  await web.sh(`mkdir ${FILES}/t; head -c 40M /dev/urandom >${FILES}/t/big; docker exec -d app sh -c '${writer}'`);
  const oneOff = shop.croft(
    ["run", "web", "--", "sh", "-c", writer.replaceAll("/t/new", "/t/own").replace("a m z", "b n y")],
    { mayFail: true },
  );
  await eventually(() => web.sh(`ls ${FILES}/t/y 2>/dev/null || true`));
  await web.sh("croft-backup now; systemctl stop 'croft-run-*'; systemctl restart croft-app");
  await oneOff;
  for (const repository of ["local", "s3"]) {
    const read = (name: string) =>
      web.sh(`croft-backup tool ${repository} dump latest ${FILES}/t/${name}`).then(Number);
    for (const names of ["amz", "bny"]) {
      const [a, m, z] = await Promise.all([...names].map(read));
      expect([a > 10, a >= m, m >= z, a - z <= 1]).toEqual([true, true, true, true]);
    }
  }
  await web.sh(`rm -r ${FILES}/t; croft-backup now`);
});

describe("with the servers and both volumes destroyed", () => {
  let before: object;
  let objects: string[];
  let printed = "";
  const failing = async (args: string[] = []) => {
    const { status, output } = await shop.up({ mayFail: true, args: [...args, "--continue-on-error"] });
    expect(status).not.toBe(0);
    printed += output;
    return (service: string) =>
      new RegExp(`^ +error: Cannot release to mart-test-${service}-0:\n(.*)`, "m").exec(output)?.[1] ?? output;
  };
  const isStopped = async (host: typeof db, unit: string, folder: string) =>
    expect(
      await host.sh(`systemctl start ${unit}; systemctl is-active ${unit} || ls -A ${folder} 2>/dev/null || true`),
    ).toBe("inactive");
  const DB = ["croft-postgresql", "/storage/data/postgresql"] as const;

  test("no service starts while S3 is unreachable, or with a wrong key, and the repository is not touched", async () => {
    await shop.write("second");
    await shop.croft(["backup", "now", "--full"]);
    // These rows are in no backup. Only the timeout of archiving, which is shortened here, takes them to S3.
    await shop.addRows(500);
    const segment = await shop.walSegment();
    const shorten = "-c 'SHOW archive_timeout' -c 'ALTER SYSTEM SET archive_timeout = 2' -c 'SELECT pg_reload_conf()'";
    expect(await db.sh(`psql -U postgres -qAt ${shorten}`)).toBe("1min\nt");
    await eventually(() => shop.isArchived(segment));
    before = await shop.checksums();
    await shop.destroy(["data", "backup"]);
    objects = await shop.offSite();

    const unreachable = await withoutS3(() => failing(["--refresh"]));
    for (const service of ["db", "store"])
      expect(unreachable(service)).toMatch(/s3 cannot be read: .*Cannot list https/);
    await flipKeys([...SERVICES]);
    const wrongKey = await failing();
    expect(wrongKey("db")).toMatch(/s3 cannot be read: .*another key/);
    expect(wrongKey("store")).toMatch(/s3 cannot be read: .*wrong password/);
    await isStopped(db, ...DB);
    await isStopped(store, "croft-garage", "/storage/data/garage");
    expect(await shop.offSite()).toEqual(objects);
  }, 600_000);

  test("nor does the app, whose turn comes once its database is back", async () => {
    const own = (all: string[]) => all.filter((object) => object.startsWith("mart-test-web-0/"));
    await flipKeys(["db", "store"]);
    expect((await failing())("web")).toMatch(/s3 cannot be read: .*wrong password/);
    await flipKeys(["web"]);
    expect((await withoutS3(failing))("web")).toMatch(/s3 cannot be read: .*Cannot list https/);
    await isStopped(web, "croft-app", FILES);
    expect(own(await shop.offSite())).toEqual(own(objects));
  });

  test("once the cause is mended, all comes back from S3, with the rows that were only archived", async () => {
    printed += (await shop.up(REFRESH)).output;
    for (const service of SERVICES)
      expect(printed).toMatch(new RegExp(`${service}-0: The data volume was empty.* restored from s3\\.`));
    expect(await shop.checksums()).toEqual(before);
    expect(await shop.orders()).toBe("2500");
    await eventually(async () => (await shop.json("status")).status === 0, 90);
  });
});

test("a dropped table, and deleted objects and files, are restored to the moment before", async () => {
  await shop.write("third");
  await shop.croft(["backup", "now"]);
  await shop.addRows(7);
  const before = await shop.checksums();
  // A backup's time is in whole seconds.
  const second = Math.ceil(Date.now() / 1000) * 1000;
  await eventually(() => Date.now() > second);
  const moment = new Date(second).toISOString();
  await shop.write("fourth");
  await shop.sql("DROP TABLE orders");
  await web.sh(`rm -r ${FILES}/first; croft-backup now`);
  await store.sh("croft-backup now");

  const refused = await shop.croft(["backup", "restore", "db", "--to", moment], { mayFail: true, input: "yes\n" });
  expect([refused.status, refused.stderr]).toEqual([
    1,
    expect.stringMatching(/Type "mart-test-db-0".*Nothing was done/s),
  ]);
  await shop.croft(["backup", "restore", "db", "--to", moment], { input: "mart-test-db-0\n" });
  for (const service of ["store", "web"]) await shop.croft(["backup", "restore", service, "--to", moment, "--yes"]);
  expect(await shop.checksums()).toEqual(before);
  expect(await shop.orders()).toBe("3507");

  // The newest backup is now of the restored data, and no longer of the mistake.
  await shop.addRows(1);
  await shop.croft(["backup", "restore", "db", "--from", "s3", "--yes"]);
  expect(await shop.orders()).toBe("3508");
  // A moment before both restores is on a timeline that they left.
  await shop.croft(["backup", "restore", "db", "--to", moment, "--yes"]);
  expect(await shop.checksums()).toEqual(before);
  for (const host of [db, store, web]) expect(await host.sh("ls /storage/data/.croft")).toBe("ready");

  const early = await shop.croft(["backup", "restore", "db", "--to", "1d ago", "--yes"], { mayFail: true });
  expect([early.status, early.stderr]).toEqual([2, expect.stringContaining("no backup from before that time")]);
});

test("a restore that leaves the service unhealthy puts its data back", async () => {
  await web.sh(`touch ${FILES}/poison; croft-backup now; rm ${FILES}/poison`);
  await shop.write("fifth", 1);
  const before = await shop.checksums();
  const app = await shop.croft(["backup", "restore", "web", "--yes"], { mayFail: true });
  expect([app.status, app.stderr]).toEqual([2, expect.stringContaining("Its earlier data is back in place")]);

  // PostgreSQL can replay its WAL with this setting, and then cannot start with it.
  await db.sh(`psql -qU postgres -c "ALTER SYSTEM SET shared_preload_libraries = absent"; croft-backup now
    psql -qU postgres -c "ALTER SYSTEM RESET ALL"`);
  const database = await shop.croft(["backup", "restore", "db", "--yes"], { mayFail: true });
  expect([database.status, database.stderr]).toEqual([2, expect.stringContaining("Its earlier data is back in place")]);
  expect(await shop.checksums()).toEqual(before);
  await shop.croft(["backup", "now"]);
});

test("a full backup volume shows in croft status, and does not hold up the backups to S3", async () => {
  // Both commands fail, and keep what they have got.
  const fill = "cd /storage/backup; fallocate -l 20G filler || cat /dev/zero >rest || true";
  for (const host of [db, store, web]) await host.sh(fill);
  await shop.write("sixth", 1);
  const table = await shop.croft(["status"], { mayFail: true });
  expect(table.status).toBe(2);
  expect(table.stdout.match(/local: The backup volume is 100% full/g)).toHaveLength(3);

  const taken = await shop.json("backup", "now");
  expect([taken.status, pairs(taken.data)]).toEqual([2, SERVICES.map((service) => `${service} s3`)]);
  for (const host of [db, store, web]) await host.sh("rm /storage/backup/{filler,rest}");
  await shop.croft(["backup", "now"]);
  expect((await shop.json("status")).status).toBe(0);
}, 600_000);

test("timers take backups and tell the monitor, expired ones go, and the rest restore", async () => {
  const beats: string[] = [];
  const monitor = http
    .createServer(({ url = "" }, response) => response.end(void beats.push(url)))
    .listen(0, OUTSIDE)
    .unref();
  await new Promise((resolve) => monitor.on("listening", resolve));
  const heartbeatUrl = `http://${OUTSIDE}:${(monitor.address() as AddressInfo).port}/{server}`;
  const ids = async () =>
    (await shop.json("backup", "list")).data.map(({ server, repository, id }) => `${server} ${repository} ${id}`);
  const used = async () => Number(await web.sh("du -sb /storage/backup/restic | cut -f1"));
  await web.sh(`head -c 40M /dev/urandom >${FILES}/big; croft-backup now; rm ${FILES}/big`);
  const [old, size, before] = [await ids(), await used(), await shop.checksums()];
  // The files of its backups, and its WAL.
  const databaseFiles = async () =>
    (await shop.offSite())
      .map((object) => object.split(" ")[0])
      .filter((key) => /backup\/main\/\d|archive.*zst$/.test(key));
  const oldFiles = await databaseFiles();
  const beatsOf = (service: string) => beats.filter((url) => url === `/mart-test-${service}-0`).length;
  try {
    await shop.configure({ backup: { interval: "30s", fullInterval: "1s", retention: "1s", heartbeatUrl } });
    const { steps } = await shop.up();
    expect(changes(steps)).toEqual(SERVICES.map((service) => `update p-${service}-0-release`));
    await eventually(() => SERVICES.every((service) => beatsOf(service) >= 2), 200);
  } finally {
    monitor.close();
  }
  for (const host of [db, store, web])
    await host.sh("systemctl stop croft-backup.timer; flock /run/croft-backup.lock true");

  const kept = await ids();
  expect([kept.length, kept.filter((id) => old.includes(id))]).toEqual([12, []]);
  expect(await used()).toBeLessThan(size - 30_000_000);
  expect(oldFiles.length).toBeGreaterThan(10);
  expect((await databaseFiles()).filter((key) => oldFiles.includes(key))).toEqual([]);
  expect(pairs((await shop.json("backup", "verify")).data)).toEqual(ALL_PAIRS);

  await store.sh("for file in /var/lib/croft/backup/*.success; do echo $(($(<$file) - 61)) >$file; done");
  const overdue = { hosts: [{ backups: Array(2).fill({ status: "overdue" }) }] };
  expect(await shop.json("status", "store")).toMatchObject({ status: 2, data: overdue });
  await shop.configure();
  await shop.up();
  const { data } = await shop.json("backup", "list", "db");
  await shop.croft(["backup", "restore", "db", "--to", data.map(({ time }) => time).sort()[0], "--yes"]);
  expect(await shop.checksums()).toEqual(before);
}, 600_000);
