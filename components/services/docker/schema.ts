import { z } from "zod";
import type { Path, Problem } from "../../core/errors";
import { SecretText } from "../../core/schema/deferred";
import { IMAGE_DIGEST, IMAGE_TAG, imageReference } from "../../core/schema/image-reference";
import {
  checked,
  duration,
  exclusive,
  input,
  mark,
  name,
  object,
  scopeShape,
  secretText,
  textWhere,
} from "../../core/schema/parts";
import { sizeFrom } from "../../core/schema/size";
import { checkNoData, environmentVars, entryShape, serviceShape } from "../../hosts/schema";
import { groupShape } from "../../hosts/settings-schema";
import { links, linkTargetShape } from "../links/schema";
import type { Linked } from "../links/workload";
import { checkReach, endpointShape, isHttp } from "./endpoint-schema";
import { splitImage } from "./image";
import { jobs } from "./jobs/schema";
import { SECRET_ARGUMENT, word, words } from "./words";

const tag = textWhere(
  (given) => given === "" || IMAGE_TAG.test(given) || IMAGE_DIGEST.test(given),
  "must be an image's tag or digest, or empty",
  "use letters, digits, dots, hyphens and underscores, such as a commit's hash",
);

function checkArguments({ command, entrypoint, release, jobs }: Omit<DockerConfig, "name">): Problem[] {
  const lists: [Path, unknown[] | undefined][] = [
    [["command"], command],
    [["entrypoint"], entrypoint],
    ...jobs.map((job, index): [Path, unknown[]] => [["jobs", index, "command"], job.command]),
    Array.isArray(release) ? [["release"], release] : [["release", "command"], release?.command],
  ];
  return lists.flatMap(([path, list = []]) =>
    list.flatMap((word, index) => (word instanceof SecretText ? [{ path: [...path, index], ...SECRET_ARGUMENT }] : [])),
  );
}

const releaseCommand = object({
  /**
   * The command, as a list of arguments that replaces the image's `CMD`. It runs without a shell, and must not contain
   * secrets.
   */
  command: words,
  /**
   * The command's timeout.
   * @default 30m
   */
  timeout: duration.optional(),
});

const dockerShape = {
  ...serviceShape,
  ...linkTargetShape,
  /**
   * The container image. It is pulled only when this value changes, so give each release its own tag. Required unless
   * `from` is set.
   * @example image: "registry.example.org/shop:1.4"
   */
  image: input(imageReference).optional(),
  /**
   * The tag or digest of `image`, for when CI sets it separately. If it is empty, the deployed tag is kept.
   * @default none: the tag is part of `image`
   */
  tag: input(tag).optional(),
  /**
   * A release command, such as a database migration. It runs once for each new release, in the new image, before the
   * services that depend on it switch to that release. It has admin rights in the linked databases. If it fails, the
   * deployment stops.
   * @example release: ["bin/migrate"]
   */
  release: z
    .union([words, releaseCommand], {
      error: "write it like [bin/migrate, --all]",
    })
    .optional(),
  /**
   * The login for the registry of `image`. It is delivered over SSH, and only root can read it.
   * @example registry: { username: "deploy", password: "ACCESS_TOKEN" }
   */
  registry: object({
    /** The user's name. */
    username: input(textWhere(/^[^:\s]+$/, "must have no colon and no space", "give the registry's user name")),
    /** The password or access token. */
    password: secretText,
  }).optional(),
  /**
   * The command, as a list of arguments that replaces the image's `CMD`. It runs without a shell, and must not contain
   * secrets.
   * @default the image's own
   * @example command: ["bin/worker", "--queue", "mail"]
   */
  command: words.optional(),
  /**
   * The program that replaces the image's `ENTRYPOINT`, or an empty list for none. The image's `CMD` is not passed to it.
   * @default the image's own
   */
  entrypoint: z.array(word).optional(),
  /**
   * The user that the container runs as: a user name from the image or a numeric id, optionally followed by `:group`.
   * @default the image's own
   */
  user: textWhere(
    /^\w[\w.-]*(:\w[\w.-]*)?$/,
    "must be a user, optionally followed by :group",
    'write it like app or "1000:1000"',
  ).optional(),
  /**
   * The memory and CPU limits of each of the service's containers.
   * @example resources: { memory: "1Gi", cpus: 0.5 }
   */
  resources: object({
    /**
     * The memory limit. A container that exceeds it is killed.
     * @default no limit
     */
    memory: sizeFrom("6Mi").optional(),
    /**
     * The CPU limit, as a number of CPUs such as 0.5.
     * @default no limit
     */
    cpus: z.number({ error: "write it as a number of CPUs, such as 0.5" }).min(0.01).max(1024).optional(),
  }).optional(),
  /**
   * The size of `/dev/shm`.
   * @default 64Mi
   */
  shmSize: sizeFrom("64Ki").optional(),
  /**
   * Scheduled jobs. Each runs in its own container on the first instance.
   * @example jobs: [{ name: "report", schedule: "0 3 * * *", command: ["bin/report"] }]
   */
  jobs: jobs.default([]),
  /**
   * The container's environment variables. `env` is an alias. They are delivered over SSH, and stored as a secret in
   * the Pulumi state.
   * @example environmentVars: { LOG_LEVEL: "info" }
   */
  environmentVars: environmentVars.default({}),
  ...endpointShape,
  /**
   * Whether the service keeps no data and so needs no volume. Everything that the container writes is then lost at each
   * restart.
   * @default false
   */
  stateless: z.boolean().default(false),
  /**
   * The folder in the container that is stored on the data volume. Volumes that the image declares are stored there
   * too. Anything written elsewhere is lost at each restart.
   * @default /data
   * @example dataPath: "/var/lib/app"
   */
  dataPath: textWhere(
    /^(\/(?!\.\.?(\/|$))[^/\0]+)+\/?$/,
    "must be an absolute path below /",
    "write it like /var/lib/app",
  )
    .refine((path) => !/^\/proc(\/|$)/.test(path), {
      error: "must not be in /proc, where Docker mounts nothing",
      params: { fix: "write it like /var/lib/app" },
    })
    .default("/data"),
  /**
   * The health check that a new release must pass. A release that fails it is rolled back.
   * @example healthCheck: { path: "/healthz", timeout: "2m" }
   */
  healthCheck: object({
    /**
     * A path that must answer with a status below 400.
     * @default none: `/` must answer with a status below 500, a TCP port must take a connection, and a worker must keep running for `hosts.minHealthyTime`
     */
    path: textWhere(/^\/[!-~]*$/, "must be a URL path, with no spaces", "write it like /healthz").optional(),
    /**
     * How long a release has to become healthy.
     * @default 60s
     */
    timeout: duration.default("60s"),
    /**
     * Whether the server restarts a container that fails the check three times in a row.
     * @default true
     */
    restart: z.boolean().default(true),
  }).prefault({}),
  /**
   * Whether the new container starts while the old container is still serving. With false, the old container stops
   * first, and requests wait for the new one. If the service has data, both containers briefly use the same folders,
   * which the app must support.
   * @default true if it is stateless
   */
  overlap: z.boolean().optional(),
  /**
   * How long open requests and WebSockets may take to finish before the old container is stopped.
   * @default 30s
   */
  drainTimeout: duration.default("30s"),
  /**
   * How long the container has between SIGTERM and SIGKILL.
   * @default 10s
   */
  stopGracePeriod: duration.default("10s"),
};

