// A role has one password, so a link's user has several logins, which take turns. The first is the user itself, and has the
// rights and settings. The others are its members, and act as it does.
import { shorten } from "../../core/names";
import { canonicalJson } from "../../core/values";
import type { User } from "./props";
import { endSessions, ensureRole, findRole, lockOut, logsIn, markOf, type Role } from "./roles";
import { identifier, literal, type Query } from "./session";

/** No name in a config has a tilde, and a URL needs no escape for it. */
const nameOf = (user: string, turn: number): string => (turn === 1 ? user : `${shorten(user, 58)}~${turn}`);

/** The user first. */
export async function loginsOf(query: Query, user: string): Promise<string[]> {
  const members = await query<{ name: string }>(
    `SELECT DISTINCT pg_get_userbyid(member)::text AS name FROM pg_auth_members
     WHERE pg_get_userbyid(roleid) = $1 AND shobj_description(member, 'pg_authid') = $2`,
    [user, markOf("link")],
  );
  return [user, ...members.map(({ name }) => name).filter((name) => name.startsWith(`${shorten(user, 58)}~`))];
}

/** Each that can log in, or could until its overlap ended. */
async function enabledLogins(query: Query, user: string): Promise<Map<string, Role>> {
  const enabled = new Map<string, Role>();
  for (const name of await loginsOf(query, user)) {
    const role = await findRole(query, name, "link");
    if (role?.canLogIn) enabled.set(name, role);
  }
  return enabled;
}

/**
 * The login that has the password, or else the first that nobody can be using. That is one of two, unless releases have
 * failed since the last rotation. A restore may have disabled `last` while it is in use.
 */
export async function chooseLogin(
  query: Query,
  wanted: Pick<User, "user" | "password">,
  last?: string,
): Promise<string> {
  const enabled = await enabledLogins(query, wanted.user);
  for (const [name, role] of enabled) if (logsIn(role, wanted.password)) return name;
  const isTaken = (name: string): boolean => name === last || (enabled.has(name) && !enabled.get(name)?.expired);
  let turn = 1;
  while (isTaken(nameOf(wanted.user, turn))) turn++;
  return nameOf(wanted.user, turn);
}

/** What belongs to a login, and is not inherited. */
interface Profile {
  connections: number;
  replication: boolean;
  settings: { database: string | null; setting: string }[];
}

async function profileOf(query: Query, name: string): Promise<Profile> {
  const [profile] = await query<Profile>(
    `SELECT rolconnlimit AS connections, rolreplication AS replication,
       ARRAY(SELECT json_build_object('database', datname, 'setting', setting)
         FROM pg_db_role_setting s LEFT JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) setting
         WHERE setrole = r.oid ORDER BY datname, setting) AS settings
     FROM pg_authid r WHERE rolname = $1`,
    [name],
  );
  return profile as Profile;
}

const isRoleSetting = ({ setting }: Profile["settings"][number]): boolean => setting.startsWith("role=");
const comparable = (profile: Profile): string =>
  canonicalJson({ ...profile, settings: profile.settings.filter((setting) => !isRoleSetting(setting)) });
const actingRole = ({ admin, database, user }: User): string => (admin ? database : user);

async function isLikeUser(query: Query, wanted: User, login: string): Promise<boolean> {
  const role = await findRole(query, login, "link");
  if (!role?.memberOf.includes(wanted.user) || !role.settings.includes(`role=${actingRole(wanted)}`)) return false;
  return comparable(await profileOf(query, login)) === comparable(await profileOf(query, wanted.user));
}

/** In one transaction, as the login may be in use. */
async function makeLikeUser(query: Query, wanted: User, login: string): Promise<void> {
  const [model, present] = [await profileOf(query, wanted.user), await profileOf(query, login)];
  const alter = (database: string | null): string =>
    `ALTER ROLE ${identifier(login)}${database === null ? "" : ` IN DATABASE ${identifier(database)}`}`;
  // Only this form takes a list, such as search_path, as it is stored.
  const copies = model.settings
    .filter((setting) => !isRoleSetting(setting))
    .flatMap(({ database, setting }) => {
      const [name = "", value = ""] = setting.split(/=(.*)/s);
      const set = `SELECT pg_catalog.set_config(${literal(name)}, ${literal(value)}, true)`;
      return [set, `${alter(database)} SET ${name.split(".").map(identifier).join(".")} FROM CURRENT`];
    });
  await query(
    [
      `GRANT ${identifier(wanted.user)} TO ${identifier(login)}`,
      `${alter(null)} CONNECTION LIMIT ${model.connections} ${model.replication ? "" : "NO"}REPLICATION`,
      ...present.settings.map(({ database }) => `${alter(database)} RESET ALL`),
      `${alter(null)} SET role = ${literal(actingRole(wanted))}`,
      ...copies,
    ].join(";"),
  );
}

/** It leaves the other logins enabled, and gives all the user's present settings. */
export async function enableLogin(query: Query, wanted: User): Promise<void> {
  const { user, login = user, password } = wanted;
  await ensureRole(query, login, "link");
  for (const other of new Set([login, ...(await loginsOf(query, user))])) {
    if (other !== user && !(await isLikeUser(query, wanted, other))) await makeLikeUser(query, wanted, other);
  }
  const { expired = null } = (await findRole(query, login, "link")) ?? {};
  if (expired) await endSessions(query, login);
  await ensureRole(query, login, "link", password);
  if (expired !== null) await query(`ALTER ROLE ${identifier(login)} VALID UNTIL 'infinity'`);
}

export async function hasLogin(query: Query, wanted: User): Promise<boolean> {
  const { user, login = user, password } = wanted;
  const role = await findRole(query, login, "link");
  return logsIn(role, password) && role?.expired === null && (login === user || isLikeUser(query, wanted, login));
}

/** The old logins that have yet to be locked, or to be given the end of their overlap. */
async function dueLogins(query: Query, { user, login = user, overlapSeconds }: User): Promise<[string, Role][]> {
  const enabled = [...(await enabledLogins(query, user))];
  return enabled.filter(([name, { expired }]) => name !== login && (!overlapSeconds || expired !== false));
}

export const hasOldLogins = async (query: Query, wanted: User): Promise<boolean> =>
  (await dueLogins(query, wanted)).length > 0;

export async function revokeOldLogins(query: Query, wanted: User): Promise<void> {
  const { overlapSeconds } = wanted;
  for (const [name, { expired }] of await dueLogins(query, wanted)) {
    if (!overlapSeconds || expired) {
      await lockOut(query, name);
      continue;
    }
    const [{ end = "" } = {}] = await query<{ end: string }>("SELECT (now() + $1 * interval '1s')::text AS end", [
      overlapSeconds,
    ]);
    await query(`ALTER ROLE ${identifier(name)} VALID UNTIL ${literal(end)}`);
  }
}
