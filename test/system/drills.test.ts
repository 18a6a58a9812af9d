// Two faults in a row, and changes that could strand data. Each test starts from what the one before it left.
import fs from "node:fs";
import { keyFor, minio, s3Client } from "../support/s3";
import { Shop } from "../support/shop";
import { changes, eventually, hetzner } from "../support/system";

const shop = new Shop("inn");
const { project } = shop;
const { db, store, web } = shop.hosts;
const REFRESH = { args: ["--refresh"] };

const parts = { db: {} as object, store: {} as object, web: {} as object, top: {} as object, without: [] as string[] };

async function configure(change: Partial<typeof parts>, keep = true): Promise<void> {
  const merged = Object.entries(change).map(([name, part]) => [
    name,
    Array.isArray(part) ? part : { ...parts[name], ...part },
  ]);
  await shop.configure(Object.assign(keep ? parts : { ...parts }, Object.fromEntries(merged)));
}

/** A moment after all that was written so far. A backup's time is in whole seconds. */
async function moment(): Promise<string> {
  const second = Math.ceil(Date.now() / 1000) * 1000;
  await eventually(() => Date.now() > second);
  return new Date(second).toISOString();
}

const archiveWal = () => db.sh("for name in local s3; do croft-backup tool $name check; done");

/** The stream keeps a segment for some seconds after it was archived, and a restore would take that copy. */
const leftStream = (segments: string[]) =>
  eventually(async () => {
    const streamed = await db.sh("ls -R /storage/backup/wal-stream");
    return !segments.some((segment) => streamed.includes(segment));
  });

/** Overwrites the objects of the backup bucket that `pick` chooses, or deletes them. */
async function spoil(pick: (key: string) => boolean, how: "overwrite" | "delete" = "overwrite"): Promise<void> {
  const keys = (await shop.offSite()).map((object) => object.split(" ")[0]).filter(pick);
  expect(keys).not.toEqual([]);
  for (const Key of keys) {
    const object = { Bucket: shop.bucket, Key };
    await (how === "delete"
      ? s3Client(minio).deleteObject(object)
      : s3Client(minio).putObject({ ...object, Body: "rot" }));
  }
}

test("services back up with keys of their own, which open no neighbour's backups", async () => {
  const own = async (service: string) => ({
    backup: { credentials: await keyFor(shop.bucket, `inn-test-${service}-0/`) },
  });
  const users = [{ name: "leaver", read: true }];
  await configure({ db: { ...(await own("db")), databases: [{ name: "shop", users }] }, web: await own("web") });
  await shop.up();
  await shop.write("first");
  await shop.croft(["backup", "now"]);
  for (const host of [db, web])
    expect(await host.sh(`grep -rlF ${minio.secretKey} /etc /var/lib/croft || true`)).toBe("");
  const [neighbours] = (await shop.offSite()).find((object) => object.startsWith("inn-test-db-0/"))?.split(" ") ?? [];
  const remove = `source /etc/croft/backup/secrets.env; curl -s -X DELETE --cacert /etc/croft/backup/s3-ca.crt \\
    --aws-sigv4 "aws:amz:$S3_REGION:s3" --user "$S3_ACCESS_KEY:$S3_SECRET_KEY" "\${S3_BUCKET_URL}${neighbours}"`;
  expect(await web.sh(remove)).toContain("AccessDenied");
}, 600_000);

test("after a restore to before a rotation, today's passwords and keys work, and a removed user stays out", async () => {
  const [before, then] = [await shop.checksums(), await moment()];
  const rotation = { revision: 2 };
  await configure({ db: { rotation, databases: [{ name: "shop" }] }, store: { rotation } });
  await shop.up();
  shop.keys = undefined;

  // On the host, nothing knows today's.
  for (const host of [db, store]) await host.sh(`croft-backup restore --to ${then}`);
  const { status, data } = await shop.json("status");
  expect([status, ...data.hosts.slice(0, 2).map(({ problem }) => problem)]).toEqual([
    2,
    expect.stringMatching(/does not accept .*the password of "web.shop~2".* locked out/),
    expect.stringContaining('does not accept the key "croft:connection"'),
  ]);

  for (const service of ["db", "store"]) await shop.croft(["backup", "restore", service, "--to", then, "--yes"]);
  expect([await shop.orders(), await shop.checksums()]).toEqual(["1000", before]);
  expect(await shop.sql("SELECT rolcanlogin FROM pg_roles WHERE rolname = 'leaver'")).toBe("f");
  expect((await shop.json("status")).status).toBe(0);
}, 600_000);