export type DockerConfig = z.output<z.ZodObject<typeof dockerShape>> & {
  linkedFiles?: Linked["files"];
  linkedPorts?: Linked["ports"];
};

/** The rules on where the image comes from. */
export function checkImage(
  config: Pick<DockerConfig, "image" | "tag" | "registry" | "release"> & { from?: unknown },
): Problem[] {
  const { image, tag, from } = config;
  if (from !== undefined) {
    return (["image", "tag", "registry", "release"] as const)
      .filter((key) => config[key] !== undefined)
      .map((key) => ({ path: [key], message: 'cannot be used together with "from"', fix: "set it on that service" }));
  }
  if (image === undefined) {
    const fix = 'add it, or share another service\'s with "from"';
    return [{ path: ["image"], message: "is required", fix, missing: "image" }];
  }
  if (tag === undefined || typeof image !== "string" || !splitImage(image).version) return [];
  const fix = `write it as ${splitImage(image).repository}, or remove tag`;
  return [{ path: ["image"], message: 'already has a tag, which "tag" would override', fix }];
}

function checkDocker(config: Omit<DockerConfig, "name">): Problem[] {
  const problems = checkReach(config);
  if (config.healthCheck.path !== undefined && !config.endpoints.some(isHttp)) {
    const message = `needs an ${config.endpoints.length > 0 ? "http " : ""}endpoint to check`;
    problems.push({ path: ["healthCheck", "path"], message, fix: "add one, or remove the path" });
  }
  return [...problems, ...checkNoData(config, "stateless")];
}

/** An entry of `services`. */
export const dockerEntrySchema = mark(
  checked(
    object({
      /** A Docker container, run by systemd. */
      type: z.literal("docker"),
      ...dockerShape,
      ...entryShape,
      /**
       * The names of the databases, buckets, services and secrets that the container uses. Each link sets environment
       * variables in the container, such as `DATABASE_URL`.
       * @example links: ["db", { to: "queue", prefix: "JOBS" }]
       */
      links,
      /**
       * Another docker service whose image, environment variables and links this service inherits. This service's own
       * variables and links take precedence.
       * @example from: "web"
       */
      from: name.optional(),
    }),
    (config) => [...checkImage(config), ...checkDocker(config), ...checkArguments(config)],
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
    /** An alias of `environmentVars`. */
    env: environmentVars.optional(),
  }),
  (config) => [
    ...checkDocker(config),
    ...(Object.keys(config.environmentVars).length > 0 ? exclusive(config, ["environmentVars", "env"]) : []),
  ],
);
