// The SQL that creates a database's extensions, and lets its users work with them.
import { CroftError, messageOf } from "../../core/errors";
import type { Dial } from "../../hosts/ssh/tunnel";
import type { Database } from "./props";
import { rolesOf } from "./roles";
import { identifier, inDatabase, type Query } from "./session";

interface Created {
  name: string;
  schema: string;
  relocatable: boolean;
}

const CREATED = `SELECT extname AS name, nspname AS schema, extrelocatable AS relocatable
  FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace`;

/** The extensions in $1, and those that they need. */
const WANTED = `WITH RECURSIVE ids(id) AS (
    SELECT oid FROM pg_extension WHERE extname = ANY($1)
    UNION SELECT refobjid FROM pg_depend JOIN ids ON objid = id
      WHERE classid = 'pg_extension'::regclass AND refclassid = classid),
  wanted AS (SELECT e.* FROM pg_extension e JOIN ids ON e.oid = id)`;

/** The tables and sequences in which an extension keeps a user's data, which is what pg_dump writes of it. */
const OWN_DATA = `SELECT c.oid::regclass::text AS name, relkind = 'S' AS "isSequence", condition
  FROM wanted, unnest(extconfig, extcondition) AS own(id, condition) JOIN pg_class c ON c.oid = own.id`;

interface OwnData {
  name: string;
  isSequence: boolean;
  /** Empty, or a `WHERE` that finds the user's rows. */
  condition: string;
}

export async function requireInstalled(query: Query, { database, extensions }: Database): Promise<void> {
  const available = await query<{ name: string }>("SELECT name FROM pg_available_extensions");
  const lacking = extensions.find((extension) => !available.some(({ name }) => name === extension));
  if (lacking === undefined) return;
  throw new CroftError(
    `The database "${database}" needs the extension "${lacking}", which is not installed on its server.\n` +
      "    fix: check its name, or add the Debian package that has it to the service's packages",
  );
}

/** Drops an extension that can change its schema in no other way. It fails where that would lose anything. */
async function dropUnused(query: Query, { name, schema }: Created, wanted: string): Promise<void> {
  try {
    const own = await query<OwnData>(`WITH wanted AS (SELECT * FROM pg_extension WHERE extname = $1) ${OWN_DATA}`, [
      name,
    ]);
    for (const table of own.filter(({ isSequence }) => !isSequence)) {
      const rows = await query(`SELECT FROM (SELECT FROM ${table.name} ${table.condition}) own LIMIT 1`);
      if (rows.length > 0) throw new CroftError(`${table.name} contains your data.`);
    }
    await query(`DROP EXTENSION ${identifier(name)} RESTRICT`);
  } catch (error) {
    throw new CroftError(
      `The extension "${name}" cannot move from the schema ${schema} to ${wanted} while it is in use. ${messageOf(error)}\n` +
        `    fix: give it "schema: ${schema}"; or add a new database that has it in ${wanted}`,
    );
  }
}

/** The owner gets the schemas that the extensions have brought, as it has `public`, and the use of their tables. */
async function share(query: Query, { database, extensions }: Database): Promise<void> {
  const [owner, read, write] = [database, rolesOf(database).read, rolesOf(database).write].map(identifier);
  const brought = await query<{ name: string }>(
    `${WANTED} SELECT DISTINCT nspname AS name FROM wanted
       JOIN pg_available_extension_versions v ON (v.name, v.version) = (extname, extversion)
       JOIN pg_namespace ON nspname = v.schema AND nspname !~ '^pg_'`,
    [extensions],
  );
  for (const schema of brought.map(({ name }) => identifier(name))) {
    await query(`ALTER SCHEMA ${schema} OWNER TO ${owner}; GRANT USAGE ON SCHEMA ${schema} TO ${read}, ${write}`);
  }
  for (const { name, isSequence } of await query<OwnData>(`${WANTED} ${OWN_DATA}`, [extensions])) {
    const writing = isSequence ? "USAGE, UPDATE" : "INSERT, UPDATE, DELETE";
    await query(`GRANT SELECT ON ${name} TO ${owner}, ${read}; GRANT ${writing} ON ${name} TO ${owner}, ${write}`);
  }
}

const schemaOf = ({ schemas = {} }: Database, extension: string): string | undefined =>
  Object.hasOwn(schemas, extension) ? schemas[extension] : undefined;

export async function applyExtensions(dial: Dial, wanted: Database): Promise<void> {
  const { database, extensions, schemas = {} } = wanted;
  if (extensions.length === 0) return;
  await inDatabase(dial, database, async (query) => {
    const created = await query<Created>(CREATED);
    // From the last, which may need those before it.
    await query("BEGIN");
    for (const name of [...extensions].reverse()) {
      const [schema, present] = [schemaOf(wanted, name), created.find((it) => it.name === name)];
      if (schema === undefined) continue;
      await query(`CREATE SCHEMA IF NOT EXISTS ${identifier(schema)} AUTHORIZATION ${identifier(database)}`);
      if (!present || present.schema === schema) continue;
      if (present.relocatable) await query(`ALTER EXTENSION ${identifier(name)} SET SCHEMA ${identifier(schema)}`);
      else await dropUnused(query, present, schema);
    }
    await query("COMMIT");

    // Some scripts, such as that of postgis_tiger_geocoder, go back to the path that the session began with.
    const path = [...new Set(["public", ...Object.values(schemas)])];
    const create = async (session: Query): Promise<void> => {
      // Those with a schema come first, so that none is created elsewhere for another that needs it.
      for (const name of new Set([...Object.keys(schemas), ...extensions])) {
        const schema = schemaOf(wanted, name);
        const place = schema === undefined ? "" : ` SCHEMA ${identifier(schema)}`;
        await session(`CREATE EXTENSION IF NOT EXISTS ${identifier(name)}${place} CASCADE`);
      }
    };
    await inDatabase(dial, database, create, path);
    await share(query, wanted);
  });
}

export async function hasExtensions(dial: Dial, wanted: Database): Promise<boolean> {
  const created = await inDatabase(dial, wanted.database, (query) => query<Created>(CREATED));
  return wanted.extensions.every((extension) =>
    created.some(({ name, schema }) => name === extension && schema === (schemaOf(wanted, name) ?? schema)),
  );
}
