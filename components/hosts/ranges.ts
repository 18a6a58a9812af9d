// Ranges of IP addresses.
import { BlockList, isIP, isIPv4 } from "node:net";

const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];

function bitsOf(address: string): string {
  const binary = (parts: string[], radix: number, width: number): string =>
    parts.map((part) => parseInt(part, radix).toString(2).padStart(width, "0")).join("");
  if (isIPv4(address)) return binary(address.split("."), 10, 8);
  const [head = "", tail = ""] = address.split("::").map((half) => (half ? binary(half.split(":"), 16, 16) : ""));
  return head + tail.padStart(128 - head.length, "0");
}

/** Whether the text is one address, or a range in CIDR form that starts at its first address, as Hetzner demands. */
export function isRange(text: string): boolean {
  const [, address = "", prefix] = /^([\d.]+|[\da-f:]+)(?:\/(0|[1-9]\d*))?$/i.exec(text) ?? [];
  if (!isIP(address)) return false;
  const bits = bitsOf(address);
  return prefix === undefined || (Number(prefix) <= bits.length && !bits.slice(Number(prefix)).includes("1"));
}

export function toCidr(range: string): string {
  return range.includes("/") ? range : `${range}/${isIPv4(range) ? 32 : 128}`;
}

/** For IPv4. */
export function holds(range: string, address: string): boolean {
  const [start = "", prefix] = range.split("/");
  const list = new BlockList();
  list.addSubnet(start, Number(prefix));
  return list.check(address);
}

/** A Hetzner network's gateway has its first address. No network is smaller than a /24. */
export const gatewayOf = (range: string): string => range.replace(/\d+\/\d+$/, "1");

export function isPrivateRange(range: string): boolean {
  const [address = "", prefix = 32] = range.split("/");
  const within = (block: string): boolean => holds(block, address) && Number(prefix) >= Number(block.split("/")[1]);
  return isRange(range) && isIPv4(address) && PRIVATE_RANGES.some(within);
}
