// The steps of docs/leaving.md. Each test starts from what the one before it left.
import fs from "node:fs";
import path from "node:path";
import { type EngineEvent, killUp } from "../support/kill";
import { minio, s3Client } from "../support/s3";
import { changes, eventually, hostSettings, loseServers } from "../support/system";
import { ADD_ORDERS, SITE, SMALL, sqlImage, SUM_ORDERS, Tenants } from "../support/tenants";

const team = new Tenants("keys", { CROFT_KIT_PASSPHRASE: "correct horse battery" });
const { project } = team;
const main = team.host("main");
const NOTE = "/storage/data/services/web/docker/app/note";
const BUCKET = "keys-test-backups";

function configure(hosts: object): void {
  const { url, ca, accessKey, secretKey } = minio;
  team.more = {
    hosts: { ...hostSettings, ...hosts },
    providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
    s3: { buckets: [{ name: "backups", connection: { url, tls: { ca }, credentials: { accessKey, secretKey } } }] },
  };
  team.write();
}

/** Copies of the stack's key as it is now, as someone with the state could keep one. */
async function copyKey(name: string): Promise<string[]> {
  const { stdout } = await team.croft(["ssh-config", "--dir", name, "--json"]);
  return ["-F", JSON.parse(stdout).config];
}
const logsIn = async (options: string[]) =>
  (await project.exec(["ssh", ...options, "keys-test-main-0", "true"], { mayFail: true })).status === 0;

const data = async () => [await team.sql("web", SUM_ORDERS), await main.sh(`cat ${NOTE}`)];

/** Writes to both services, backs them up, and returns a moment after that with what they had then. */
async function write(note: string) {
  await team.sql("web", ADD_ORDERS);
  await main.sh(`echo ${note} >${NOTE}; croft-svc-web-backup now`);
  const moment = Math.ceil(Date.now() / 1000) * 1000 + 1000;
  await eventually(() => Date.now() > moment);
  return { moment: new Date(moment).toISOString(), data: await data() };
}

async function restore(words: string[]) {
  for (const name of ["db", "web"]) await team.croft(["backup", "restore", name, "--yes", ...words]);
  return data();
}

const folders = async () => {
  const { Contents = [] } = await s3Client(minio).listObjectsV2({ Bucket: BUCKET, Prefix: "keys-test-main-0/" });
  const offSite = new Set(Contents.map(({ Key = "" }) => Key.split("/").slice(1, 3).join("/")));
  return [
    [...offSite].sort(),
    (await main.sh("cd /storage/backup/services; ls -d */* | grep -v /wal-stream")).split("\n"),
  ];
};

let before: Awaited<ReturnType<typeof write>>, after: typeof before, stackKey: string[], ownKey: string[];
let password: string;
const LEFT = { keyRevision: "left-2", backup: { ...hostSettings.backup, keyRevision: "left-2" } };

test("someone has a key of their own, and a copy of the stack's", async () => {
  await project.exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "own"]);
  team.servers = { main: SMALL };
  team.services = {
    db: { type: "postgresql", server: "main", databases: [{ name: "shop", users: [{ name: "leaver", read: true }] }] },
    web: { ...SITE, server: "main", image: await sqlImage(), links: ["db"] },
  };
  configure({ authorizedKeys: [fs.readFileSync(path.join(project.dir, "own.pub"), "utf8")] });
  await project.up();
  stackKey = await copyKey("stack");
  const config = fs.readFileSync(stackKey[1], "utf8").replace(/IdentityFile .*/, "IdentityFile own");
  project.write({ own_config: config });
  ownKey = ["-F", "own_config"];
  expect([await logsIn(stackKey), await logsIn(ownKey)]).toEqual([true, true]);
  // The new repositories will then begin on a later timeline, whose history was archived before them.
  await main.sh("croft-svc-db-backup restore");
  before = await write("before");
  password = (await team.variables("main", "web")).DATABASE_PASSWORD;
}, 900_000);

