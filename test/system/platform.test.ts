// An app with its PostgreSQL and its Garage, on three booted guests. Each test starts from what the one before it left.
import { CreateBucketCommand, GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { privateAddresses } from "../../components/hosts/placement";
import { buildImage, changes, connects, createProject, events, eventually, guest } from "../support/system";
import { hostSettings, request, type RunOptions, sandboxEnv, served } from "../support/system";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
const platform = new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
exports.summary = platform.summary;
exports.credentials = platform.credentials;
`;

/** POST writes its body to a row and to an object in each bucket. Any request answers with what is stored. */
const NOTES = `#!/bin/sh
printf 'Content-Type: text/plain\\r\\n\\r\\n'
exec 2>&1
sql() { /usr/lib/postgresql/17/bin/psql "$DATABASE_URL" -qAt "$@"; }
s3() { curl -sS --aws-sigv4 "aws:amz:$AWS_REGION:s3" --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \\
  "$AWS_ENDPOINT_URL/$BUCKET_NAME/note" "$@"; }
logs() { curl -sS --aws-sigv4 "aws:amz:$LOGS_AWS_REGION:s3" --cacert "$LOGS_AWS_CA_BUNDLE" \\
  --user "$LOGS_AWS_ACCESS_KEY_ID:$LOGS_AWS_SECRET_ACCESS_KEY" "$LOGS_AWS_ENDPOINT_URL/$LOGS_BUCKET_NAME/note" "$@"; }
if [ "$REQUEST_METHOD" = POST ]; then
  note=$(head -c "$CONTENT_LENGTH")
  echo "CREATE TABLE notes (id serial, note text); INSERT INTO notes (note) VALUES (:'note')" | sql -v "note=$note"
  s3 -X PUT --data "$note"
  logs -X PUT --data "$note"
fi
echo "row=$(sql -c 'SELECT note FROM notes') object=$(s3) log=$(logs)"
`;

// Its bucket is made on its own Garage, whose certificate is Pebble's.
const project = createProject({ name: "acme", program, env: { NODE_EXTRA_CA_CERTS: sandboxEnv.NODE_EXTRA_CA_CERTS } });
const [web, db, store] = [guest("acme-test-web-0"), guest("acme-test-db-0"), guest("acme-test-store-0")];
const APP = "https://acme-test-web-0.data.test/cgi-bin/notes";
const STORE = "acme-test-store-0.data.test";
const STORED = "row=kept object=kept log=kept\n";

const small = { dataSize: 10, backupSize: 10 };
const users = [
  { name: "reader", read: true },
  { name: "clerk", read: true, write: true },
  { name: "migrator", admin: true },
];
const mover = { name: "mover", read: true };
const uploads = { name: "uploads", accessKeys: [{ name: "viewer", read: true }] };
const site = {
  name: "site",
  publicAccess: true,
  publicAccessDomains: [`www.${STORE}`],
  accessKeys: [{ name: "editor", write: true }],
};
const buckets = [uploads, site, { name: "scratch", onDelete: "delete" }];
const parts = {
  db: {
    type: "postgresql",
    name: "db",
    ...small,
    databases: [
      { name: "my-shop", users, extensions: ["pgcrypto", "vector"] },
      { name: "old", users: [mover] },
      { name: "scratch", onDelete: "drop" },
    ],
    packages: ["postgresql-17-pgvector"],
    settings: { log_statement: "all" },
  } as object,
  store: { type: "s3", name: "store", ...small, ca: sandboxEnv.CROFT_SANDBOX_CA, buckets } as object,
  web: {
    type: "docker",
    name: "web",
    ...small,
    endpoints: [{ containerPort: 8080 }],
    links: ["my-shop", "store/uploads", { to: "logs", plain: false }, "cookie"],
    allowFrom: privateAddresses({ name: "store" }),
  } as object,
  cookie: { name: "cookie", keys: ["salt"] } as object,
};
type Change = Partial<typeof parts>;

function configure(change: Change): void {
  const { cookie, ...services } = parts;
  const config = {
    name: "acme",
    rootDomain: "data.test",
    hosts: hostSettings,
    services: Object.entries(services).map(([name, service]) => ({ ...service, ...change[name as keyof Change] })),
    s3: { buckets: [{ name: "logs", connection: "store" }] },
    secrets: [{ ...cookie, ...change.cookie }],
  };
  project.write({ "cloud.yaml": JSON.stringify(config) });
}

let printed = "";
let credentials: Record<"db" | "store", Record<string, string>>;
const secrets = new Set<string>();

async function up(change: Change, options?: RunOptions) {
  configure(change);
  for (const [name, part] of Object.entries(change)) Object.assign(parts[name as keyof Change], part);
  const result = await project.up(options);
  printed += result.output;
  return result;
}

/** The container's variables. It also notes the secrets that are in use now. */
async function variables(): Promise<Record<string, string>> {
  const list = JSON.parse(await web.sh("docker inspect --format '{{json .Config.Env}}' app")) as string[];
  const all = Object.fromEntries(list.map((pair) => pair.split(/=(.*)/s, 2))) as Record<string, string>;
  ({ credentials } = await project.outputs<{ credentials: typeof credentials }>());
  const own = Object.entries(all).flatMap(([name, value]) => (/PASSWORD|ACCESS_KEY|SALT/.test(name) ? [value] : []));
  for (const value of [...own, ...Object.values({ ...credentials.db, ...credentials.store })]) secrets.add(value);
  return all;
}

/** The answer, or the error, of SQL sent over TCP on the database's own host. */
async function sql(user: string, statement: string, { password = "", database = "my-shop" } = {}): Promise<string> {
  const login = `PGPASSWORD=${password || credentials.db[`${user}/password`]}`;
  const psql = ["psql", "-qAt", "-h", "127.0.0.1", "-U", user, "-d", database, "-c", statement];
  return (await db.exec(["env", login, ...psql], { mayFail: true })).output.trim();
}

function s3(key: string, keys = credentials.store): S3Client {
  const pair = { accessKeyId: keys[`${key}/accessKey`] ?? "", secretAccessKey: keys[`${key}/secretKey`] ?? "" };
  return new S3Client({ endpoint: `https://s3.${STORE}`, region: "garage", forcePathStyle: true, credentials: pair });
}

