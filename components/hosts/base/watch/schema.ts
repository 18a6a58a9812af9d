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
  /** Where each message is posted. */
  url: secretUrl,
  /**
   * What the receiver takes.
   * @default slack, discord or ntfy for a URL of that service's own, and else json
   */
  format: z.enum(FORMATS).optional(),
});

export const alerts = checked(
  object({
    /** Each gets a message when a problem begins, reminders, and one when it ends. An entry is a URL, or `{ url, format }`. */
    webhooks: z.array(z.union([webhook, secretUrl])).optional(),
    /** Each server fetches it once a minute while all is well. `{server}` in it stands for the server's name. */
    heartbeatUrl: monitorUrl.optional(),
    /**
     * The time between the reminders of a problem that lasts.
     * @default 6h
     */
    remindEvery: duration.optional(),
  }),
  ({ webhooks = [], heartbeatUrl }) =>
    webhooks.length > 0 || heartbeatUrl !== undefined
      ? []
      : [{ path: [], message: "has nowhere to send to", fix: "add webhooks or heartbeatUrl, or remove this key" }],
);

export const metrics = object(
  {
    /** The addresses and ranges in the private network that may read port 9100 of each server. */
    allowFrom: z
      .array(
        textWhere(isPrivateRange, "must be a private IPv4 address or range", "write it like 10.0.1.5 or 10.0.1.0/24"),
      )
      .min(1),
  },
  "write it like { allowFrom: [10.0.1.5] }",
);