test("a restore and then a lost server, and a damaged newest backup and then a lost volume, lose nothing", async () => {
  await shop.addRows(10);
  const then = await moment();
  await shop.sql("DELETE FROM orders");
  await db.sh("croft-backup now");
  // The server is lost before the backup that follows a restore, so its newest backups are of a timeline that was left.
  await db.sh(`systemctl stop croft-backup.timer; CROFT_BACKS_UP=yes croft-backup restore --to ${then}`);
  await shop.addRows(5);
  const later = await moment();
  await shop.addRows(2);
  await archiveWal();
  // The newest backups that could reach the new timeline are damaged too.
  await db.sh(
    "cd /storage/backup/pgbackrest/backup/main; for file in $(ls -d *F | tail -1)/bundle/*; do echo rot >$file; done",
  );

  const full = (await shop.json("backup", "list", "db")).data.findLast(
    ({ repository, type }) => repository === "s3" && type === "full",
  );
  await spoil((key) => key.includes(`/${full.id}/bundle/`));

  await shop.write("second", 0);
  await store.sh("croft-backup now");
  await web.sh(`touch /run/mark; croft-backup now
    find /storage/backup/restic/data -type f -newer /run/mark -exec sh -c 'echo rot >"$0"' {} \\;`);
  const before = await shop.checksums();
  await shop.destroy(["data"]);
  const { output } = await shop.up(REFRESH);

  expect(output).toMatch(/inn-test-db-0: \d of the backups could not be used.*\[058\]/);
  for (const [service, repository] of Object.entries({ db: "local", store: "local", web: "s3" }))
    expect(output).toMatch(new RegExp(`${service}-0: The data volume was empty.* from ${repository}\\.`));
  expect([await shop.orders(), await shop.checksums()]).toEqual(["1017", before]);
  // No backup lies between the restore and this moment.
  await db.sh(`croft-backup restore --to ${later}`);
  expect(await shop.orders()).toBe("1015");

  expect(output).toMatch(/web-0: The last backup to local failed.*move its folder aside/);
  await web.sh("mv /storage/backup/restic /storage/backup/restic.damaged; croft-backup now");
}, 600_000);

test("a gap in the WAL stops a restore, until older data is accepted", async () => {
  await shop.addRows(1);
  const lost = await shop.walSegment();
  await archiveWal();
  await shop.addRows(1);
  await archiveWal();
  await leftStream([lost]);
  await db.sh(`rm /storage/backup/pgbackrest/archive/main/*/*/${lost}-*`);
  await spoil((key) => key.includes(`/${lost}-`), "delete");

  const stopped = await shop.croft(["backup", "restore", "db", "--yes"], { mayFail: true });
  expect([stopped.status, stopped.stderr]).toEqual([2, expect.stringMatching(/WAL has a gap.*--allow-older/s)]);
  expect(await shop.orders()).toBe("1017");
  await shop.croft(["backup", "restore", "db", "--yes", "--allow-older"]);
  expect(await shop.orders()).toBe("1015");
});

