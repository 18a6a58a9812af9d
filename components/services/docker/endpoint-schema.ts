// The keys that say how a container is reached, and by whom.
import { z } from "zod";
import type { Problem } from "../../core/errors";
import { domainName } from "../../core/schema/domain-name";
import { checked, input, mark, object, port, text, textWhere } from "../../core/schema/parts";
import { sizeFrom } from "../../core/schema/size";
import { addressRange } from "../../hosts/schema";

const MAX_ENDPOINTS = 16;
/** A redirect is a file that is named after both domains. */
const LONGEST_REDIRECT = 240;
const BCRYPT_BYTES = 72;

const endpoint = object(
  {
    /** The port on which the container listens. */
    containerPort: port,
    /**
     * The protocol. `http` is proxied by Caddy. `tcp` and `udp` go directly to the container.
     * @default http
     */
    type: z.enum(["http", "tcp", "udp"]).default("http"),
    /**
     * For `tcp` and `udp`: the server port to open to the internet.
     * @default none: only linked services can connect
     */
    publicPort: port.optional(),
  },
  "write it like { containerPort: 8080 }",
);

const domain = object({
  /** The domain. */
  name: domainName,
  /**
   * The Hetzner DNS zone that contains the domain, or false to create the DNS records yourself.
   * @default the platform's zone if it contains the domain, otherwise false
   */
  zone: z.union([domainName, z.literal(false)]).optional(),
  /** The domain to redirect visitors to. The path and query are kept. */
  redirectTo: domainName.optional(),
  /**
   * The container port of the `http` endpoint that serves the domain.
   * @default the first `http` endpoint
   */
  containerPort: port.optional(),
});

const password = text
  .refine((value) => !/\p{Cc}/u.test(value), {
    error: "cannot hold a line break or another control character, as nobody could type it",
    params: { fix: "remove it" },
  })
  .refine((value) => Buffer.byteLength(value) <= BCRYPT_BYTES, {
    error: `must have at most ${BCRYPT_BYTES} bytes, which is all that bcrypt reads`,
    params: { fix: "shorten it" },
  });

const login = object({
  /** The user's name. */
  username: textWhere(
    // To Caddy, a line that starts with that word names a file.
    /^(?!import$)\w[\w.@+-]{0,63}$/,
    'must be at most 64 letters, digits and any of _ . @ + -, and not "import"',
    "use a name such as admin",
  ),
  /** The password. The server gets only its hash. */
  password: mark(input(password), { secret: true }),
});

const access = checked(
  object({
    /**
     * The addresses and CIDR ranges that may connect. Other clients get HTTP status 403, or no answer on a
     * `publicPort`.
     * @default anywhere
     */
    from: mark(z.array(addressRange).min(1).max(100), { replace: true }).optional(),
    /** A login for HTTP basic authentication, or a list of logins. */
    basicAuth: z
      .union([login, mark(z.array(login).min(1), { replace: true })], {
        error: "write it like { username: team, password: ... }",
      })
      .optional(),
    /**
     * Set it to false for a service that only linked services can reach. It then has no DNS name and no certificate.
     * @default true
     */
    public: z.boolean().optional(),
  }),
  ({ basicAuth = [] }) => {
    const names = [basicAuth].flat().map(({ username }) => username);
    const twice = names.findIndex((name, index) => names.indexOf(name) < index);
    const path = ["basicAuth", twice, "username"];
    return twice < 0 ? [] : [{ path, message: `"${names[twice]}" has a login already`, fix: "remove one of the two" }];
  },
);

export const endpointShape = {
  /**
   * The ports that the container serves. The first `http` endpoint is the service's site, served over HTTPS if there is
   * a domain.
   * @default none: the service is a worker, with no DNS name and no open port but SSH
   * @example endpoints: [{ containerPort: 8080 }]
   */
  endpoints: mark(z.array(endpoint).max(MAX_ENDPOINTS), { replace: true }).default([]),
  /**
   * Additional domains that every instance serves. The first domain that serves the service's site is used in its
   * `url`.
   * @example domains: ["example.org", { name: "www.example.org", redirectTo: "example.org" }]
   */
  domains: mark(z.array(z.union([domainName, domain])), { replace: true }).default([]),
  /**
   * Who may reach the service from the internet. Linked services are not affected.
   * @default anyone
   * @example access: { from: ["192.0.2.0/28"] }
   */
  access: access.optional(),
  /**
   * The maximum size of a request body. A larger request gets HTTP status 413.
   * @default no limit
   * @example maxBodySize: "10Mi"
   */
  maxBodySize: sizeFrom("1Ki", "10Mi").optional(),
};