test("no kill locks Croft out of a rotation, and after it the old keys are refused", async () => {
  const { id } = main.server();
  const passphrase = "one that the leaver has never had";
  await project.exec(["pulumi", "stack", "change-secrets-provider", "passphrase"], { input: `${passphrase}\n` });
  project["env"].PULUMI_CONFIG_PASSPHRASE = passphrase;
  // The user's step is deleted in the same run, with the key that it has in the state.
  Object.assign(team.services.db, {
    databases: [{ name: "shop" }],
    rotation: { revision: "left-2", revokeAtOnce: true },
  });
  const at = (phase: string, op: string, kind: string) => (event: EngineEvent) =>
    event.phase === phase && event.op === op && event.type.endsWith(kind);
  const kills = [
    ["left-1", at("begin", "update", "HostSetup")],
    ["left-2", at("end", "update", "HostSetup")],
    ["left-2", at("begin", "delete", "HostLoginKey")],
  ] as const;
  for (const [keyRevision, point] of kills) {
    configure({ ...LEFT, keyRevision });
    expect((await killUp(project, point)).killed).toBe(true);
    await team.croft(["repair", "--yes"]);
    expect((await team.croft(["ssh", "web", "--", "echo", "in"])).stdout).toBe("in\n");
  }
  await project.up();
  expect([await logsIn(stackKey), await logsIn(ownKey), main.server().id]).toEqual([false, false, id]);
  expect(await main.sh("wc -l </root/.ssh/authorized_keys")).toBe("1");
  const leaver = "SELECT count(*) FROM pg_roles WHERE rolname = 'leaver' AND rolcanlogin";
  expect(await main.sh(`croft-svc-db-psql -Atc "${leaver}"`)).toBe("0");
  expect((await team.variables("main", "web")).DATABASE_PASSWORD).not.toBe(password);
  expect(changes((await project.preview()).steps)).toEqual([]);
}, 900_000);

test("new backups have a key that the old one is not, and each repository passes a check on its own", async () => {
  after = await write("after");
  const [offSite, local] = await folders();
  expect(offSite).toEqual(local);
  expect(local.join(" ")).toMatch(/^db\/pgbackrest db\/pgbackrest-\w{8} web\/restic web\/restic-\w{8}$/);
  const open = (key: string) =>
    `source /etc/croft/services/web/backup/secrets.env; RESTIC_PASSWORD=$${key} restic --no-cache -r /storage/backup/services/${local[3]} cat config &>/dev/null && echo opens || echo closed`;
  expect(await main.sh(`${open("KEY")}; ${open("EARLIER_KEYS")}`)).toBe("opens\nclosed");
  await main.sh("croft-svc-db-backup verify");
  expect((await team.croft(["kit", "check"], { mayFail: true })).status).toBe(2);
  await team.croft(["kit", "save"]);
  const ended = await team.croft(["ssh", "db", "--", "pkill", "--exact", "sshd-session"], { mayFail: true });
  expect(ended.status).toBe(255);
});

test("with the state, the server and its volumes lost, the kit restores backups from after and before the rotation", async () => {
  await main.sh("croft-svc-db-backup now");
  await loseServers([main], ["data", "backup"]);
  fs.rmSync(project.stateFile);
  await project.exec(["pulumi", "stack", "init", "test"]);
  await team.croft(["adopt", "--yes"]);
  expect(await data()).toEqual(after.data);
  expect(await restore(["--to", before.moment])).toEqual(before.data);
  await main.sh(`echo other >${NOTE}; croft-svc-web-backup restore --from s3@first`);
  expect([await main.sh(`cat ${NOTE}`), await logsIn(stackKey)]).toEqual(["before", false]);
}, 900_000);

test("the earlier key's repositories stay until the retention has passed, and then go", async () => {
  expect((await folders())[0]).toHaveLength(4);
  await main.sh(`for name in db web; do
    sed -i 's/^RETENTION=.*/RETENTION=1/' /etc/croft/services/$name/backup/backup.env; croft-svc-$name-backup now; done`);
  const [offSite, local] = await folders();
  expect([offSite, local.join(" ")]).toEqual([
    local,
    expect.stringMatching(/^db\/pgbackrest-\w{8} web\/restic-\w{8}$/),
  ]);
});

test("a rotation along with a rebuild still undoes a step that has the old key", async () => {
  const last = await copyKey("last");
  team.servers.main = { ...SMALL, generation: 2 };
  delete team.services.web;
  configure({ ...LEFT, keyRevision: "left-3" });
  await project.up();
  expect([await logsIn(last), await main.sh("wc -l </root/.ssh/authorized_keys")]).toEqual([false, "1"]);
}, 600_000);