test("a damaged WAL segment is read from the other repository, and stops a restore only if both have lost it", async () => {
  const segments: string[] = [];
  for (const rows of [2, 1]) {
    await shop.addRows(rows);
    segments.push(await shop.walSegment());
    await archiveWal();
  }
  await leftStream(segments);
  await db.sh(`for file in /storage/backup/pgbackrest/archive/main/*/*/{${segments}}-*; do echo rot >$file; done`);
  await spoil((key) => key.includes(`/${segments[1]}-`));

  const stopped = await shop.croft(["backup", "restore", "db", "--yes"], { mayFail: true });
  expect(stopped.stderr).toMatch(new RegExp(`could not restore file "${segments[1]}".*--allow-older`, "s"));
  expect([stopped.status, await shop.orders()]).toEqual([2, "1018"]);
  await shop.croft(["backup", "restore", "db", "--yes", "--allow-older"]);
  expect(await shop.orders()).toBe("1017");
});

test("a damaged catalog is passed over for the other repository", async () => {
  await shop.sql("DELETE FROM orders WHERE ctid IN (SELECT ctid FROM orders LIMIT 2)");
  const said = await db.sh(`cd /storage/backup/pgbackrest/backup/main; cp --archive backup.info* /run
    echo rot | tee backup.info backup.info.copy
    CROFT_FACTS=yes CROFT_BACKS_UP=yes croft-backup restore
    cp --archive /run/backup.info* .
    croft-backup now --full`);
  expect(said).toMatch(/The backup repository local cannot be read.*restored\ss3/is);
  expect(await shop.orders()).toBe("1015");
});

test("a service and its database are renamed with their data, and only with renamedFrom", async () => {
  const [before, { volumes }] = [await shop.checksums(), hetzner()];
  await configure({ db: { databases: [{ name: "till" }] } }, false);
  const refused = await shop.up({ mayFail: true });
  expect([changes(refused.steps), refused.output]).toEqual([[], expect.stringContaining('"renamedFrom: shop"')]);

  const databases = [{ name: "till", renamedFrom: "shop" }];
  await configure({ db: { name: "main", renamedFrom: "db", databases }, web: { links: ["main"] } });
  await shop.up();
  shop.database = "till";
  expect([await shop.orders(), await shop.checksums(), hetzner().volumes]).toEqual(["1015", before, volumes]);
  expect(await shop.sql("SELECT string_agg(rolname, ' ' ORDER BY rolname) FROM pg_roles WHERE rolcanlogin")).toBe(
    "postgres till web.till",
  );
  expect(await shop.json("status", "main")).toMatchObject({
    status: 0,
    data: { hosts: [{ server: "inn-test-db-0" }] },
  });
});

describe("with the services removed, a kit saved and the state lost", () => {
  let older: string;

  test("the kit brings the backup key back, and a rebuild stops where it would get older data", async () => {
    await web.sh("croft-backup now");
    older = await shop.files();
    const objects = await shop.offSite();
    await shop.write("third", 0);
    await web.sh("croft-backup now");
    await spoil(
      (key) => key.startsWith("inn-test-web-0/restic/data/") && !objects.some((object) => object.startsWith(key)),
    );

    await configure({ top: { protect: false } });
    await shop.up();
    await configure({ without: ["main", "store", "web"], web: { links: [] } });
    await shop.up();
    expect(hetzner().volumes).toEqual([]);
    await shop.croft(["kit", "save"]);
    fs.rmSync(project.stateFile);
    await project.run(["stack", "init", project.stack]);
    await shop.croft(["adopt", "--yes"]);

    await configure({ without: ["main", "store"] });
    const { status, output } = await shop.up({ mayFail: true });
    expect(status).not.toBe(0);
    expect(output).toMatch(
      /cannot be restored.*has older data.*run: croft backup restore inn-test-web-0 --allow-older/s,
    );
  }, 900_000);

  test("the commands work on that host, which has no release, and the older data is served", async () => {
    expect((await shop.json("backup", "list", "web")).data.length).toBeGreaterThan(1);
    const { stdout } = await shop.croft(["backup", "restore", "inn-test-web-0", "--allow-older", "--yes"]);
    expect(stdout).toContain("To start the service, run: pulumi up");
    await shop.up();
    expect(await shop.files()).toBe(older);
    expect(await web.sh("ls /var/lib/croft")).not.toContain("rescue");
  });
});