const note = { Bucket: "uploads", Key: "note" };
const readNote = async (client: S3Client) => (await client.send(new GetObjectCommand(note))).Body?.transformToString();

async function reaches(from: typeof web, to: typeof web, port: number): Promise<boolean> {
  const probe = ["timeout", "2", "bash", "-c", `exec 3<>/dev/tcp/${to.privateAddress()}/${port}`];
  return (await from.exec(probe, { mayFail: true })).status === 0;
}

const stored = () => eventually(async () => (await request(APP).catch(() => undefined))?.text === STORED, 60);

test("after one up, a request over HTTPS writes a row and objects through the app's links", async () => {
  const image = await buildImage("notes:1", {
    packages: ["postgresql-client-17", "curl"],
    files: { "/www/cgi-bin/notes": NOTES },
    command: ["httpd", "-f", "-p", "8080", "-h", "/www"],
  });
  await up({ web: { image, stopGracePeriod: "1s" } });
  await served(APP);
  expect((await request(APP, { body: "kept" })).text).toBe(STORED);
  const env = await variables();
  expect(env).toMatchObject({
    DATABASE_NAME: "my-shop",
    MY_SHOP_DATABASE_URL: env.DATABASE_URL,
    SALT: env.COOKIE_SALT,
  });
  expect(env.DATABASE_URL).toContain("sslmode=verify-full");
});

test("a second up changes nothing", async () => {
  expect(changes((await up({})).steps)).toEqual([]);
});

test("cloud-init and systemd find no fault in what was generated", async () => {
  for (const host of [db, store]) {
    expect(await host.sh("cloud-init schema --system")).toContain("Valid schema user-data");
    expect(await host.sh("systemd-analyze verify --man=no /etc/systemd/system/croft-*.service 2>&1")).toBe("");
    expect(await host.sh("systemctl list-units --failed --no-legend 'croft-*' 'postgresql*'")).toBe("");
  }
});

test("private ports answer only linked services and allowFrom", async () => {
  const answers = await Promise.all([
    ...[reaches(web, db, 5432), reaches(web, store, 3900), reaches(store, web, 8000)],
    ...[reaches(store, db, 5432), reaches(db, store, 3900), reaches(db, web, 8000), reaches(db, web, 8080)],
    ...[reaches(web, store, 3903), reaches(web, store, 3901), reaches(web, db, 22)],
    ...[connects(db.address(), 5432), connects(store.address(), 3900), connects(web.address(), 8000)],
  ]);
  expect(answers).toEqual([true, true, true, ...Array<boolean>(10).fill(false)]);
  expect(await store.sh("ss -Hltn sport = 3903")).toMatch(/^LISTEN\s+\d+\s+\d+\s+127\.0\.0\.1:3903\s+\S+$/);
  expect(await store.sh(`curl -sS http://${web.privateAddress()}:8000/cgi-bin/notes`)).toBe(STORED.trim());
});