export type Endpoint = z.output<typeof endpoint>;
export type Reach = z.output<z.ZodObject<typeof endpointShape>>;

export const isHttp = ({ type }: Endpoint): boolean => type === "http";
export const protocolOf = ({ type }: Endpoint): "tcp" | "udp" => (type === "udp" ? "udp" : "tcp");

/** Whether Caddy serves it to the internet. */
export const hasSite = ({ endpoints, access }: Reach): boolean => access?.public !== false && endpoints.some(isHttp);
export const isPublic = (config: Reach): boolean => hasSite(config) || config.endpoints.some((it) => it.publicPort);

const SERVER_PORTS: Record<number, string> = { 22: "SSH", 80: "Caddy", 443: "Caddy" };

function checkEndpoint(
  own: Endpoint,
  before: readonly Endpoint[],
  { access }: Reach,
): [key: string, Omit<Problem, "path">][] {
  const { containerPort, publicPort } = own;
  const rivals = before.filter((other) => protocolOf(other) === protocolOf(own));
  const twice = (port: number) => ({
    message: `${port} is already used by an earlier endpoint`,
    fix: "list each port once",
  });
  if (rivals.some((other) => other.containerPort === containerPort)) return [["containerPort", twice(containerPort)]];
  if (publicPort === undefined) return [];
  const holder = own.type === "tcp" && SERVER_PORTS[publicPort];
  const problem =
    (isHttp(own) && {
      message: "has no effect, as Caddy serves http on 80 and 443",
      fix: 'remove it, or add "type: tcp"',
    }) ||
    (access?.public === false && {
      message: 'cannot be used together with "public: false"',
      fix: "remove one of the two",
    }) ||
    (holder && { message: `${publicPort} is the port of ${holder} on every server`, fix: "choose another" }) ||
    (rivals.some((other) => other.publicPort === publicPort) && twice(publicPort));
  return problem ? [["publicPort", problem]] : [];
}

function checkDomain(
  { name, redirectTo, containerPort }: z.output<typeof domain>,
  config: Reach,
): [string, string, string][] {
  const served = config.endpoints.filter(isHttp).map((it) => it.containerPort);
  if (containerPort !== undefined && redirectTo)
    return [["redirectTo", 'cannot be used together with "containerPort"', "remove one of the two"]];
  if (containerPort !== undefined && !served.includes(containerPort)) {
    return [["containerPort", `${containerPort} is not the port of an http endpoint`, "add it to endpoints"]];
  }
  if (redirectTo === undefined) return [];
  if (served.length === 0) return [["redirectTo", "needs an http endpoint", "add one, or remove redirectTo"]];
  if (name.length + redirectTo.length > LONGEST_REDIRECT) {
    return [
      ["redirectTo", `must have at most ${LONGEST_REDIRECT} characters together with the name`, "use shorter names"],
    ];
  }
  const reached = new Set([redirectTo]);
  for (const step of reached) {
    for (const it of config.domains)
      if (typeof it === "object" && it.name === step && it.redirectTo) reached.add(it.redirectTo);
  }
  return reached.has(name) ? [["redirectTo", `redirects back to ${name}`, "name a domain that serves the site"]] : [];
}

/** The keys that nothing would act on. */
function checkUnused(config: Reach): Problem[] {
  const { endpoints, domains, access: { from, basicAuth } = {}, maxBodySize } = config;
  const lacking = (what: string, ...path: string[]): Problem =>
    config.access?.public === false
      ? { path, message: 'cannot be used together with "public: false"', fix: "remove one of the two" }
      : { path, message: `needs ${what}`, fix: `add one, or remove the ${path.at(-1)}` };
  const open = endpoints.length > 0 ? "an http endpoint or a publicPort" : "an endpoint to serve";
  return [
    ...(domains.length > 0 && !isPublic(config) ? [lacking(open, "domains")] : []),
    ...(from && !isPublic(config) ? [lacking(open, "access", "from")] : []),
    ...(basicAuth && !hasSite(config) ? [lacking("an http endpoint", "access", "basicAuth")] : []),
    ...(maxBodySize && !hasSite(config) ? [lacking("an http endpoint", "maxBodySize")] : []),
  ];
}

export function checkReach(config: Reach): Problem[] {
  const { endpoints, domains } = config;
  return [
    ...endpoints.flatMap((own, index) =>
      checkEndpoint(own, endpoints.slice(0, index), config).map(([key, it]) => ({
        path: ["endpoints", index, key],
        ...it,
      })),
    ),
    ...checkUnused(config),
    ...domains.flatMap((own, index) =>
      typeof own === "string"
        ? []
        : checkDomain(own, config).map(([key, message, fix]) => ({ path: ["domains", index, key], message, fix })),
    ),
  ];
}
