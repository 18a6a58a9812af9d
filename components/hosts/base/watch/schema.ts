// `hosts.alerts` and `hosts.metrics`.
import { z } from "zod";
import { isPrivateRange } from "../../../core/ranges";
import { checked, duration, httpUrl, input, mark, object, secretUrl, textWhere } from "../../../core/schema/parts";

export const FORMATS = ["json", "slack", "discord", "ntfy"] as const;
export type Format = (typeof FORMATS)[number];

/** Another word in braces would have all servers report to one address, where a dead one goes unnoticed. */
const monitorUrl = mark(
  input(
    httpUrl.refine((given) => !/\{(?!server\})\w+\}/.test(given), {
      error: "has a placeholder other than {server}",
      params: { fix: "write {server} where the server's name goes" },
    }),
  ),
  { secret: true },
);

const webhook = object({
  /** The URL that alerts are posted to. */
  url: secretUrl,
  /**
   * The message format that the receiver expects.
   * @default slack, discord or ntfy if the URL belongs to that service, otherwise json
   */
  format: z.enum(FORMATS).optional(),
});

export const alerts = checked(
  object({
    /**
     * The webhooks that receive alerts: a message when a problem starts, reminders while it lasts, and a message when
     * it is resolved. Each entry is a URL or `{ url, format }`.
     * @example webhooks: ["https://ntfy.sh/acme-alerts"]
     */
    webhooks: z.array(z.union([webhook, secretUrl])).optional(),
    /**
     * A URL that each server requests once a minute while it has no problems. `{server}` in it is replaced by the
     * server's name.
     * @example heartbeatUrl: "https://heartbeat.example.org/{server}"
     */
    heartbeatUrl: monitorUrl.optional(),
    /**
     * The time between reminders of an unresolved problem.
     * @default 6h
     */
    remindEvery: duration.optional(),
  }),
  ({ webhooks = [], heartbeatUrl }) =>
    webhooks.length > 0 || heartbeatUrl !== undefined
      ? []
      : [
          {
            path: [],
            message: "has no destination for alerts",
            fix: "add webhooks or heartbeatUrl, or remove this key",
          },
        ],
);

export const metrics = object(
  {
    /** The private addresses and CIDR ranges that may read the metrics on port 9100 of each server. */
    allowFrom: z
      .array(
        textWhere(isPrivateRange, "must be a private IPv4 address or range", "write it like 10.0.1.5 or 10.0.1.0/24"),
      )
      .min(1),
  },
  "write it like { allowFrom: [10.0.1.5] }",
);
