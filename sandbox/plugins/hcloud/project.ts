// The one Hetzner project of a sandbox, as `hetzner.json` holds it. Every stack and every plugin process shares it.
import path from "node:path";
import { readIfPresent, writeFile } from "../../files";
import { withLock } from "./lock";

export type Labels = Record<string, string>;
export type Named = { id: number; name: string; labels: Labels };
type Protected = Named & { deleteProtection: boolean };

export type SshKey = Named & { publicKey: string; fingerprint: string };

export type Subnet = { type: string; networkZone: string; ipRange: string; gateway: string };
export type Network = Protected & { ipRange: string; exposeRoutesToVswitch: boolean; subnets: Subnet[] };

export type FirewallRule = {
  direction: "in" | "out";
  protocol: "tcp" | "udp" | "icmp" | "esp" | "gre";
  port: string;
  sourceIps: string[];
  destinationIps: string[];
  description: string;
};
/** One of the two is set; the other is 0 or empty. */
type FirewallTarget = { server: number; labelSelector: string };
export type Firewall = Named & { rules: FirewallRule[]; applyTos: FirewallTarget[] };

export type IpType = "ipv4" | "ipv6";
/** A server that is given none gets its own, with `autoDelete`. For IPv6, `ipAddress` is the start of a /64. */
export type PrimaryIp = Protected & {
  type: IpType;
  ipAddress: string;
  location: string;
  autoDelete: boolean;
  serverId?: number;
};

export type Volume = Protected & { size: number; location: string; format?: string; serverId?: number };

export type PrivateNet = { networkId: number; ip: string; aliasIps: string[]; macAddress: string };
export type Server = Protected & {
  serverType: string;
  image: string;
  location: string;
  /** Exactly as it was sent. The state holds only its hash. */
  userData: string;
  /** The public keys that it was created with. */
  authorizedKeys: string[];
  primaryDiskSize: number;
  backups: boolean;
  rebuildProtection: boolean;
  privateNets: PrivateNet[];
  /** Hetzner has cut its power. */
  off?: true;
};

export type Zone = Protected & { ttl: number };
export type Rrset = {
  /** The zone's name. */
  zone: string;
  name: string;
  type: string;
  ttl?: number;
  records: { value: string; comment?: string }[];
  labels: Labels;
  changeProtection: boolean;
};

export interface Project {
  /** Ids are never used twice. */
  lastId: number;
  sshKeys: SshKey[];
  networks: Network[];
  firewalls: Firewall[];
  primaryIps: PrimaryIp[];
  volumes: Volume[];
  servers: Server[];
  /** A zone under `.example` or `.test` is listed from its first use on, and no stack owns it. */
  zones: Zone[];
  rrsets: Rrset[];
}

function projectFile(sandbox = process.env.CROFT_SANDBOX_DIR): string {
  if (!sandbox) throw new Error("the Hetzner stand-in needs CROFT_SANDBOX_DIR. Run it with `croft sandbox -- COMMAND`");
  return path.join(sandbox, "hetzner.json");
}

/** What exists now in the given sandbox folder, by default CROFT_SANDBOX_DIR. */
export function readProject(sandbox?: string): Project {
  const stored = readIfPresent(projectFile(sandbox));
  if (stored !== undefined) return JSON.parse(stored);
  const lists = { sshKeys: [], networks: [], firewalls: [], primaryIps: [], volumes: [], servers: [] };
  return { lastId: 100_000_000, ...lists, zones: [], rrsets: [] };
}

/**
 * One call of Hetzner's API, and the only way that anything in the project changes. Calls run one at a time, and one
 * that throws changes nothing.
 */
export function changeProject<T>(change: (project: Project) => T, sandbox?: string): Promise<T> {
  const file = projectFile(sandbox);
  return withLock(`${file}.lock`, () => {
    const project = readProject(sandbox);
    const result = change(project);
    // Written by rename, so that readers need no lock.
    writeFile(file, `${JSON.stringify(project, null, 2)}\n`);
    return result;
  });
}