test("users have their rights and no more, in tables made after them too", async () => {
  expect(await sql("migrator", "CREATE SCHEMA later; CREATE TABLE later.items (id serial, name text)")).toBe("");
  expect(await sql("clerk", "INSERT INTO later.items (name) VALUES ('a') RETURNING id")).toBe("1");
  expect(await sql("reader", "SELECT note, name FROM notes, later.items")).toBe("kept|a");
  expect(await sql("my-shop", "ALTER TABLE later.items ADD size int; SELECT length(gen_random_bytes(3))")).toBe("3");
  for (const statement of ["INSERT INTO notes (note) VALUES ('x')", "DELETE FROM later.items", "CREATE TABLE t ()"]) {
    expect(await sql("reader", statement)).toContain("permission denied");
  }
  expect(await sql("clerk", "DROP TABLE notes")).toContain("must be owner");
  for (const database of ["old", "postgres"]) {
    expect(await sql("clerk", "SELECT 1", { database })).toContain("permission denied for database");
  }
  const plain = ["psql", `host=${db.privateAddress()} user=reader dbname=my-shop sslmode=disable`, "-w"];
  expect((await db.exec(plain, { mayFail: true })).output).toContain("no encryption");
  expect(await sql("old", "CREATE TABLE kept AS SELECT 7", { database: "old" })).toBe("");
});

test("keys have their rights and no more, and only a public bucket is public", async () => {
  const [viewer, editor] = [s3("uploads/viewer"), s3("site/editor")];
  expect(await readNote(viewer)).toBe("kept");
  await expect(viewer.send(new PutObjectCommand({ ...note, Body: "x" }))).rejects.toThrow("not allowed");
  await expect(viewer.send(new CreateBucketCommand({ Bucket: "mine" }))).rejects.toThrow("not allowed");
  await expect(readNote(editor)).rejects.toThrow("not allowed");
  await editor.send(new PutObjectCommand({ Bucket: "site", Key: "index.html", Body: "welcome" }));
  expect((await served(`https://site.s3-web.${STORE}/`)).text).toBe("welcome");
  expect((await served(`https://www.${STORE}/`)).text).toBe("welcome");
  expect((await request(`https://uploads.s3.${STORE}/note`)).status).toBe(403);
});

test("one up rotates passwords, keys and a secret under the running app, and revokes what was removed", async () => {
  const [before, old] = [await variables(), credentials];
  const rotation = { revision: 2 };
  const databases = [{ name: "my-shop", users: [{ name: "clerk", read: true }, { name: "migrator" }, mover] }];
  const { steps, output } = await up({
    db: { rotation, databases },
    store: { rotation, buckets: [uploads, { name: "site" }] },
    web: { allowFrom: [] },
    cookie: rotation,
  });
  expect(steps.filter(({ op, type }) => op === "replace" && !type.startsWith("random:"))).toEqual([]);
  const after = await variables();
  for (const name of ["DATABASE_PASSWORD", "AWS_SECRET_ACCESS_KEY", "LOGS_AWS_SECRET_ACCESS_KEY", "COOKIE_SALT"]) {
    expect(after[name]).not.toBe(before[name]);
  }
  expect((await served(APP)).text).toBe(STORED);

  const refused = "password authentication failed";
  expect(await sql("web.my-shop", "SELECT 1", { password: before.DATABASE_PASSWORD })).toContain(refused);
  expect(await sql("reader", "SELECT 1", { password: old.db["reader/password"] })).toContain(refused);
  expect(await sql("old", "SELECT 1", { password: old.db["old/password"], database: "old" })).toContain(refused);
  expect(await sql("clerk", "SELECT name FROM later.items")).toBe("a");
  expect(await sql("clerk", "DELETE FROM later.items")).toContain("permission denied");
  expect(await sql("migrator", "SELECT 1")).toContain("permission denied");
  expect(await sql("mover", "SELECT note FROM notes")).toBe("kept");
  expect(await sql("mover", "SELECT 1", { database: "old" })).toContain("permission denied");
  expect(output).toContain('The database "old" stays');
  expect(await sql("clerk", "SELECT count(*) FROM pg_database WHERE datname = 'scratch'")).toBe("0");
  expect(await store.sh("docker exec garage /garage bucket list")).toMatch(/^(?!.*(scratch|www\.)).*uploads/s);
  expect(await db.sh("psql -U postgres -At old -c 'TABLE kept'")).toBe("7");

  expect(await readNote(s3("uploads/viewer"))).toBe("kept");
  await expect(readNote(s3("uploads/viewer", old.store))).rejects.toThrow("No such key");
  const put = new PutObjectCommand({ Bucket: "site", Key: "x", Body: "x" });
  await expect(s3("site/editor", old.store).send(put)).rejects.toThrow(/expired|No such key/);
  expect(await request(`https://site.s3-web.${STORE}/`)).toMatchObject({ status: 404, text: "" });
  expect(await reaches(store, web, 8000)).toBe(false);
});

