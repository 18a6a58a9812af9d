// Where hosts are, and what they are called.
import { createHash } from "node:crypto";
import { type Scope, scopedName } from "../core/names";
import type { Certified } from "./domains/certificate-limits";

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

export const locationsIn = (zone: string): Location[] =>
  (Object.keys(ZONES) as Location[]).filter((location) => ZONES[location] === zone);

/** For new services. One that exists stays where it is, and keeps its type. */
export const DEFAULT_LOCATION: Location = "fsn1";
export const DEFAULT_INSTANCE_TYPE = "cx23";
export const PRIVATE_RANGE = "10.0.0.0/16";
/** On the firewall of a service that was renamed: its present name. */
export const NAME_LABEL = "croft/name";
export const MAX_INSTANCES = 16;
export const MAX_VOLUME_SIZE = 10240;
export const DEFAULT_DATA_SIZE = 16;
/** They put a slot's ports above those of well-known programs, and below those that Linux gives to outgoing connections. */
export const PORT_OFFSETS = { first: 10_000, last: 23_999 };

/** The part of a service, or of a shared server, that decides where its hosts are. */
export interface Placed extends Certified {
  isServer?: boolean;
  /** The name of the shared server that it runs on. */
  server?: string;
  portOffset?: number;
  renamedFrom?: string;
  instances?: number;
  privateIp?: string;
  hetznerLocation?: Location;
  existingVolumes?: Record<string, string[] | undefined>;
}

/** A service or a shared server in an inventory. Its id is the name that it was first deployed under. */
export interface HeldHosts {
  id: string;
  name: string;
  /** The first word of how errors name it. */
  type: string;
  scope: Scope;
  instances: number;
  stateless: boolean;
  /** Whether each volume, address and key is protected, by a phrase such as `the volume acme-prod-db-0-data`. */
  parts: Record<string, boolean>;
  /** The id of the shared server that it runs on. */
  on?: string;
  movedFrom?: string;
}

/** The name that a service was first deployed under. All that holds or reaches its data keeps that one. */
export const originalName = ({ name, renamedFrom }: Pick<Placed, "name" | "renamedFrom">): string =>
  renamedFrom ?? name;

/** The last address byte that leaves room for every instance. */
export const LAST_START = 255 - MAX_INSTANCES;

/** Whether instances can start at this address in a network of Croft's own. */
export function isFirstAddress(text: string): boolean {
  const [, third, fourth] = /^10\.0\.([1-9]\d*)\.([1-9]\d*)$/.exec(text) ?? [];
  return Number(third) <= 254 && Number(fourth) <= LAST_START;
}

/** One address for each instance. They follow from the name alone, so no other service has a say in them. */
export function privateAddresses({ instances = 1, privateIp, ...names }: Placed): string[] {
  const hash = createHash("sha256").update(originalName(names)).digest();
  const derived = [10, 0, 1 + (hash.readUInt32BE(0) % 254), 1 + (hash.readUInt32BE(4) % LAST_START)];
  const [a, b, c, d = 0] = privateIp?.split(".").map(Number) ?? derived;
  return Array.from({ length: instances }, (_, index) => `${a}.${b}.${c}.${d + index}`);
}

export interface ServerPlace {
  /** The server's name. */
  server: string;
  /** The name to give it in DNS, if any. */
  domain: string | undefined;
  privateAddress: string;
  /** The private addresses of the other instances, on either side of this one. */
  siblings: { before: string[]; after: string[] };
}

/** One for each instance. With `rootDomain`, each gets a name under that. */
export function placesOf(service: Placed, scope: Scope, rootDomain: string | undefined): ServerPlace[] {
  return privateAddresses(service).map((privateAddress, index, all) => {
    const server = scopedName(scope, originalName(service), index);
    const siblings = { before: all.slice(0, index), after: all.slice(index + 1) };
    return { server, domain: rootDomain && `${server}.${rootDomain}`, privateAddress, siblings };
  });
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
  return domain === zone ? "@" : domain.slice(0, -zone.length - 1);
}
