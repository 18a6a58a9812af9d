import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { filterDump } from "../../../cli/db/filter";
import { Progress } from "../../../cli/db/progress";
import { openDump, sizeOf } from "../../../cli/db/source";

const END = "--\n-- PostgreSQL database dump complete\n--\n";

async function filtered(dump: string, size = Infinity): Promise<string> {
  const bytes = Buffer.from(dump);
  const chunks: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
  return (await buffer(filterDump(Readable.from(chunks)))).toString();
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
];

test("statements and rows pass byte for byte, however the stream is cut into chunks", () => {
  const dumps = fc.shuffledSubarray(KEPT, { minLength: 1 }).map((some) => some.join("\n"));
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
  "DROP DATABASE old;\nCREATE DATABASE old;\n\\connect old",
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
  ["SELECT 1; END;\n", /end the import's transaction/],
  ["--\n-- PostgreSQL database cluster dump\n--\nSET a = 1;\n", /pg_dumpall/],
])("%j is refused", (text, words) => expect(filtered(text + END)).rejects.toThrow(words));

test("a dump that is cut anywhere before its last comment is refused", async () => {
  const whole = `${KEPT.join("\n")}\n${END}`;
  for (let length = 0; length < whole.length - 4; length++) {
    await expect(filtered(whole.slice(0, length))).rejects.toThrow(/cut short|psql command/);
  }
  await expect(filtered(`${whole}SELECT 1;\n`)).rejects.toThrow("cut short");
  expect(await filtered(`SELECT 1;\n${END}\n\\unrestrict abc\n\n`)).toContain("SELECT 1;");
});

test("a dump's format is told from its bytes, and a broken one is an error", async () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-dump-"));
  const read = async (content: string | Buffer) => {
    fs.writeFileSync(path.join(folder, "dump"), content);
    const progress = new Progress("Read");
    const { format, bytes } = await openDump(path.join(folder, "dump"), progress).finally(() => progress.end());
    return [format, (await buffer(bytes)).toString()];
  };
  try {
    expect(await read(END)).toEqual(["plain", END]);
    expect(await read(gzipSync("PGDMP..."))).toEqual(["custom", "PGDMP..."]);
    await expect(read(gzipSync(END).subarray(0, -4))).rejects.toThrow("cannot be read");
    await expect(read("BZh91AY")).rejects.toThrow("bzip2 -dc");
    await expect(read("")).rejects.toThrow("empty");
    expect(() => sizeOf(folder)).toThrow("pg_restore --file -");
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
});
