// Which login a database's Secret holds, and the rules across a config's entries.
import { type Problem, under } from "../../core/errors";
import { entryKey } from "../../core/names";
import { dangling, duplicates } from "../../core/schema/suggest";
import type { ServicesConfig } from "../contract";
import type { PostgresqlConfig } from "../postgresql/schema";

type Server = Pick<PostgresqlConfig, "name" | "databases" | "allowFrom">;

export interface Login {
  database: string;
  user: string;
}

/** The login that is meant, or else what is wrong. */
export function resolveLogin({ name, databases, allowFrom }: Server, wanted: Partial<Login>): Login | Problem {
  const names = databases.map((database) => database.name);
  if (wanted.database !== undefined && !names.includes(wanted.database)) {
    return dangling(["database"], "database", wanted.database, names);
  }
  const logins = databases
    .filter((database) => database.name === (wanted.database ?? database.name))
    .flatMap((database) => [database, ...database.users].map((user) => ({ database: database.name, user: user.name })));
  const [login, other] = logins.filter(({ database, user }) => user === (wanted.user ?? database));
  if (!login && wanted.user !== undefined) {
    const users = logins.map(({ user }) => user);
    return dangling(["user"], "user", wanted.user, users);
  }
  if (!login)
    return { path: ["service"], message: `"${name}" has no databases`, fix: "give it one", missing: "databases" };
  if (other)
    return { path: [], message: `"${name}" has several databases`, fix: `set database to one of: ${names.join(", ")}` };
  if (allowFrom.length > 0) return login;
  return {
    path: ["service"],
    message: `the firewall of "${name}" does not allow connections from pods`,
    fix: "add the private range of the cluster's nodes to that service's allowFrom",
    missing: "allowFrom",
  };
}

export function checkDatabaseSecrets(config: ServicesConfig): Problem[] {
  const { databaseSecrets = [], secrets = [], services = [], namespace } = config;
  const servers = services.filter(({ type }) => type === "postgresql") as unknown as Server[];
  const keyOf = (entry: { name: string; namespace?: unknown }): string => entryKey(entry, namespace);
  const problems = databaseSecrets.flatMap((entry, index) => {
    const server = servers.find(({ name }) => name === entry.service);
    const names = servers.map(({ name }) => name);
    const login = server
      ? resolveLogin(server, entry)
      : dangling(["service"], "postgresql service", entry.service, names);
    const found = "message" in login ? [login] : [];
    if ((entry.namespace ?? namespace) === undefined) {
      found.push({ path: [], message: "needs a Kubernetes namespace", fix: "set namespace", missing: "namespace" });
    }
    if (secrets.some((secret) => keyOf(secret) === keyOf(entry))) {
      found.push({ path: ["name"], message: "is the name of a generated secret too", fix: "rename one of the two" });
    }
    return under(["databaseSecrets", index], found);
  });
  return [...duplicates(["databaseSecrets"], "Secret", databaseSecrets, keyOf), ...problems];
}
