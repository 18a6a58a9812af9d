// What the Hetzner resources of one host have in common.
import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { Transform } from "../../core/pulumi/transform";
import type { HostGroup } from "../group";
import type { ApiAccess } from "./api";
import type { Survey } from "./survey";

export interface MachineTransforms {
  /** Each server. */
  server?: Transform<hcloud.ServerArgs>;
  /** Each server's data volume. */
  dataVolume?: Transform<hcloud.VolumeArgs>;
  /** Each server's backup volume. */
  backupVolume?: Transform<hcloud.VolumeArgs>;
  /** Each public address, IPv4 and IPv6. */
  primaryIp?: Transform<hcloud.PrimaryIpArgs>;
  /** Each DNS record set. */
  dnsRecord?: Transform<hcloud.ZoneRrsetArgs>;
}

export interface Machine {
  /** The start of their names in Pulumi. */
  name: string;
  /** The start of their names at Hetzner. */
  server: string;
  /** It resolves once it is known that no volume would have to move there. */
  location: Promise<string>;
  survey: Survey;
  guard: pulumi.Resource;
  labels: Record<string, string>;
  group: HostGroup;
  parent: pulumi.Resource;
  transform: MachineTransforms | undefined;
  /** Takes note, for the inventory, of whether each volume and address is protected. */
  parts: Record<string, boolean>;
  /** Resolves once Hetzner has delivered the servers that this run orders. */
  delivered(): Promise<unknown>;
}

export interface PrimaryIps {
  /** The public IPv4 address, which outlives the server. */
  ipv4: hcloud.PrimaryIp;
  /** The public IPv6 network, which outlives the server. */
  ipv6: hcloud.PrimaryIp;
}

export const idOf = (resource: pulumi.CustomResource): pulumi.Output<number> => resource.id.apply(Number);

export const isProtected = (args: { deleteProtection?: unknown }, { protect }: pulumi.CustomResourceOptions): boolean =>
  protect === true || args.deleteProtection === true;

/** How the provider of a resource with these options reaches Hetzner. */
export function apiAccess({ provider, parent }: pulumi.CustomResourceOptions): pulumi.Output<ApiAccess> {
  const own = (provider ?? parent?.getProvider("hcloud:index/server:Server")) as hcloud.Provider | undefined;
  const config = new pulumi.Config("hcloud");
  const { token, endpoint } = own ?? { token: config.getSecret("token"), endpoint: config.get("endpoint") };
  return pulumi.secret({ token, endpoint });
}
