// Asks a database what it is and what it holds.
import { PassThrough, Readable } from "node:stream";
import { text as textOf } from "node:stream/consumers";
import { explain } from "./explain";
import type { Destination } from "./filter";
import { type Order, orderNamed } from "./order";
import { drops, fixedExtensions, OWN_ROWS, settingNames } from "./sql";
import { Failure, type Session, type Target } from "./target";

/** What a dump has only with `--create`. */
export interface Traits {
  order: Order;
  /** Their names. */
  settings: string[];
  /** What the server has in their place. */
  defaults: Record<string, string>;
}

export interface Holdings extends Destination {
  objects: number;
  /** Whether an extension's table has rows of the user's. */
  hasOwnRows: boolean;
}

/** `query` gives one JSON value, named `report`. */
async function ask<T>(session: Session, verb: string, before: string, query: string): Promise<T> {
  const stdin = Readable.from([`${before}SET search_path = pg_catalog;${query} \\gset\n\\echo :report\n`]);
  const stdout = new PassThrough();
  const running = session.run([verb], { stdin, stdout }).finally(() => stdout.end());
  const [{ status, text }, json] = await Promise.all([running, textOf(stdout)]);
  if (status !== 0) throw new Failure(status, explain(text));
  return JSON.parse(json) as T;
}

/** The locale's column has changed its name with version 17, and 14 has none. */
const TRAITS = `
SELECT jsonb_build_object('settings', ${settingNames("d.oid")},
  'defaults', (SELECT coalesce(jsonb_object_agg(name, reset_val), '{}') FROM pg_settings
    WHERE context = 'user' AND name = ANY(${settingNames("d.oid")})),
  'locale', coalesce(j ->> 'datlocale', j ->> 'daticulocale', j ->> 'datcollate')) AS report
FROM pg_database d, to_jsonb(d) j WHERE datname = :'database'`;

export async function traitsOf(session: Session): Promise<Traits> {
  const { locale, ...traits } = await ask<Omit<Traits, "order"> & { locale: string }>(session, "ask", "", TRAITS);
  return { ...traits, order: orderNamed(locale) };
}

const holdings = (declared: readonly string[]): string => `
SELECT jsonb_build_object(
  'objects', (SELECT count(*) FROM (${drops(declared)}) drops),
  'hasOwnRows', EXISTS (SELECT FROM (${OWN_ROWS}) own
    WHERE query_to_xml(format('SELECT 1 FROM (SELECT FROM %s\n) own LIMIT 1', rows), false, true, '')::text <> ''),
  'majorVersion', current_setting('server_version_num')::int / 10000,
  'foreignSchemas', ARRAY(SELECT nspname FROM pg_namespace WHERE NOT pg_has_role(nspowner, 'USAGE') AND nspname !~ '^pg_(toast_)?temp_'),
  'installed', ARRAY(
    SELECT jsonb_build_object('name', a.name, 'schema', n.nspname, 'home', v.schema, 'trusted', v.trusted OR NOT v.superuser,
      'fixed', coalesce(e.oid IN (${fixedExtensions(declared)}), false))
    FROM pg_available_extensions a
      JOIN pg_available_extension_versions v ON (v.name, v.version) = (a.name, a.default_version)
      LEFT JOIN pg_extension e ON e.extname = a.name LEFT JOIN pg_namespace n ON n.oid = e.extnamespace)) AS report`;

export async function holdingsOf(session: Session, { password, extensions, schemas }: Target): Promise<Holdings> {
  const answer = await ask<Omit<Holdings, "extensions" | "schemas">>(
    session,
    "sql",
    `${password}\n`,
    holdings(extensions),
  );
  return { ...answer, extensions, schemas };
}
