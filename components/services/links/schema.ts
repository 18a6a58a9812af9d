import { z } from "zod";
import { isPrivateRange } from "../../core/ranges";
import { mark, object, text, textWhere } from "../../core/schema/parts";
import { SHELL_VARIABLE } from "../../core/schema/patterns";

const linkOptionsShape = {
  /**
   * The prefix of the link's environment variables. An underscore follows it.
   * @default the linked name in upper case
   * @example prefix: "MAIN"
   */
  prefix: textWhere(
    SHELL_VARIABLE,
    "must be letters, digits and underscores, and not start with a digit",
    "use a prefix such as MAIN",
  ).optional(),
  /**
   * Whether the link's environment variables are also set without the prefix.
   * @default true if it is the only link of its kind
   */
  plain: z.boolean().optional(),
  /**
   * What the service may do in a database, or in a bucket of an `s3` service. `write` includes reading.
   * @default `admin` for a database, and `write` for a bucket
   * @example access: "read"
   */
  access: z.enum(["read", "write", "admin"]).optional(),
};
export const linkOptions = object(linkOptionsShape);

export type LinkOptions = z.output<typeof linkOptions>;
export type Access = NonNullable<LinkOptions["access"]>;

const linkEntry = z.union([
  text,
  object({
    /** The name of the database, bucket, service or secret to link to. */
    to: text,
    ...linkOptionsShape,
  }),
]);
export type LinkEntry = z.output<typeof linkEntry>;

/** The `links` key of an entry of `services`. */
export const links = mark(z.array(linkEntry), { replace: true }).default([]);

/** The keys of a service that others can link to. */
export const linkTargetShape = {
  /**
   * The addresses and CIDR ranges that may reach the service on the private network, in addition to the services that
   * link to it.
   * @default none
   * @example allowFrom: ["10.0.200.0/24"]
   */
  allowFrom: z
    .array(
      textWhere(
        isPrivateRange,
        "must be a private IPv4 address, or a private range given by its first address",
        "write it like 10.0.5.7 or 10.0.5.0/24; from the internet, use croft tunnel, or access.from for a site",
      ),
    )
    .default([]),
};
