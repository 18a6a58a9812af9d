import { z } from "zod";
import type { Problem } from "../../core/errors";
import { checked, duration, input, mark, name, object, port, scopeShape, textWhere } from "../../core/schema";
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

const dockerShape = {
  ...hostShape,
  ...linkTargetShape,
  /** The image to run. It is pulled when this value changes, so give each release a tag of its own. */
  image: input(image),
  /**
   * The arguments that replace the image's `CMD`. No shell reads them.
   * @default the image's own
   */
  command: z.array(input(processText)).min(1).optional(),
  /** The container's environment variables. They are delivered over SSH, and state holds them as a secret. */
  environmentVars: environmentVars.default({}),
  /**
   * The port to publish through Caddy, over HTTPS where there is a root domain. At most one.
   * @default none: the service is a worker, with no DNS name and no open port but SSH
   */
  endpoints: mark(z.array(endpoint).max(1), { replace: true }).default([]),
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

function checkHealth({ healthCheck, endpoints }: Pick<DockerConfig, "healthCheck" | "endpoints">): Problem[] {
  if (healthCheck.path === undefined || endpoints.length > 0) return [];
  return [{ path: ["healthCheck", "path"], message: "needs an endpoint to ask", fix: "add one, or remove the path" }];
}

/** An entry of `services`. */
export const dockerEntrySchema = checked(
  object({
    /** A container under systemd, on a server of its own. */
    type: z.literal("docker"),
    ...dockerShape,
    /** The databases, buckets, services and secrets that the container uses, by name. */
    links,
  }),
  checkHealth,
);

/** The keys with which a service that is given no group makes its own. */
export const ownGroupShape = { ...scopeShape, ...groupShape };

export const dockerServiceSchema = checked(
  object({
    ...dockerShape,
    ...ownGroupShape,
    /**
     * The service's name. Its servers are called `<cloud>-<environment>-<name>-<index>`.
     * @default the component's name
     */
    name: name.optional(),
  }),
  checkHealth,
);
