// Asks a database what it is and what it holds.
import { Readable } from "node:stream";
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
}

export interface Holdings extends Destination {
  objects: number;
  /** Whether an extension's table has rows of the user's. */
  hasOwnRows: boolean;
}

/** `query` gives one JSON value, named `report`. */
async function ask<T>(session: Session, verb: string, before: string, query: string): Promise<T> {
  const stdin = Readable.from([
    `${before}SET search_path = pg_catalog;${query} \\gset\n\\echo 'fact\\treport\\t':report\n`,
  ]);
  const { status, text, facts } = await session.run([verb], { stdin });
  if (status !== 0) throw new Failure(status, explain(text));
  return JSON.parse(facts("report")[0][0]) as T;
}

/** The locale's column has changed its name with version 17, and 14 has none. */
const TRAITS = `
SELECT jsonb_build_object('settings', ${settingNames("d.oid")},
  'locale', coalesce(j ->> 'datlocale', j ->> 'daticulocale', j ->> 'datcollate')) AS report
FROM pg_database d, to_jsonb(d) j WHERE datname = :'database'`;

export async function traitsOf(session: Session): Promise<Traits> {
  const { locale, settings } = await ask<{ locale: string; settings: string[] }>(session, "ask", "", TRAITS);
  return { order: orderNamed(locale), settings };
}

/** Each extension is an array, as a server can have hundreds and the output's length is limited. */
const holdings = (declared: readonly string[]): string => `
SELECT jsonb_build_object(
  'objects', (SELECT count(*) FROM (${drops(declared)}) drops),
  'hasOwnRows', EXISTS (SELECT FROM (${OWN_ROWS}) own
    WHERE query_to_xml(format('SELECT 1 FROM (SELECT FROM %s\n) own LIMIT 1', rows), false, true, '')::text <> ''),
  'majorVersion', current_setting('server_version_num')::int / 10000,
  'foreignSchemas', ARRAY(SELECT nspname FROM pg_namespace WHERE NOT pg_has_role(nspowner, 'USAGE') AND nspname !~ '^pg_(toast_)?temp_'),
  'installed', ARRAY(
    SELECT jsonb_build_array(a.name, n.nspname, v.schema, v.trusted OR NOT v.superuser,
      coalesce(e.oid IN (${fixedExtensions(declared)}), false))
    FROM pg_available_extensions a
      JOIN pg_available_extension_versions v ON (v.name, v.version) = (a.name, a.default_version)
      LEFT JOIN pg_extension e ON e.extname = a.name LEFT JOIN pg_namespace n ON n.oid = e.extnamespace)) AS report`;

type Installed = [name: string, schema: string | null, home: string | null, trusted: boolean, fixed: boolean];
type Answer = Omit<Holdings, "installed" | "extensions" | "schemas"> & { installed: Installed[] };

export async function holdingsOf(session: Session, { password, extensions, schemas }: Target): Promise<Holdings> {
  const answer = await ask<Answer>(session, "sql", `${password}\n`, holdings(extensions));
  const installed = answer.installed.map(([name, schema, home, trusted, fixed]) => ({
    name,
    schema,
    home,
    trusted,
    fixed,
  }));
  return { ...answer, installed, extensions, schemas };
}
