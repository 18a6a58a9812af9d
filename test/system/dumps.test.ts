// Dumps as people bring them, on one booted guest. Each test starts from what the one before it left.
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { parse } from "yaml";
import { checkout, CROFT, createProject, eventually, guest, hostSettings } from "../support/system";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
`;

const project = createProject({ name: "dumps", program });
const db = guest("dumps-test-db-0");
const END = "\n-- PostgreSQL database dump complete\n";
const REPLACE = ["--replace", "--yes"];
const MANY = 3000;

function up(later: object[] = [{ name: "later", extensions: ["vector"] }]) {
  const vector = { name: "vector", schema: "extensions" };
  const databases = [
    { name: "atlas", locale: "en-US", extensions: ["postgis", "postgis_topology", vector] },
    { name: "image", extensions: ["postgis", "fuzzystrmatch", "postgis_tiger_geocoder", "postgis_topology"] },
    { name: "bare", users: [{ name: "authenticated", read: true }] },
    ...later,
  ];
  const packages = ["postgresql-17-postgis-3", "postgresql-17-pgvector"];
  const services = [{ type: "postgresql", name: "db", dataSize: 10, backupSize: 10, packages, databases }];
  const config = { name: "dumps", hosts: hostSettings, providers: [{ type: "backup_local" }], services };
  project.write({ "cloud.yaml": JSON.stringify(config) });
  return project.up();
}

const file = (name: string) => path.join(project.dir, name);
const croft = (...args: string[]) => project.exec([...CROFT, "db", ...args], { mayFail: true });
const psql = async (input: string, ...args: string[]) =>
  (await db.exec(["psql", "-U", "postgres", "-qAt", "-v", "ON_ERROR_STOP=1", ...args], { input })).stdout.trim();
const sql = (database: string, input: string) => psql(input, "-d", database);

function load(database: string, dump: string | Buffer, ...options: string[]) {
  fs.writeFileSync(file("dump"), dump);
  return croft("import", `db/${database}`, "dump", ...options);
}

/** Imports a file that must import, and returns the command's JSON. */
async function imported(database: string, name: string, ...options: string[]) {
  const { status, stdout, stderr } = await croft("import", `db/${database}`, name, "--json", ...options);
  if (status !== 0) throw new Error(stderr);
  return JSON.parse(stdout) as { format: string; tables: number; rows: number; settings: string[]; warnings: string[] };
}

function importedText(database: string, dump: string | Buffer, ...options: string[]) {
  fs.writeFileSync(file("dump"), dump);
  return imported(database, "dump", ...options);
}

/** Has the guest's pg_dump write a file or a folder, and fetches it. */
async function dumpOf(database: string, options = ""): Promise<string> {
  const script = `cd /root; rm -rf made; pg_dump -U postgres --no-sync --file made ${options} ${database}; tar -c made | base64 -w0`;
  await project.exec(["bash", "-c", "rm -rf made; base64 -d | tar -x"], { input: await db.sh(script) });
  return "made";
}

const bytesOf = async (database: string, options = "") => fs.readFileSync(file(await dumpOf(database, options)));

const nothingLeft = () => eventually(async () => !(await db.sh("ls /var/tmp")).includes("croft-import"), 30);

/** Each table's number of rows, and queries that depend on the database's sort order, search path and time zone. */
const contents = (database: string) =>
  sql(
    database,
    `SELECT count(*), md5(string_agg(name || query_to_xml('SELECT count(*) FROM ' || name, false, true, ''), '' ORDER BY name))
       FROM pg_tables, format('%I.%I', schemaname, tablename) name WHERE schemaname IN ('public', 'app', 'roads', 'topology');
     SELECT string_agg(name, ' ' ORDER BY name) FROM people;
     SELECT string_agg(ST_AsEWKT(at), ' ' ORDER BY e <-> '[4,1,1]') FROM places;
     SELECT * FROM teams ORDER BY team; TABLE days; SELECT at, to_json(note) FROM visits;
     SELECT ST_AsText(shape::geometry), lo_get(7001), (SELECT last_value FROM topology_id_seq) FROM streets;
     SELECT relrowsecurity, relforcerowsecurity FROM pg_class WHERE oid = 'people'::regclass;
     SELECT conname, convalidated FROM pg_constraint
       WHERE contype = 'f' AND connamespace = 'app'::regnamespace ORDER BY 1;
     SELECT tgenabled FROM pg_trigger WHERE tgname = 'stamp';`,
  );

async function createSource(name: string, tables: number): Promise<string> {
  const script = fs.readFileSync(path.join(checkout, "test/support/atlas.sql"), "utf8");
  await psql(script, "-v", `name=${name}`, "-v", `tables=${tables}`);
  return contents(name);
}

let small: string;

test("the databases come up with their extensions", async () => {
  await up();
  await psql("CREATE ROLE old_app");
  small = await createSource("small", 3);
  expect(small).toMatch(/\nadam Bea Émile Zoë\n.*\na\|2\nb\|2\n2024-01-02\n.*two\\r\\nlines/s);
  expect(await sql("image", "SELECT (tiger.normalize_address('1 Main St')).address")).toBe("1");
});

describe("a database of 3,000 tables", () => {
  let large: string;
  beforeAll(async () => void (large = await createSource("large", MANY)), 300_000);

  test.each(["plain", "custom", "tar", "directory"])(
    "imports in %s format, and again with --replace",
    async (format) => {
      const dump = await dumpOf("large", `--format ${format} ${format === "plain" ? "--create" : ""}`);
      for (const options of [[], REPLACE]) {
        expect(await imported("atlas", dump, ...options)).toMatchObject({ format, tables: MANY + 8, warnings: [] });
        expect(await contents("atlas")).toBe(large);
      }
      if (format === "directory") {
        // This leaves pg_restore with much still to write.
        expect(await croft("import", "db/atlas", dump)).toMatchObject({ status: 1 });
        await nothingLeft();
      }
      const emptied = await importedText("atlas", `CREATE DATABASE old;${END}`, ...REPLACE);
      expect(emptied.warnings).toEqual([
        "Settings that the dump lacks were reset: search_path, TimeZone.",
        expect.stringMatching(/^Tables that the dump lacks were dropped: app\.people, .*, and 3004 more\.$/),
      ]);
    },
  );
});

test.each([
  "--create --clean --if-exists --quote-all-identifiers",
  "--clean --no-owner --no-acl --no-comments --column-inserts",
  "--use-set-session-authorization --inserts --on-conflict-do-nothing --encoding LATIN1 --verbose",
  "--compress gzip --load-via-partition-root --no-tablespaces",
  "--format custom --compress zstd --quote-all-identifiers",
  "--format directory --compress lz4 --jobs 2",
])("pg_dump %s", async (options) => {
  expect(await imported("atlas", await dumpOf("small", options), ...REPLACE)).toMatchObject({ warnings: [] });
  expect(await contents("atlas")).toBe(small);
});

test("a byte order mark and CRLF change nothing, not even in a value", async () => {
  const text = (await bytesOf("small", "--inserts")).toString();
  await importedText("atlas", `\ufeff${text.replaceAll("\n", "\r\n")}`, ...REPLACE);
  expect(await contents("atlas")).toBe(small);
});

test("a dump that was damaged on its way is refused with the cause, and nothing stays on the host", async () => {
  const custom = await bytesOf("small", "--format custom");
  const throughTerminal = (bytes: Buffer) => Buffer.from(bytes.toString("latin1").replaceAll("\n", "\r\n"), "latin1");
  const cases: [Buffer, RegExp][] = [
    [throughTerminal(custom), /docker exec -t/],
    [gzipSync(custom).subarray(0, -20), /truncated/],
    [Buffer.from(`\ufeffSELECT 1;${END}`, "utf16le"), /UTF-16/],
    [await bytesOf("small", "--compress zstd"), /zstd -dc/],
  ];
  for (const [dump, words] of cases) {
    expect(await load("atlas", dump, ...REPLACE)).toMatchObject({ status: 2, stderr: expect.stringMatching(words) });
  }
  const folder = await dumpOf("small", "--format directory");
  fs.rmSync(file(`${folder}/${fs.readdirSync(file(folder))[0]}`));
  expect(await croft("import", "db/atlas", folder, ...REPLACE)).toMatchObject({ status: 2 });
  await nothingLeft();
  expect(await contents("atlas")).toBe(small);
});

test("rows alone fill the tables of a schema that was imported before, once, and never with --replace", async () => {
  const schema = await bytesOf("small", "--schema-only");
  const supabase = `SET session_replication_role = replica;\n${String(await bytesOf("small", "--data-only --quote-all-identifiers"))}\nRESET ALL;\n`;
  for (const rows of [await bytesOf("small", "--data-only --disable-triggers"), supabase]) {
    await importedText("atlas", schema, ...REPLACE);
    await importedText("atlas", rows);
    // pg_dump leaves materialized views out of such a dump.
    await sql("atlas", "ALTER MATERIALIZED VIEW teams OWNER TO postgres; REFRESH MATERIALIZED VIEW teams");
    await sql("atlas", "ALTER MATERIALIZED VIEW teams OWNER TO atlas; REFRESH MATERIALIZED VIEW days");
    expect(await contents("atlas")).toBe(small);
  }
  expect(await sql("atlas", "SELECT obj_description(oid) FROM pg_constraint WHERE conname = 'home'")).toBe(
    "It's a circle",
  );
  const visits = await bytesOf("small", "--format custom --data-only --table app.visits_all");
  expect((await load("atlas", visits)).stderr).toMatch(/app.visits_all is not empty\n +fix: empty it/);
  expect(await load("atlas", visits, ...REPLACE)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/only rows/),
  });
  expect(await contents("atlas")).toBe(small);
});

test("a dump of some tables or schemas imports, or says what it lacks", async () => {
  expect(await imported("bare", await dumpOf("small", "--table public.t1"))).toMatchObject({ tables: 1, rows: 1 });
  const { stderr } = await load("bare", await bytesOf("small", "--schema app"), ...REPLACE);
  expect(stderr).toMatch(/does not exist.*fix: the dump refers to an object that it does not contain/s);
  expect(
    await imported("bare", await dumpOf("small", "--schema public --exclude-table spatial_ref_sys"), ...REPLACE),
  ).toMatchObject({ tables: 3 });
});

test("settings are carried over or named, and so is another sort order", async () => {
  await psql(`CREATE DATABASE "Old shop" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'de-DE';
    ALTER DATABASE "Old shop" SET TimeZone = 'Europe/Vienna';
    ALTER DATABASE "Old shop" SET default_transaction_read_only = on;
    ALTER DATABASE "Old shop" SET log_statement = 'all';
    ALTER DATABASE "Old shop" SET app.jwt_secret = 'hunter2';
    ALTER ROLE old_app IN DATABASE "Old shop" SET search_path = app;`);
  const { status, stdout, stderr } = await load("bare", await bytesOf("'Old shop'", "--create"), ...REPLACE);
  expect([status, stdout]).toEqual([0, expect.stringContaining(`"TimeZone" TO 'Europe/Vienna'`)]);
  expect(stderr).toContain(`ALTER DATABASE "bare" SET log_statement TO 'all';`);
  expect(stderr).toContain(`ALTER ROLE old_app IN DATABASE "bare" SET search_path TO 'app';`);
  expect(stderr).toMatch(/app.jwt_secret is left out.*sorts text as de-DE.*"locale: de-DE"/s);
  expect(stdout + stderr).not.toContain("hunter2");
  expect(await sql("bare", "SHOW TimeZone")).toBe("Europe/Vienna");

  expect((await load("bare", `CREATE TABLE public.a ();${END}`)).stdout).toContain(
    "does not include the database's settings",
  );
  expect(await sql("bare", "SHOW TimeZone")).toBe("Europe/Vienna");

  const zone = `CREATE DATABASE old;\nCREATE TABLE public.zone AS SELECT current_setting('TimeZone');${END}`;
  await importedText("bare", zone, ...REPLACE);
  expect(await sql("bare", "TABLE zone")).toBe(await psql("SHOW TimeZone"));
});

test("an export keeps the settings and the sort order, or says that it does not", async () => {
  const { stderr } = await croft("export", "db/atlas", "out.sql");
  expect(stderr).toContain("lacks the database's sort order (en-US) and settings (search_path, TimeZone)");
  expect(await croft("export", "db/atlas", "out.sql", "--force", "--create")).toMatchObject({ status: 0, stderr: "" });
  await psql("ALTER DATABASE atlas RESET ALL");
  expect(await imported("atlas", "out.sql", ...REPLACE)).toMatchObject({ warnings: [] });
  expect(await contents("atlas")).toBe(small);
});

test("a dump of the PostGIS image's database imports, with a coordinate system of the user's", async () => {
  await psql(`CREATE DATABASE gis;\n\\connect gis
    CREATE EXTENSION postgis; CREATE EXTENSION postgis_topology;\n\\connect gis
    CREATE EXTENSION fuzzystrmatch; CREATE EXTENSION postgis_tiger_geocoder;
    INSERT INTO spatial_ref_sys (srid, proj4text) VALUES (990003, '+proj=longlat');
    CREATE TABLE spots AS SELECT ST_Point(1, 2, 990003) AS at;`);
  const dump = await dumpOf("gis", "--create");
  const query =
    "SHOW search_path; SELECT ST_AsText(at), proj4text FROM spots JOIN spatial_ref_sys ON srid = ST_SRID(at)";
  for (const options of [[], REPLACE]) {
    expect(await imported("image", dump, ...options)).toMatchObject({ tables: 1, warnings: [] });
    expect(await sql("image", query)).toBe(await sql("gis", query));
  }
});

test("dumps in the manner of Supabase's CLI and of RDS import", async () => {
  const supabase = `
    CREATE SCHEMA IF NOT EXISTS "extensions";
    CREATE EXTENSION IF NOT EXISTS "pgcrypto" WITH SCHEMA "extensions";
    COMMENT ON SCHEMA "public" IS 'standard public schema';
    CREATE TABLE IF NOT EXISTS "public"."notes" ("id" "bytea" DEFAULT "extensions"."gen_random_bytes"(4));
    CREATE POLICY "mine" ON "public"."notes" TO "authenticated" USING (true);
    ALTER PUBLICATION "supabase_realtime" OWNER TO "postgres";
    GRANT ALL ON TABLE "public"."notes" TO "service_role";
    RESET ALL;\n`;
  const rds = `
    CREATE EXTENSION IF NOT EXISTS pgcrypto WITH SCHEMA public;
    CREATE TABLE public.notes (id bytea DEFAULT public.gen_random_bytes(4));
    REVOKE ALL ON SCHEMA public FROM rdsadmin;
    GRANT ALL ON FUNCTION pg_catalog.pg_stat_reset() TO rds_superuser;${END}`;
  for (const dump of [supabase, rds, supabase]) {
    expect(await importedText("bare", dump, ...REPLACE)).toMatchObject({ tables: 1 });
  }
});

test("the line that a refusal gives makes a dump in the manner of Heroku's import", async () => {
  await psql(`CREATE DATABASE heroku;\n\\connect heroku
    CREATE SCHEMA heroku_ext; CREATE SCHEMA _heroku;
    CREATE EXTENSION pg_stat_statements SCHEMA heroku_ext; CREATE EXTENSION vector SCHEMA heroku_ext;
    CREATE TABLE texts AS SELECT '[1,2]'::heroku_ext.vector(2) AS e;
    ALTER DATABASE heroku SET hnsw.ef_search = 100;
    CREATE FUNCTION _heroku.create_ext() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
    CREATE EVENT TRIGGER log_create_ext ON ddl_command_end EXECUTE FUNCTION _heroku.create_ext();`);
  const dump = await dumpOf("heroku", "--format custom");
  const { status, stderr } = await croft("import", "db/later", dump);
  expect([status, stderr]).toEqual([
    2,
    expect.stringMatching(/"pg_stat_statements" is missing.*"vector" is in the schema public/),
  ]);
  const line = parse(/extensions: \[.*/.exec(stderr)?.[0] ?? "") as object;
  await up([{ name: "later", ...line }]);
  for (const options of [[], REPLACE]) {
    const warnings = ["The old provider's event trigger log_create_ext is left out."];
    expect(await imported("later", dump, ...options)).toMatchObject({ tables: 1, rows: 1, warnings });
    expect(await sql("later", "SHOW hnsw.ef_search")).toBe("100");
  }
});

test("a dump that takes more locks than the server has is refused with the setting to raise", async () => {
  const locks = "SELECT pg_advisory_xact_lock(generate_series(1, 10000000));";
  const { status, stderr } = await load("later", locks + END, ...REPLACE);
  expect([status, stderr]).toEqual([
    2,
    expect.stringMatching(/fix: raise max_locks_per_transaction under .* settings/),
  ]);
  expect(await sql("later", "TABLE texts")).toBe("[1,2]");
});
