// The SQL that makes, checks and removes a database.
import { CroftError } from "../../core/errors";
import type { Dial } from "../../hosts/ssh/tunnel";
import type { Database } from "./props";
import { endSessions, ensureRole, findRole, lockOut, logsIn, rolesOf, shareFutureObjects } from "./roles";
import { identifier, inCluster, inDatabase, type Query } from "./session";

/** Undefined where there is no such database. */
export async function ownerOf(query: Query, database: string): Promise<string | undefined> {
  const sql = "SELECT pg_get_userbyid(datdba) AS owner FROM pg_database WHERE datname = $1";
  return (await query<{ owner: string }>(sql, [database]))[0]?.owner;
}

/** Those of the extensions that a catalog does not list. */
async function absent(query: Query, extensions: string[], catalog: string): Promise<string[]> {
  const rows = await query<{ name: string }>(catalog);
  return extensions.filter((extension) => !rows.some(({ name }) => name === extension));
}

/** Keeps users out of the two databases that are not theirs, and that every server has. */
export function closeCluster(dial: Dial): Promise<unknown> {
  return inCluster(dial, (query) => query("REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC"));
}

/** Renames the database and its roles in one transaction, if it has the old name. PostgreSQL allows no session in it meanwhile. */
async function rename(query: Query, old: string, database: string): Promise<void> {
  if ((await ownerOf(query, old)) !== old || !(await findRole(query, old, "owner"))) return;
  if ((await ownerOf(query, database)) !== undefined) {
    throw new CroftError(
      `PostgreSQL has both "${old}" and "${database}", so the first cannot be renamed.\n` +
        `    fix: choose another name; or, to use "${database}" as it is, remove renamedFrom`,
    );
  }
  const allow = (name: string, allowed: boolean): string =>
    `ALTER DATABASE ${identifier(name)} ALLOW_CONNECTIONS ${allowed}`;
  const roles = (["admin", "read", "write"] as const).map(
    (right) => `ALTER ROLE ${identifier(rolesOf(old)[right])} RENAME TO ${identifier(rolesOf(database)[right])}`,
  );
  await query(allow(old, false));
  try {
    await query("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1", [old]);
    const renaming = `ALTER DATABASE ${identifier(old)} RENAME TO ${identifier(database)}`;
    await query([renaming, ...roles, allow(database, true)].join(";"));
  } catch (error) {
    await query(allow(old, true));
    throw error;
  }
}

export function applyDatabase(dial: Dial, wanted: Database): Promise<void> {
  const { database, renamedFrom, password, extensions, revokeAtOnce } = wanted;
  const groups = [rolesOf(database).read, rolesOf(database).write];
  const [name, read, write] = [database, ...groups].map(identifier);
  return inCluster(dial, async (query) => {
    const [lacking] = await absent(query, extensions, "SELECT name FROM pg_available_extensions");
    if (lacking) {
      throw new CroftError(
        `The database "${database}" wants the extension "${lacking}", which is not installed on its server.\n` +
          "    fix: check its name, or add the Debian package that has it to the service's packages",
      );
    }
    if (renamedFrom !== undefined) await rename(query, renamedFrom, database);
    const owner = await ownerOf(query, database);
    if (owner !== undefined && owner !== database) {
      throw new CroftError(
        `PostgreSQL has a database "${database}" already, which belongs to "${owner}".\n` +
          `    fix: choose another name, or give the database to a role named "${database}"`,
      );
    }
    if ((await ensureRole(query, database, "owner", password)) && revokeAtOnce) await endSessions(query, database);
    for (const group of groups) await ensureRole(query, group, "group");
    if (owner === undefined) await query(`CREATE DATABASE ${name} OWNER ${name} TEMPLATE template0`);
    await query(`REVOKE ALL ON DATABASE ${name} FROM PUBLIC;
      GRANT CONNECT ON DATABASE ${name} TO ${read}, ${write};
      GRANT TEMPORARY ON DATABASE ${name} TO ${write}`);

    await inDatabase(dial, database, async (inside) => {
      // Before version 15, anyone may create tables in this schema.
      if ((await inside("SELECT FROM pg_namespace WHERE nspname = 'public'")).length > 0) {
        await inside(`ALTER SCHEMA public OWNER TO ${name}; REVOKE CREATE ON SCHEMA public FROM PUBLIC`);
      }
      await shareFutureObjects(inside, database, database);
      for (const extension of extensions) {
        await inside(`SET LOCAL search_path = public; CREATE EXTENSION IF NOT EXISTS ${identifier(extension)} CASCADE`);
      }
    });
  });
}

export function hasDatabase(dial: Dial, { database, password, extensions }: Database): Promise<boolean> {
  return inCluster(dial, async (query) => {
    if ((await ownerOf(query, database)) !== database) return false;
    const created = "SELECT extname AS name FROM pg_extension";
    const missing = await inDatabase(dial, database, (inside) => absent(inside, extensions, created));
    return missing.length === 0 && logsIn(await findRole(query, database, "owner"), password);
  });
}

/** Returns whether its data stays. */
export function removeDatabase(dial: Dial, { database, onDelete }: Database): Promise<boolean> {
  return inCluster(dial, async (query) => {
    const owner = await ownerOf(query, database);
    if (await findRole(query, database, "owner")) await lockOut(query, database);
    if (owner !== undefined && (onDelete !== "drop" || owner !== database)) return true;
    await query(`DROP DATABASE IF EXISTS ${identifier(database)} WITH (FORCE)`);
    for (const role of Object.values(rolesOf(database))) {
      if (await findRole(query, role, role === database ? "owner" : "group"))
        await query(`DROP ROLE ${identifier(role)}`);
    }
    return false;
  });
}
