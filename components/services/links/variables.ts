// The variables that links inject, and what they are called.
import type { Problem } from "../../core/errors";
import { percentEncode } from "../../core/text";
import type { LinkOptions } from "./schema";

/** A word in lower case, such as `database`, `bucket`, `service` or `secret`. A service type may bring its own. */
export type LinkKind = string;

export const DATABASE_VARIABLES = [
  "DATABASE_URL",
  "DATABASE_JDBC_URL",
  "DATABASE_HOST",
  "DATABASE_PORT",
  "DATABASE_NAME",
  "DATABASE_USER",
  "DATABASE_PASSWORD",
  "DATABASE_SSLMODE",
  "DATABASE_CA_FILE",
] as const;

/** A secret's key must not change, by its plain name, how a program starts. */
const RESERVED = ["PATH", "HOME", "USER", "HOST", "HOSTNAME", "PORT"];

export const SSL_MODE = "verify-full";

export function databaseUrl(parts: Record<"user" | "password" | "host" | "port" | "name" | "caFile", string>): string {
  const [user, password, name] = [parts.user, parts.password, parts.name].map(percentEncode);
  return `postgresql://${user}:${password}@${parts.host}:${parts.port}/${name}?sslmode=${SSL_MODE}&sslrootcert=${parts.caFile}`;
}

/** Java's driver takes the login as parameters. It knows few of libpq's others, so those are left out. */
export function jdbcUrl(url: string): string {
  const { host, pathname, username, password, search } = new URL(url);
  const tls = search.split(/^\?|&/).filter((pair) => /^ssl(mode|rootcert)=/.test(pair));
  return `jdbc:postgresql://${host}${pathname}?${[`user=${username}`, `password=${password}`, ...tls].join("&")}`;
}

/** Any name as that of a variable. */
function toVariable(name: string): string {
  return name
    .toUpperCase()
    .replace(/\W/g, "_")
    .replace(/^(?=\d)/, "_");
}

/** One link to one thing. */
export interface Named extends Pick<LinkOptions, "plain"> {
  /** Its place in `links`. */
  index: number;
  kind: LinkKind;
  /** Equal for two links to the same thing. */
  id: string;
  prefix: string;
  /** What it offers, without the prefix. */
  variables: readonly string[];
}

/** The prefix of a link, or of one of the several members that it stands for. */
export function prefixOf(name: string, { prefix }: LinkOptions, member?: string): string {
  const own = prefix ?? toVariable(name);
  return member === undefined ? own : own + toVariable(`_${member}`);
}

/** The names under which a link sets one of its variables. */
export function namesOf(link: Named, variable: string, all: readonly Named[]): string[] {
  const rivals = all.filter((other) => other !== link && other.kind === link.kind && other.plain !== false);
  const name = toVariable(variable);
  const plain = (link.plain ?? rivals.length === 0) && !RESERVED.includes(name);
  return [link.prefix + toVariable(`_${variable}`), ...(plain ? [name] : [])];
}

/** The first clash of each link: with an earlier link, or with the service's own variables. */
export function checkClashes(all: readonly Named[], own: readonly string[]): Problem[] {
  const setters = new Map(own.map((name) => [name, "environmentVars"]));
  return all.flatMap((link, position) => {
    const path = ["links", link.index];
    if (all.slice(0, position).some(({ id }) => id === link.id)) {
      return [{ path, message: `${link.id} is linked already`, fix: "remove one of the two links" }];
    }
    const problems: Problem[] = [];
    for (const name of link.variables.flatMap((variable) => namesOf(link, variable, all))) {
      const message = `the link to ${link.id} sets ${name}, and so does ${setters.get(name)}`;
      const way = name.startsWith(`${link.prefix}_`) ? "another prefix" : '"plain: false"';
      if (setters.has(name)) problems.push({ path, message, fix: `give the link ${way}, or remove the other` });
      setters.set(name, `the link to ${link.id}`);
    }
    return problems.slice(0, 1);
  });
}

/** The problem, if any, with asking for rights where Croft gives out no credentials of its own. */
export function checkAccess(index: number, { access }: LinkOptions, limits: boolean): Problem[] {
  if (access === undefined || limits) return [];
  const message = "has an effect only on a database of a postgresql service, or on a bucket of an s3 service";
  return [{ path: ["links", index, "access"], message, fix: "remove it" }];
}
