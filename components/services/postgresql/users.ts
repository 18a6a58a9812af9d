// The SQL that makes, checks and removes a user.
import type { Dial } from "../../hosts/ssh/tunnel";
import type { User } from "./props";
import { endSessions, ensureRole, findRole, lockOut, logsIn, type Role, rolesOf, shareFutureObjects } from "./roles";
import { identifier, inCluster, inDatabase, literal } from "./session";

const RIGHTS = ["admin", "read", "write"] as const;

function difference(user: User, role: Role | undefined): { grant: string[]; revoke: string[] } {
  const wanted = RIGHTS.filter((right) => user[right]).map((right) => rolesOf(user.database)[right]);
  const held = role?.memberOf ?? [];
  return {
    grant: wanted.filter((name) => !held.includes(name)),
    revoke: held.filter((name) => !wanted.includes(name)),
  };
}

/** What a user has made goes to the database's owner, and the rights that it was given by hand end. */
function disown(dial: Dial, { database, user }: Pick<User, "database" | "user">): Promise<unknown> {
  const [name, owner] = [user, database].map(identifier);
  return inDatabase(dial, database, (inside) => inside(`REASSIGN OWNED BY ${name} TO ${owner}; DROP OWNED BY ${name}`));
}

export function applyUser(dial: Dial, wanted: User): Promise<void> {
  const { database, user, kind, password, admin } = wanted;
  const name = identifier(user);
  return inCluster(dial, async (query) => {
    await ensureRole(query, user, kind, password);
    const { grant, revoke } = difference(wanted, await findRole(query, user, kind));
    await query(
      [
        ...grant.map((role) => `GRANT ${identifier(role)} TO ${name}`),
        ...revoke.map((role) => `REVOKE ${identifier(role)} FROM ${name} CASCADE`),
        // An admin acts as the owner, so that every admin can alter what any of them has made.
        `ALTER ROLE ${name} ${admin ? `SET role = ${literal(database)}` : "RESET role"}`,
      ].join(";"),
    );
    if (revoke.length > 0) await endSessions(query, user);
    if (revoke.includes(database)) await disown(dial, wanted);
    if (admin) await inDatabase(dial, database, (inside) => shareFutureObjects(inside, database, user));
  });
}

export function hasUser(dial: Dial, wanted: User): Promise<boolean> {
  return inCluster(dial, async (query) => {
    const role = await findRole(query, wanted.user, wanted.kind);
    const { grant, revoke } = difference(wanted, role);
    const actsAsOwner = role?.settings.includes(`role=${wanted.database}`);
    return logsIn(role, wanted.password) && grant.length + revoke.length === 0 && actsAsOwner === wanted.admin;
  });
}

export function removeUser(dial: Dial, gone: User): Promise<void> {
  return inCluster(dial, async (query) => {
    if (!(await findRole(query, gone.user, gone.kind))) return;
    await lockOut(query, gone.user);
    // Its database may have another name by now.
    const used = await query<{ database: string }>(
      `SELECT DISTINCT datname AS database FROM pg_database d, pg_shdepend s
       WHERE (s.dbid = d.oid OR (s.classid = 'pg_database'::regclass AND s.objid = d.oid))
         AND pg_get_userbyid(refobjid) = $1 AND pg_get_userbyid(datdba) = datname`,
      [gone.user],
    );
    for (const { database } of used) await disown(dial, { database, user: gone.user });
    await query(`DROP ROLE ${identifier(gone.user)}`);
  });
}
