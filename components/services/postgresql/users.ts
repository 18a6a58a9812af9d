// The SQL that makes, checks and removes a user.
import type { Dial } from "../../hosts/ssh/tunnel";
import { enableLogin, hasLogin, loginsOf, revokeOldLogins } from "./link-logins";
import type { User } from "./props";
import { endSessions, ensureRole, findRole, lockOut, logsIn, type Role, rolesOf, shareFutureObjects } from "./roles";
import { identifier, inCluster, inDatabase, literal, type Query } from "./session";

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

/** An admin acts as the owner, so that every admin can alter what any of them has made. */
export function applyUser(dial: Dial, wanted: User): Promise<void> {
  const { database, user, login = user, kind, password, admin, revokeAtOnce } = wanted;
  const name = identifier(user);
  return inCluster(dial, async (query) => {
    await ensureRole(query, user, kind);
    const { grant, revoke } = difference(wanted, await findRole(query, user, kind));
    await query(
      [
        ...grant.map((role) => `GRANT ${identifier(role)} TO ${name}`),
        ...revoke.map((role) => `REVOKE ${identifier(role)} FROM ${name} CASCADE`),
        `ALTER ROLE ${name} ${admin ? `SET role = ${literal(database)}` : "RESET role"}`,
      ].join(";"),
    );
    if (kind === "link") await enableLogin(query, wanted);
    else if ((await ensureRole(query, login, kind, password)) && revokeAtOnce) await endSessions(query, login);
    if (kind === "link" && revokeAtOnce) await revokeOldLogins(query, wanted);

    const logins = await loginsOf(query, user);
    for (const other of revoke.length > 0 ? logins : []) await endSessions(query, other);
    for (const other of revoke.includes(database) ? logins : []) await disown(dial, { database, user: other });
    if (!admin) return;
    await inDatabase(dial, database, (inside) => shareFutureObjects(inside, database, login));
    await adoptStrays(dial, wanted, logins);
  });
}

/** With `SET ROLE NONE`, a login can make objects of its own, which its successor could not alter. */
async function adoptStrays(dial: Dial, { database, user, login = user }: User, logins: string[]): Promise<void> {
  const others = logins.filter((other) => other !== login).map(identifier);
  if (others.length === 0) return;
  await inDatabase(dial, database, (inside) => inside(`REASSIGN OWNED BY ${others.join()} TO ${identifier(database)}`));
}

/** For when all who use the link have its present login. */
export function settleUser(dial: Dial, wanted: User): Promise<void> {
  return inCluster(dial, async (query) => {
    await revokeOldLogins(query, wanted);
    if (wanted.admin) await adoptStrays(dial, wanted, await loginsOf(query, wanted.user));
  });
}

export function hasUser(dial: Dial, wanted: User): Promise<boolean> {
  return inCluster(dial, async (query) => {
    const role = await findRole(query, wanted.user, wanted.kind);
    const { grant, revoke } = difference(wanted, role);
    const actsAsOwner = role?.settings.includes(`role=${wanted.database}`);
    const works = wanted.kind === "link" ? await hasLogin(query, wanted) : logsIn(role, wanted.password);
    return works && grant.length + revoke.length === 0 && actsAsOwner === wanted.admin;
  });
}

async function dropLogin(dial: Dial, query: Query, user: string): Promise<void> {
  await lockOut(query, user);
  // Its database may have another name by now.
  const used = await query<{ database: string }>(
    `SELECT DISTINCT datname AS database FROM pg_database d, pg_shdepend s
       WHERE (s.dbid = d.oid OR (s.classid = 'pg_database'::regclass AND s.objid = d.oid))
         AND pg_get_userbyid(refobjid) = $1 AND pg_get_userbyid(datdba) = datname`,
    [user],
  );
  for (const { database } of used) await disown(dial, { database, user });
  await query(`DROP ROLE ${identifier(user)}`);
}

export function removeUser(dial: Dial, gone: User): Promise<void> {
  return inCluster(dial, async (query) => {
    if (!(await findRole(query, gone.user, gone.kind))) return;
    // The others are found by their membership in the first.
    for (const login of (await loginsOf(query, gone.user)).reverse()) await dropLogin(dial, query, login);
  });
}
