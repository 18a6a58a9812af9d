import { z } from "zod";
import type { Problem } from "../../core/errors";
import {
  checked,
  dnsName,
  duration,
  exclusive,
  input,
  mark,
  name,
  object,
  port,
  scopeShape,
  secretText,
  textWhere,
} from "../../core/schema";
import { environmentVars, groupShape, hostShape, processText } from "../host-schema";
import { links, linkTargetShape } from "../links/schema";
import type { Linked } from "../links/workload";

const image = textWhere(
  /^([A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$/,
  "must be an image reference, with a repository in lower case",
  "write it like nginx:1.29 or registry.example.org/team/app:1.4",
);

const endpoint = object({
  /** The port on which the container speaks HTTP. */
  containerPort: port,
  /**
   * The protocol.
   * @default http
   */
  type: z.enum(["http"]).default("http"),
});

const domainName = dnsName.refine((given) => /\.[a-z][a-z0-9-]*$/.test(given), {
  error: "must be a public domain name",
  params: { fix: "write it like shop.example.org" },
  when: ({ issues }) => issues.length === 0,
});

const domain = object({
  /** The domain. */
  name: domainName,
  /**
   * The zone at Hetzner DNS that holds it, or false to make the records yourself.
   * @default the platform's zone where that holds it, and else false
   */
  zone: z.union([dnsName, z.literal(false)]).optional(),
});

const dockerShape = {
  ...hostShape,
  ...linkTargetShape,
  /** The image to run. It is pulled when this value changes, so give each release a tag of its own. */
  image: input(image),
  /** The login for the registry that `image` names. It is delivered over SSH, and only root can read it. */
  registry: object({
    /** The user's name. */
    username: input(textWhere(/^[^:\s]+$/, "must have no colon and no space", "give the registry's user name")),
    /** The password or access token. */
    password: secretText,
  }).optional(),
  /**
   * The arguments that replace the image's `CMD`. No shell reads them.
   * @default the image's own
   */
  command: z.array(input(processText)).min(1).optional(),
  /** The container's environment variables, also written `env`. They are delivered over SSH, and state holds them as a secret. */
  environmentVars: environmentVars.default({}),
  /**
   * The port to publish through Caddy, over HTTPS where there is a root domain. At most one.
   * @default none: the service is a worker, with no DNS name and no open port but SSH
   */
  endpoints: mark(z.array(endpoint).max(1), { replace: true }).default([]),
  /** More names that every instance answers to, over HTTPS. The first is the one in `url`. */
  domains: mark(z.array(z.union([domainName, domain])), { replace: true }).default([]),
  /**
   * Whether the service goes without volumes. All that the container writes is then lost at each restart.
   * @default false
   */
  stateless: z.boolean().default(false),
  /**
   * The folder in the container that lives on the data volume. What it writes elsewhere is lost at each restart.
   * @default /data
   */
  dataPath: textWhere(
    /^(\/(?!\.\.?(\/|$))[^/\0]+)+\/?$/,
    "must be an absolute path below /",
    "write it like /var/lib/app",
  ).default("/data"),
  /** What a release must do to count as healthy. One that fails is rolled back. */
  healthCheck: object({
    /**
     * A path that must answer with a status below 400.
     * @default none: `/` must answer with a status below 500, and a worker must keep running for 10 seconds
     */
    path: textWhere(/^\/[!-~]*$/, "must be a URL path, with no spaces", "write it like /healthz").optional(),
    /**
     * How long a release has to become healthy.
     * @default 60s
     */
    timeout: duration.default("60s"),
  }).prefault({}),
  /**
   * How long the container has between SIGTERM and SIGKILL.
   * @default 10s
   */
  stopGracePeriod: duration.default("10s"),
};

export type DockerConfig = z.output<z.ZodObject<typeof dockerShape>> & { linkedFiles?: Linked["files"] };

function checkDocker({
  healthCheck,
  endpoints,
  domains,
  stateless,
  existingVolumes,
  backup,
}: Omit<DockerConfig, "name">): Problem[] {
  const worker = endpoints.length === 0;
  const problems = [
    worker &&
      healthCheck.path !== undefined && {
        path: ["healthCheck", "path"],
        message: "needs an endpoint to ask",
        fix: "add one, or remove the path",
      },
    worker &&
      domains.length > 0 && {
        path: ["domains"],
        message: "needs an endpoint to serve",
        fix: "add one, or remove the domains",
      },
    stateless &&
      existingVolumes !== undefined && {
        path: ["existingVolumes"],
        message: 'cannot stand beside "stateless"',
        fix: "remove one of the two",
      },
    stateless &&
      backup !== undefined && {
        path: ["backup"],
        message: 'cannot stand beside "stateless"',
        fix: "remove one of the two",
      },
  ];
  return problems.filter((problem) => problem !== false);
}

/** An entry of `services`. */
export const dockerEntrySchema = mark(
  checked(
    object({
      /** A container under systemd, on a server of its own. */
      type: z.literal("docker"),
      ...dockerShape,
      /** The databases, buckets, services and secrets that the container uses, by name. */
      links,
    }),
    checkDocker,
  ),
  { aliases: { env: "environmentVars" } },
);

/** The keys with which a service that is given no group makes its own. */
const ownGroupShape = { ...scopeShape, ...groupShape };

export const dockerServiceSchema = checked(
  object({
    ...dockerShape,
    ...ownGroupShape,
    /**
     * The service's name. Its servers are called `<cloud>-<environment>-<name>-<index>`.
     * @default the component's name
     */
    name: name.optional(),
    /** Short for `environmentVars`. */
    env: environmentVars.optional(),
  }),
  (config) => [
    ...checkDocker(config),
    ...(Object.keys(config.environmentVars).length > 0 ? exclusive(config, ["environmentVars", "env"]) : []),
  ],
);
