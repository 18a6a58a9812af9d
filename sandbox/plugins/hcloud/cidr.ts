import { SocketAddress, isIP } from "node:net";

export interface Range {
  family: 4 | 6;
  /** The address as written, which may lie past `first`. */
  address: bigint;
  prefix: number;
  first: bigint;
  last: bigint;
}

const join = (parts: string[], bits: bigint) => parts.reduce((sum, part) => (sum << bits) + BigInt(part), 0n);

export function toNumber(ip: string): bigint {
  if (isIP(ip) === 4) return join(ip.split("."), 8n);
  // A URL's host is always written in hex groups, even where the address ends in dotted form.
  const halves = new URL(`http://[${ip}]`).hostname.slice(1, -1).split("::");
  const [head = [], tail = []] = halves.map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return join(
    groups.map((group) => `0x${group}`),
    16n,
  );
}

export function toAddress(value: bigint, family: 4 | 6 = 4): string {
  if (family === 4) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 255n).join(".");
  const groups = value.toString(16).padStart(32, "0").match(/.{4}/g) ?? [];
  return new SocketAddress({ address: groups.join(":"), family: "ipv6" }).address;
}

export function parseCidr(text: string): Range | undefined {
  const [, ip = "", digits] = /^([^/%]+)\/(\d{1,3})$/.exec(text) ?? [];
  const family = isIP(ip);
  const prefix = Number(digits);
  const hostBits = (family === 4 ? 32 : 128) - prefix;
  if ((family !== 4 && family !== 6) || hostBits < 0) return undefined;
  const address = toNumber(ip);
  const mask = (1n << BigInt(hostBits)) - 1n;
  return { family, address, prefix, first: address & ~mask, last: address | mask };
}

export function cidr(text: string): Range {
  const range = parseCidr(text);
  if (!range) throw new Error(`invalid CIDR address: ${text}`);
  return range;
}

export const formatCidr = ({ first, family, prefix }: Range): string => `${toAddress(first, family)}/${prefix}`;

export const within = (inner: Range, outer: Range): boolean =>
  inner.family === outer.family && inner.first >= outer.first && inner.last <= outer.last;

export const holds = (range: string, ip: string): boolean => isIP(ip) === 4 && within(cidr(`${ip}/32`), cidr(range));
