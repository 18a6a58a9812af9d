// Roles, and the marks that tell Croft's from those that someone made by hand.
import { CroftError } from "../../core/errors";
import { verifierOf, verifies } from "./scram";
import { identifier, literal, type Query } from "./session";

export type RoleKind = "owner" | "group" | "user" | "link";

export interface Role {
  mark: string | null;
  canLogIn: boolean;
  verifier: string | null;
  /** Whether the time until which its password works has passed, if it has one. */
  expired: boolean | null;
  memberOf: string[];
  /** Such as `role=shop`. */
  settings: string[];
}

export const markOf = (kind: RoleKind): string => `Managed by Croft: ${kind}`;

/** The roles that hold a database's rights. A user has those of the ones that it is a member of. */
export function rolesOf(database: string): Record<"admin" | "read" | "write", string> {
  return { admin: database, read: `${database}:read`, write: `${database}:write` };
}

async function anyRole(query: Query, name: string): Promise<Role | undefined> {
  const [role] = await query<Role>(
    `SELECT shobj_description(r.oid, 'pg_authid') AS mark, rolcanlogin AS "canLogIn", rolpassword AS verifier,
       NULLIF(rolvaliduntil, 'infinity') <= now() AS expired,
       ARRAY(SELECT pg_get_userbyid(roleid)::text FROM pg_auth_members WHERE member = r.oid) AS "memberOf",
       ARRAY(SELECT unnest(setconfig) FROM pg_db_role_setting WHERE setrole = r.oid AND setdatabase = 0) AS settings
     FROM pg_authid r WHERE rolname = $1`,
    [name],
  );
  return role;
}

/** The role, if Croft made it for that purpose. */
export async function findRole(query: Query, name: string, kind: RoleKind): Promise<Role | undefined> {
  const role = await anyRole(query, name);
  return role?.mark === markOf(kind) ? role : undefined;
}

export async function loginsMadeByCroft(query: Query): Promise<string[]> {
  const sql =
    "SELECT rolname AS name FROM pg_authid WHERE rolcanlogin AND shobj_description(oid, 'pg_authid') = ANY($1)";
  const marks = (["owner", "user", "link"] as const).map(markOf);
  return (await query<{ name: string }>(sql, [marks])).map(({ name }) => name);
}

export function logsIn(role: Role | undefined, password: string): boolean {
  return role !== undefined && role.canLogIn && verifies(role.verifier, password);
}

/** Creates the role if need be. With a password, it can log in. Returns whether that replaced another. */
export async function ensureRole(query: Query, name: string, kind: RoleKind, password?: string): Promise<boolean> {
  const role = await anyRole(query, name);
  const comment = `COMMENT ON ROLE ${identifier(name)} IS ${literal(markOf(kind))}`;
  if (!role) await query(`CREATE ROLE ${identifier(name)}; ${comment}`);
  else if (role.mark !== markOf(kind)) {
    throw new CroftError(
      `PostgreSQL has a role "${name}" already, which Croft did not create as this ${kind}.\n` +
        `    fix: choose another name, or hand the role over with: ${comment}`,
    );
  }
  if (password === undefined || logsIn(role, password)) return false;
  await query(`ALTER ROLE ${identifier(name)} LOGIN PASSWORD ${literal(verifierOf(password))}`);
  return Boolean(role?.verifier);
}

/** An open session would keep the rights that it has taken on. */
export async function endSessions(query: Query, name: string): Promise<void> {
  await query("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = $1", [name]);
}

export async function lockOut(query: Query, name: string): Promise<void> {
  await query(`ALTER ROLE ${identifier(name)} NOLOGIN PASSWORD NULL`);
  await endSessions(query, name);
}

/** Run in the database: all that `creator` makes there from now on, in any schema, is open to its readers and writers. */
export async function shareFutureObjects(query: Query, database: string, creator: string): Promise<void> {
  const [read, write] = [rolesOf(database).read, rolesOf(database).write].map(identifier);
  const grants = [
    `USAGE ON SCHEMAS TO ${read}, ${write}`,
    `SELECT ON TABLES TO ${read}`,
    `SELECT ON SEQUENCES TO ${read}`,
    `INSERT, UPDATE, DELETE ON TABLES TO ${write}`,
    `USAGE, UPDATE ON SEQUENCES TO ${write}`,
  ];
  await query(
    grants.map((grant) => `ALTER DEFAULT PRIVILEGES FOR ROLE ${identifier(creator)} GRANT ${grant};`).join(""),
  );
}
