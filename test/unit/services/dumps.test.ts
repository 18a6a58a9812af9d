import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { explain } from "../../../cli/db/explain";
import { type Destination, Filter, filterDump } from "../../../cli/db/filter";
import { compareOrders } from "../../../cli/db/order";
import { Progress } from "../../../cli/db/progress";
import { openDump, sizeOf } from "../../../cli/db/source";

const END = "--\n-- PostgreSQL database dump complete\n--\n";

const absent = { schema: null, home: null, trusted: false, fixed: false };
const DESTINATION: Destination = {
  majorVersion: 17,
  extensions: ["dblink", "vector"],
  foreignSchemas: ["tiger_data"],
  installed: [
    { ...absent, name: "pgcrypto", trusted: true },
    { ...absent, name: "citext", trusted: true, schema: "public" },
    { ...absent, name: "dblink", schema: "public", fixed: true },
    { ...absent, name: "vector", schema: "public", fixed: true },
    { ...absent, name: "pg_cron", home: "pg_catalog" },
  ],
};

async function read(dump: string): Promise<Filter> {
  const filter = new Filter(DESTINATION);
  await filtered(`${dump}\n${END}`, Infinity, filter);
  return filter;
}

async function filtered(dump: string, size = Infinity, filter = new Filter(DESTINATION)): Promise<string> {
  const bytes = Buffer.from(dump);
  const chunks: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
  return (await buffer(filterDump(Readable.from(chunks), filter))).toString();
}

const KEPT = [
  "CREATE TABLE \"a;\nGRANT x\" (note text DEFAULT 'it''s;\nCOMMIT;\n\\');",
  "SELECT E'\\';\nCOMMIT;', 'Zoë';",
  "CREATE FUNCTION f() RETURNS int AS $_$ $$;\nGRANT x;\n\\! id\n$_$;",
  "CREATE FUNCTION g(a$b$ int) RETURNS int\nBEGIN ATOMIC\n SELECT CASE WHEN true THEN 1 END;\n SELECT $1;\nEND;",
  "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a;\nNOTIFY b);",
  "SELECT /* a /* b; */ COMMIT; */ 1;",
  "COMMENT ON TABLE t IS 'ALTER TABLE t OWNER TO x';",
  "COPY public.t (a) FROM stdin;\nGRANT x;\n'\n\\\\.\n-- PostgreSQL database dump complete\n\\.",
  'REVOKE ALL ON FUNCTION public."f"() FROM PUBLIC;',
  "CREATE EXTENSION IF NOT EXISTS pgcrypto WITH SCHEMA public;",
  'CREATE OR REPLACE VIEW "v" AS SELECT NULL::integer AS a FROM t;',
  "CREATE EVENT TRIGGER e ON sql_drop EXECUTE FUNCTION public.mine();",
];

test("statements and rows pass byte for byte, however the stream is cut into chunks", () => {
  const dumps = fc.shuffledSubarray(KEPT, { minLength: 1 }).map((some) => ["CREATE TABLE t ();", ...some].join("\n"));
  const property = fc.asyncProperty(dumps, fc.integer({ min: 1, max: 200 }), async (dump, size) => {
    expect((await filtered(`${dump}\n${END}`, size)).trimEnd()).toBe(dump);
  });
  return fc.assert(property, { seed: 1 });
});

test.each([
  'ALTER TABLE public.t OWNER TO "Old; app";',
  "ALTER FUNCTION f(a int,\n b int) OWNER TO app;",
  "GRANT SELECT ON TABLE t TO bi;",
  "REVOKE ALL ON SCHEMA public FROM PUBLIC;",
  "ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT SELECT ON TABLES TO bi;",
  "SET SESSION AUTHORIZATION 'app';",
  "COMMENT ON EXTENSION vector IS 'a;\nb';",
  "DROP DATABASE old;\n\\connect old\nALTER DATABASE old OWNER TO app;\n\\connect old",
  "\\encoding SQL_ASCII\n\\connect -reuse-previous=on \"dbname='a b'\"",
  "CREATE OR REPLACE VIEW public.v AS\nSELECT\n    NULL::integer AS id;",
  'CREATE EXTENSION IF NOT EXISTS "vector" WITH SCHEMA "public";',
  "COMMENT ON SCHEMA tiger_data IS 'x';",
  "SELECT * FROM pg_catalog.pg_restore_relation_stats(\n'version', 1);",
  "ALTER TABLE ONLY t DROP CONSTRAINT k;\nDROP TABLE t;",
  "\\restrict abc123",
  "BEGIN;\nCOMMIT;",
  "COPY public.spatial_ref_sys (srid) FROM stdin;\n\\.",
])("%j is left out, and later lines keep their numbers", async (text) => {
  expect(await filtered(`${text}\nSELECT 1;\n${END}`)).toBe(`${text.replace(/./g, "")}\nSELECT 1;`);
});

