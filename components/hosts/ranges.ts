// The address ranges of servers and their networks.
import { isIPv4 } from "node:net";

export { holds, isPrivateRange, isRange } from "../core/ranges";

export function toCidr(range: string): string {
  return range.includes("/") ? range : `${range}/${isIPv4(range) ? 32 : 128}`;
}

/** A Hetzner network's gateway has its first address. No network is smaller than a /24. */
export const gatewayOf = (range: string): string => range.replace(/\d+\/\d+$/, "1");
