import { isIPv4 } from "node:net";
import { z } from "zod";
import { mark, object, text, textWhere } from "../../core/schema";

export const linkOptionsShape = {
  /**
   * What the names of its variables start with, before an underscore.
   * @default the linked name in upper case
   */
  prefix: textWhere(
    /^[A-Za-z_]\w*$/,
    "must be letters, digits and underscores, and not start with a digit",
    "use a prefix such as MAIN",
  ).optional(),
  /**
   * Whether its variables are also set without the prefix.
   * @default true if it is the only link of its kind
   */
  plain: z.boolean().optional(),
  /**
   * What the service may do in a database, or in a bucket of an `s3` service. `write` includes reading.
   * @default `admin` for a database, and `write` for a bucket
   */
  access: z.enum(["read", "write", "admin"]).optional(),
};
export const linkOptions = object(linkOptionsShape);

export type LinkOptions = z.output<typeof linkOptions>;
export type Access = NonNullable<LinkOptions["access"]>;

const linkEntry = z.union([
  text,
  object({
    /** The name of what to link to. */
    to: text,
    ...linkOptionsShape,
  }),
]);
export type LinkEntry = z.output<typeof linkEntry>;

/** The `links` key of an entry of `services`. */
export const links = mark(z.array(linkEntry), { replace: true }).default([]);

/** RFC 1918, each block as its first address and prefix length. */
const PRIVATE_BLOCKS = [
  ["10.0.0.0", 8],
  ["172.16.0.0", 12],
  ["192.168.0.0", 16],
] as const;

const toNumber = (address: string): number => address.split(".").reduce((sum, byte) => sum * 256 + Number(byte), 0);
const blockOf = (address: string, bits: number): number => toNumber(address) / 2 ** (32 - bits);

function isPrivateRange(range: string): boolean {
  const [, address = "", length = "32"] = /^([\d.]+)(?:\/([12]?\d|3[0-2]))?$/.exec(range) ?? [];
  if (!isIPv4(address) || !Number.isInteger(blockOf(address, Number(length)))) return false;
  return PRIVATE_BLOCKS.some(
    ([first, bits]) => Number(length) >= bits && Math.floor(blockOf(address, bits)) === blockOf(first, bits),
  );
}

/** The keys of a service that others can link to. */
export const linkTargetShape = {
  /**
   * Addresses and ranges that may reach the service on the private network, beside the services that link to it.
   * @default none
   */
  allowFrom: z
    .array(
      textWhere(
        isPrivateRange,
        "must be a private IPv4 address, or a private range given by its first address",
        "write it like 10.0.5.7 or 10.0.5.0/24; from the internet, use croft tunnel",
      ),
    )
    .default([]),
};
