// Ranges of IP addresses.
import { isIP, isIPv4 } from "node:net";
import { IPv4, IPv6, parse } from "ipaddr.js";

export interface Range {
  /** As written, which may lie past the range's start. */
  address: IPv4 | IPv6;
  prefix: number;
}

const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"].map(cidr);

/** Reads a range in CIDR form, or one address. */
export function parseRange(text: string): Range | undefined {
  const [, given = "", digits] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  // Node judges the address: ipaddr.js also takes 010.0.0.1, 0xa.0.0.1 and 10.1, which programs read in different ways.
  const family = isIP(given);
  const bits = family === 4 ? 32 : 128;
  const prefix = Number(digits ?? bits);
  if (!family || prefix > bits) return undefined;
  // In hex groups, as ipaddr.js takes ::1.2.3.4 for ::ffff:1.2.3.4. A zone is no part of the address.
  const plain = family === 4 ? given : new URL(`http://[${given.split("%")[0]}]`).hostname.slice(1, -1);
  return { address: parse(plain), prefix };
}

/** For text that is known to be a range. */
export function cidr(text: string): Range {
  const range = parseRange(text);
  if (!range) throw new Error(`invalid CIDR address: ${text}`);
  return range;
}

export const startOf = ({ address, prefix }: Range): string =>
  (address instanceof IPv4 ? IPv4 : IPv6).networkAddressFromCIDR(`${address}/${prefix}`).toString();

export const within = (inner: Range, outer: Range): boolean =>
  inner.address.kind() === outer.address.kind() &&
  inner.prefix >= outer.prefix &&
  inner.address.match(outer.address, outer.prefix);

/** For IPv4. */
export const holds = (range: string, address: string): boolean => isIPv4(address) && within(cidr(address), cidr(range));

/** Whether the text is one address, or a range in CIDR form that starts at its first address, as Hetzner demands. */
export function isRange(text: string): boolean {
  const range = /^([\d.]+|[\da-f:]+)(\/(0|[1-9]\d*))?$/i.test(text) && parseRange(text);
  return !!range && startOf(range) === range.address.toString();
}

/** For IPv4. */
export const isPrivateRange = (text: string): boolean =>
  isRange(text) && PRIVATE_RANGES.some((block) => within(cidr(text), block));

export const toCidr = (range: string): string => (range.includes("/") ? range : `${range}/${isIPv4(range) ? 32 : 128}`);
