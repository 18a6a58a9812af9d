// Where hosts are, and what they are called.
import { createHash } from "node:crypto";
import type { Problem } from "../core/errors";
import { type Scope, scopedName } from "../core/names";

/** Hetzner's locations, each with its network zone. A private network spans one zone. */
export const ZONES = {
  fsn1: "eu-central",
  nbg1: "eu-central",
  hel1: "eu-central",
  ash: "us-east",
  hil: "us-west",
  sin: "ap-southeast",
} as const;
export type Location = keyof typeof ZONES;

export const DEFAULT_LOCATION: Location = "fsn1";
export const DEFAULT_INSTANCE_TYPE = "cx23";
export const PRIVATE_RANGE = "10.0.0.0/16";
export const MAX_INSTANCES = 16;
export const MAX_VOLUME_SIZE = 10240;
const MAX_VOLUME_NAME = 64;

/** The part of a service that decides where its hosts are. */
export interface Placed {
  name: string;
  instances?: number;
  privateIp?: string;
  hetznerLocation?: Location;
}

/** The last address byte that leaves room for every instance. */
const LAST_START = 255 - MAX_INSTANCES;

export function isFirstAddress(text: string): boolean {
  const [, third, fourth] = /^10\.0\.([1-9]\d*)\.([1-9]\d*)$/.exec(text) ?? [];
  return Number(third) <= 254 && Number(fourth) <= LAST_START;
}

/** One address for each instance. They follow from the name alone, so no other service has a say in them. */
export function privateAddresses({ name, instances = 1, privateIp }: Placed): string[] {
  const hash = createHash("sha256").update(name).digest();
  const derived = [1 + (hash.readUInt32BE(0) % 254), 1 + (hash.readUInt32BE(4) % LAST_START)];
  const [third, fourth = 0] = privateIp?.split(".").slice(2).map(Number) ?? derived;
  return Array.from({ length: instances }, (_, index) => `10.0.${third}.${fourth + index}`);
}

export function architectureOf(instanceType: string): "arm" | "x86" {
  return instanceType.startsWith("cax") ? "arm" : "x86";
}

/** The address that a server takes from its IPv6 network. */
export function ipv6Host(network: string): string {
  return network.replace(/::(\/64)?$/, "::1");
}

/** A record's name within its zone. */
export function recordName(domain: string, zone: string): string {
  return domain.slice(0, -zone.length - 1);
}

export function checkNames(scope: Scope, { name, instances = 1 }: Placed): Problem[] {
  const longest = scopedName(scope, name, instances - 1, "backup");
  const excess = longest.length - MAX_VOLUME_NAME;
  if (excess <= 0) return [];
  return [
    {
      path: ["name"],
      message: `makes the volume name "${longest}", but Hetzner allows at most ${MAX_VOLUME_NAME} characters`,
      fix: `shorten the names of the service, platform or environment by ${excess} in all`,
    },
  ];
}

export function checkZone(location: Location, network: Location): Problem[] {
  if (ZONES[location] === ZONES[network]) return [];
  const allowed = Object.entries(ZONES).flatMap(([place, zone]) => (zone === ZONES[network] ? [place] : []));
  return [
    {
      path: ["hetznerLocation"],
      message: `${location} is in the zone ${ZONES[location]}, but the private network is in ${ZONES[network]}`,
      fix: `use one of: ${allowed.join(", ")}; or give that zone an environment of its own`,
    },
  ];
}

/** The problem, if any, with a service whose private addresses overlap those of one of the others. */
export function checkAddresses(service: Placed, others: readonly Placed[]): Problem[] {
  const own = privateAddresses(service);
  const other = others.find((o) => o.name !== service.name && privateAddresses(o).some((ip) => own.includes(ip)));
  if (!other) return [];
  return [
    {
      path: [service.privateIp ? "privateIp" : "name"],
      message: `the private addresses of "${service.name}" (from ${own[0]}) overlap those of "${other.name}"`,
      fix: "give the newer of the two a free privateIp, such as 10.0.1.1",
    },
  ];
}

export function checkDnsZone({ rootDomain, dnsZone }: { rootDomain?: string; dnsZone?: string }): Problem[] {
  if (dnsZone === undefined || `.${rootDomain}`.endsWith(`.${dnsZone}`)) return [];
  return [
    {
      path: ["dnsZone"],
      message: `got "${dnsZone}", but must be rootDomain or a domain above it`,
      fix: rootDomain ? `name the zone that holds ${rootDomain}` : "add rootDomain, or remove dnsZone",
    },
  ];
}
