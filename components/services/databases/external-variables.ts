// From a URL, or its parts, to the variables of a link. No message repeats the URL, as it holds the password.
import { isIP } from "node:net";
import type { Problem } from "../../core/errors";
import { hostOrAddress } from "../../core/schema/domain-name";
import { percentEncode, unbracketed } from "../../core/text";
import { type DATABASE_VARIABLES, jdbcUrl, SSL_MODE } from "../links/variables";

export const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;

/** Where Debian, Ubuntu and Alpine keep the public CAs. Only libpq knows `sslrootcert=system`. */
const PUBLIC_CAS = "/etc/ssl/certs/ca-certificates.crt";
const FORM = "write it like postgresql://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded";

/** A config whose values are all known. */
export type KnownExternal = Partial<Record<"url" | "host" | "database" | "user" | "password" | "sslmode", string>> & {
  port?: number;
};

/** One whose values may be outputs. */
type Given = Partial<Record<keyof KnownExternal | "ca", unknown>> & Pick<KnownExternal, "sslmode">;

interface Parts extends KnownExternal {
  sslrootcert?: string;
  /** The URL's other parameters, as they were written. */
  others?: string[];
}

const isHost = (host: string): boolean => hostOrAddress.safeParse(host).success;

function parseUrl(text: string): Parts | undefined {
  try {
    const { protocol, hostname, port, pathname, username, password, search, searchParams, hash } = new URL(text);
    const host = unbracketed(hostname);
    if (!/^postgres(ql)?:$/.test(protocol) || hash !== "" || !isHost(host)) return undefined;
    const decoded = (part: string): string | undefined => decodeURIComponent(part) || undefined;
    return {
      host,
      port: port ? Number(port) : undefined,
      database: decoded(pathname.slice(1)),
      user: decoded(username),
      password: decoded(password),
      sslmode: searchParams.get("sslmode") ?? undefined,
      sslrootcert: searchParams.get("sslrootcert") ?? undefined,
      others: search.split(/^\?|&/).filter((pair) => !/^(ssl(mode|rootcert)=|$)/.test(pair)),
    };
  } catch {
    return undefined;
  }
}

function checkUrl(url: string, { password, sslmode, ca }: Given): Problem[] {
  const problem = (message: string, fix: string, key = "url"): Problem[] => [{ path: [key], message, fix }];
  const parts = parseUrl(url);
  if (!parts) return problem("must be a PostgreSQL URL with one host", FORM);
  const lacking = (["user", "database"] as const).find((key) => parts[key] === undefined);
  if (lacking) return problem(`names no ${lacking}`, FORM);
  if (parts.password === undefined && password === undefined) return problem("has no password", 'add "password"');
  if (parts.password !== undefined && password !== undefined) {
    return problem("cannot be used together with a URL that has a password", "remove one of the two", "password");
  }
  if (parts.sslmode !== undefined && !SSL_MODES.some((mode) => mode === parts.sslmode)) {
    return problem("has an sslmode that libpq does not know", `use one of: ${SSL_MODES.join(", ")}`);
  }
  if (ca === undefined && (parts.sslrootcert ?? "system") !== "system") {
    return problem("names a file in sslrootcert, which no container has", 'give the certificate as "ca"');
  }
  return checkTls(sslmode ?? parts.sslmode, ca);
}

function checkTls(sslmode: string | undefined, ca: unknown): Problem[] {
  if (ca === undefined || sslmode !== "disable") return [];
  return [{ path: ["ca"], message: 'has no effect where sslmode is "disable"', fix: "set sslmode: verify-full" }];
}

/** A URL that is not known yet passes, so this runs again once it is. */
export function checkExternal(config: Given): Problem[] {
  if (config.url === undefined) {
    const lacking = (["database", "user", "password"] as const).filter((key) => config[key] === undefined);
    const problems = lacking.map((key) => ({ path: [key], message: 'is required with "host"', fix: "add it" }));
    return [...problems, ...checkTls(config.sslmode, config.ca)];
  }
  const surplus = (["port", "database", "user"] as const).filter((key) => config[key] !== undefined);
  return [
    ...surplus.map((key) => ({ path: [key], message: 'cannot be used together with "url"', fix: "put it in the URL" })),
    ...(typeof config.url === "string" ? checkUrl(config.url, config) : []),
  ];
}

/** For a config that has passed. `caFile` is set where it has a CA. */
export function externalVariables(
  config: KnownExternal,
  caFile: string | undefined,
): Record<(typeof DATABASE_VARIABLES)[number], string> {
  const parts: Parts = config.url === undefined ? config : (parseUrl(config.url) ?? {});
  const { host = "", port = 5432, database = "", user = "", others = [] } = parts;
  const password = config.password ?? parts.password ?? "";
  const sslmode = config.sslmode ?? parts.sslmode ?? SSL_MODE;
  const roots = caFile ?? (sslmode.startsWith("verify-") ? PUBLIC_CAS : "");
  const query = [`sslmode=${sslmode}`, ...(roots ? [`sslrootcert=${roots}`] : []), ...others].join("&");
  const login = `${percentEncode(user)}:${percentEncode(password)}@${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const url = `postgresql://${login}/${percentEncode(database)}?${query}`;
  return {
    DATABASE_URL: url,
    DATABASE_JDBC_URL: jdbcUrl(url),
    DATABASE_HOST: host,
    DATABASE_PORT: String(port),
    DATABASE_NAME: database,
    DATABASE_USER: user,
    DATABASE_PASSWORD: password,
    DATABASE_SSLMODE: sslmode,
    DATABASE_CA_FILE: roots,
  };
}