test("no secret is in the state, the output, user data or the servers' logs", async () => {
  const logs = await Promise.all([db, store].map((host) => host.sh("journalctl --no-pager --output cat")));
  expect(logs[0]).toContain("statement: SELECT name FROM later.items");
  expect(logs[0]).not.toContain("SCRAM-SHA-256$");
  const tokens = (await store.sh("cat /etc/croft/garage/garage.toml")).match(/[0-9a-f]{64}/g) ?? [];
  const tlsKey = await db.sh("sed -n 3p /etc/croft/postgresql/server.key");
  const all = [project.stateText(), printed, ...logs, ...[web, db, store].map((host) => host.server().userData)].join();
  expect([secrets.size > 20, tokens.length]).toEqual([true, 2]);
  expect([...secrets, ...tokens, tlsKey].filter((secret) => all.includes(secret))).toEqual([]);
});

test("after a reboot with Croft absent, every service comes back, and is as closed as before", async () => {
  await Promise.all([web, db, store].map((host) => host.reboot()));
  await stored();
  expect(await reaches(store, db, 5432)).toBe(false);
});

test("a forced replacement keeps rows and objects, and replaces no database or key", async () => {
  const ids = [db, store].map((host) => host.server().id);
  const { steps } = await up({ db: { generation: 2 }, store: { generation: 2 } });
  expect([db, store].filter((host) => ids.includes(host.server().id))).toEqual([]);
  await stored();
  const configured = steps.filter(({ type }) => /croft:(Postgresql|Garage|HostGrant)/.test(type));
  const chosen = ({ type }: (typeof steps)[number]) => type.endsWith(":PostgresqlLogin");
  expect(new Set(configured.filter((step) => !chosen(step)).map(({ op }) => op))).toEqual(new Set(["update"]));
  expect(changes(configured.filter(chosen))).toEqual([]);
  const detached = events().filter(({ type, serverId }) => type === "detach" && ids.includes(serverId));
  expect(detached).toMatchObject(Array(4).fill({ mounted: false }));
});

test("a refresh repairs rights that were changed by hand, and removed links lose their user, key and ports", async () => {
  const env = await variables();
  await db.exec(["psql", "-U", "postgres", "-c", 'GRANT "my-shop:write" TO clerk']);
  await store.sh("docker exec garage /garage bucket deny --read uploads --key croft:uploads/viewer");
  const { steps } = await up({ web: { links: [] } }, { args: ["--refresh"] });
  const updated = changes(steps).filter((step) => step.startsWith("update"));
  expect(updated).toEqual(
    ["p-db-user-clerk", "p-store-key-uploads.viewer", "p-web-0-release"].map((name) => `update ${name}`),
  );
  expect(await sql("clerk", "DELETE FROM later.items")).toContain("permission denied");
  expect(await readNote(s3("uploads/viewer"))).toBe("kept");
  expect(await Promise.all([reaches(web, db, 5432), reaches(web, store, 3900)])).toEqual([false, false]);
  expect(await sql(env.DATABASE_USER, "SELECT 1", { password: env.DATABASE_PASSWORD })).toContain(
    "authentication failed",
  );
  const keys = { "app/accessKey": env.AWS_ACCESS_KEY_ID ?? "", "app/secretKey": env.AWS_SECRET_ACCESS_KEY ?? "" };
  await expect(readNote(s3("app", keys))).rejects.toThrow(/expired|No such key/);
  expect(await sql("my-shop", "SELECT note FROM notes")).toBe("kept");
});