test.each([
  ["SELECT 1;\n\\! id\n", /Line 2 .* psql command/],
  ["SELECT 1 \\g | id\n", /psql command/],
  ["\\connect a\n\\connect b\n", /second database/],
  ["CREATE DATABASE a;\nCREATE DATABASE b;\n", /second database/],
  ["SET client_encoding = 'SJIS';\n", /--encoding UTF8/],
  ["pg_dump: warning: there are circular foreign-key constraints\n\\restrict a\n", /docker exec -t/],
  ["Password: \r\n--\r\nSET a = 1;\r\n", /docker exec -t/],
  ["SELECT 1; END;\n", /end the import's transaction/],
  ["--\n-- PostgreSQL database cluster dump\n--\nSET a = 1;\n", /pg_dumpall/],
])("%j is refused", (text, words) => expect(filtered(text + END)).rejects.toThrow(words));

test("a dump that is cut anywhere before its last comment is refused", async () => {
  const whole = `${KEPT.join("\n")}\n${END}`;
  for (let length = 0; length < whole.length - 4; length++) {
    await expect(filtered(whole.slice(0, length))).rejects.toThrow(/truncated|psql command/);
  }
  await expect(filtered(`${whole}SELECT 1;\n`)).rejects.toThrow("truncated");
  expect(await filtered(`SELECT 1;\n${END}\n\\unrestrict abc\n\n`)).toContain("SELECT 1;");
});

test("a byte order mark and a CR before each LF are taken off, however the stream is cut", async () => {
  const dump = `--\n${KEPT.join("\n")}\nSELECT 'a\r\nb';`;
  for (const size of [1, 2, 7, Infinity]) {
    expect(await filtered(`\ufeff${`${dump}\n${END}`.replaceAll("\n", "\r\n")}`, size)).toBe(dump);
    expect(await filtered(`${dump}\n${END}`, size)).toBe(dump);
  }
});

test.each([
  ["CREATE DATABASE old;", "SELECT pg_temp.croft_reset();"],
  ['-- a; b\nCREATE SCHEMA "x y";', '\nCREATE SCHEMA IF NOT EXISTS "x y";'],
  ["CREATE EXTENSION citext SCHEMA app;", "DROP EXTENSION IF EXISTS citext; CREATE EXTENSION citext SCHEMA app;"],
  [`ALTER DATABASE "a SET b" SET x TO 'c\nd';`, "SELECT pg_temp.croft_set(0, 'SET x TO ''c\nd''', true);"],
  ["ALTER TABLE t FORCE ROW LEVEL SECURITY;\nSELECT 1;", "\nSELECT 1;ALTER TABLE t FORCE ROW LEVEL SECURITY;"],
])("%j is run as %j", async (text, sql) => expect(await filtered(`${text}\n${END}`)).toBe(sql));

test.each([
  ["SET a = 1;\nCOPY t (a) FROM stdin;\n\\.", "rows"],
  ["SET SESSION AUTHORIZATION DEFAULT;\nALTER TABLE t DISABLE TRIGGER ALL;", "rows"],
  ["CREATE EXTENSION pgcrypto;\nINSERT INTO t VALUES (1);", "objects"],
  ["CREATE TABLE t ();", "objects"],
])("%j holds %s", async (dump, holds) => expect((await read(dump)).holds).toBe(holds));

test("one refusal names each extension that is amiss, and gives the whole line", async () => {
  const wanted = [
    "pgcrypto SCHEMA ext",
    'vector WITH SCHEMA "ext"',
    "pg_cron SCHEMA pg_catalog",
    "postgis",
    "pgsodium",
  ];
  const dump = `${wanted.map((text) => `CREATE EXTENSION ${text};`).join("\n")}\nCREATE TABLE t ();\n${END}`;
  const refusal = expect(filtered(dump, 5)).rejects;
  await refusal.toThrow(/"vector" is in the schema public.*"pg_cron" is missing.*"postgis" is not installed/);
  await refusal.toThrow(
    "extensions: [dblink, { name: vector, schema: ext }, { name: pgcrypto, schema: ext }, pg_cron, postgis, pgsodium]",
  );
  await refusal.toThrow(/Add postgresql-17-postgis-3 .*package of pgsodium/s);
});

test("a setting that is not carried over is named with its statement, but not with a secret", async () => {
  const { settings } = await read(`ALTER DATABASE a SET search_path TO 'Zoë';
    ALTER DATABASE a SET "app.jwt_secret" TO 'hunter2';
    ALTER DATABASE a SET default_tablespace TO 'fast';
    ALTER ROLE "B" IN DATABASE a SET work_mem TO '1MB';`);
  expect(settings.outcome("shop", [1])).toEqual({
    settings: ["search_path TO 'Zoë'"],
    warnings: [
      `ALTER DATABASE "shop" SET "app.jwt_secret" TO <the value in line 2 of the dump>;`,
      `ALTER DATABASE "shop" SET default_tablespace TO 'fast';`,
      `ALTER ROLE "B" IN DATABASE "shop" SET work_mem TO '1MB';`,
    ].map((statement): unknown => expect.stringContaining(statement)),
  });
});

test.each([
  ["", "de-DE", undefined],
  ["LOCALE = 'POSIX'", undefined, undefined],
  ["LC_COLLATE = 'C.utf8' LC_CTYPE = 'en_US.UTF-8'", undefined, undefined],
  ["LOCALE_PROVIDER = builtin LOCALE = 'en_US.UTF-8' BUILTIN_LOCALE = 'C.UTF-8'", undefined, undefined],
  ["LOCALE_PROVIDER = libc LOCALE = 'en_US.UTF-8'", "en-US", undefined],
  ["LOCALE_PROVIDER = libc LOCALE = 'en_US.utf8'", undefined, '"locale: en-US"'],
  ["LOCALE_PROVIDER = icu LOCALE = 'C' ICU_LOCALE = 'de-u-co-phonebk'", "de", '"locale: de-u-co-phonebk"'],
  ["LOCALE = 'German_Germany.1252'", undefined, "its language's tag"],
  ["LOCALE = 'C'", "en-US", "with no locale"],
  ["LOCALE_PROVIDER = icu ICU_LOCALE = 'en' ICU_RULES = '&a < z'", "en", "custom ICU rules"],
])("a database with %j, imported into one that sorts as %s, warns of %s", (options, present, words) => {
  const warning = compareOrders(`CREATE DATABASE a WITH ENCODING = 'UTF8' ${options};`, "shop", present);
  expect(warning).toEqual(words && expect.stringContaining(words));
});

test.each([
  ["psql:<stdin>:7: ERROR:  out of shared memory", /^Line 7: .*\n +fix: raise max_locks_per_transaction/],
  ['psql:<stdin>:1: ERROR:  permission denied to create event trigger "e"', /fix: .*psql -U postgres/],
  ["ERROR:  too full\nHINT:  fix: empty it\nCONTEXT:  PL/pgSQL", /^ERROR: +too full\n +fix: empty it$/],
])("%j gets a fix", (text, words) => expect(explain(text)).toMatch(words));

test("a dump's format is told from its bytes, and a broken one is an error", async () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-dump-"));
  const open = async (content: string | Buffer) => {
    fs.writeFileSync(path.join(folder, "dump"), content);
    const progress = new Progress("Read");
    const { format, bytes } = await openDump(path.join(folder, "dump"), progress).finally(() => progress.end());
    return [format, (await buffer(bytes)).toString()];
  };
  try {
    expect(await open(END)).toEqual(["plain", END]);
    expect(await open(gzipSync("PGDMP..."))).toEqual(["custom", "PGDMP..."]);
    await expect(open(gzipSync(END).subarray(0, -4))).rejects.toThrow("cannot be read");
    await expect(open("BZh91AY")).rejects.toThrow("bzip2 -dc");
    await expect(open("")).rejects.toThrow("empty");
    await expect(open("PK\x03\x04")).rejects.toThrow("unzip -p");
    await expect(open(Buffer.from(`\ufeff${END}`, "utf16le"))).rejects.toThrow("UTF-16");
    await expect(open(Buffer.from(END, "utf16le"))).rejects.toThrow("neither SQL");
    await expect(open(`${"folder/".padEnd(257, "\0")}ustar`)).rejects.toThrow("unpack it, and name");
    expect(() => sizeOf(folder)).toThrow("no toc.dat");
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
});
