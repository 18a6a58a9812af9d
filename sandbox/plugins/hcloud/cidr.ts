import { IPv4 } from "ipaddr.js";
import { parseRange, type Range, startOf } from "../../../components/core/ranges";

/** It needs a prefix, and takes no zone. */
export const parseCidr = (text: string): Range | undefined => (/^[^%]+\//.test(text) ? parseRange(text) : undefined);

export const formatCidr = (range: Range): string => `${startOf(range)}/${range.prefix}`;

/** An IPv4 range's first and last addresses, as numbers. */
export const boundsOf = (range: string): [number, number] => [
  Buffer.from(IPv4.networkAddressFromCIDR(range).octets).readUInt32BE(),
  Buffer.from(IPv4.broadcastAddressFromCIDR(range).octets).readUInt32BE(),
];

export const toAddress = (value: number): string => IPv4.parse(String(value)).toString();
