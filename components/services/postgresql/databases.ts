// The SQL that makes, checks and removes a database.
import { CroftError } from "../../core/errors";
import { formatRefusal } from "../../core/pulumi/holdings";
import type { Dial } from "../../hosts/ssh/tunnel";
import { checkLocale } from "../holdings";
import { applyExtensions, hasExtensions, requireInstalled } from "./extensions";
import type { Database } from "./props";
import { endSessions, ensureRole, findRole, lockOut, logsIn, rolesOf, shareFutureObjects } from "./roles";
import { identifier, inCluster, inDatabase, literal, type Query } from "./session";

/** Undefined where there is no such database. */
export async function ownerOf(query: Query, database: string): Promise<string | undefined> {
  const sql = "SELECT pg_get_userbyid(datdba) AS owner FROM pg_database WHERE datname = $1";
  return (await query<{ owner: string }>(sql, [database]))[0]?.owner;
}

/** Throws if the database sorts by another locale. The column's name has changed with version 17. */
async function requireLocale(query: Query, database: string, wanted: string): Promise<void> {
  const [found] = await query<{ locale: string | null }>(
    `SELECT coalesce(d ->> 'datlocale', d ->> 'daticulocale') AS locale
     FROM pg_database, to_jsonb(pg_database) d WHERE datname = $1`,
    [database],
  );
  for (const refusal of checkLocale(database, found?.locale ?? undefined, wanted)) {
    throw new CroftError(formatRefusal(refusal));
  }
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
  const { database, renamedFrom, password, locale, revokeAtOnce } = wanted;
  const groups = [rolesOf(database).read, rolesOf(database).write];
  const [name, read, write] = [database, ...groups].map(identifier);
  return inCluster(dial, async (query) => {
    await requireInstalled(query, wanted);
    if (renamedFrom !== undefined) await rename(query, renamedFrom, database);
    const owner = await ownerOf(query, database);
    if (owner !== undefined && owner !== database) {
      throw new CroftError(
        `PostgreSQL has a database "${database}" already, which belongs to "${owner}".\n` +
          `    fix: choose another name, or give the database to a role named "${database}"`,
      );
    }
    if (owner !== undefined && locale !== undefined) await requireLocale(query, database, locale);
    if ((await ensureRole(query, database, "owner", password)) && revokeAtOnce) await endSessions(query, database);
    for (const group of groups) await ensureRole(query, group, "group");
    const order = locale === undefined ? "" : ` LOCALE_PROVIDER icu ICU_LOCALE ${literal(locale)}`;
    if (owner === undefined) await query(`CREATE DATABASE ${name} OWNER ${name} TEMPLATE template0${order}`);
    await query(`REVOKE ALL ON DATABASE ${name} FROM PUBLIC;
      GRANT CONNECT ON DATABASE ${name} TO ${read}, ${write};
      GRANT TEMPORARY ON DATABASE ${name} TO ${write}`);

    await inDatabase(dial, database, async (inside) => {
      // Before version 15, anyone may create tables in this schema.
      if ((await inside("SELECT FROM pg_namespace WHERE nspname = 'public'")).length > 0) {
        await inside(`ALTER SCHEMA public OWNER TO ${name}; REVOKE CREATE ON SCHEMA public FROM PUBLIC`);
      }
      await shareFutureObjects(inside, database, database);
    });
    await applyExtensions(dial, wanted);
  });
}

export function hasDatabase(dial: Dial, wanted: Database): Promise<boolean> {
  const { database, password } = wanted;
  return inCluster(dial, async (query) => {
    if ((await ownerOf(query, database)) !== database) return false;
    return (await hasExtensions(dial, wanted)) && logsIn(await findRole(query, database, "owner"), password);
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
