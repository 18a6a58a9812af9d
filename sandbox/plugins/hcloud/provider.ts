// Stands in for pulumi-hcloud and for the Hetzner API behind it. It keeps records, and starts no machine.
import { z } from "zod";
import { bridge } from "../bridge";
import type { Provider } from "../provider";
import { reveal } from "../values";
import { Firewall } from "./firewall";
import { lookups } from "./lookups";
import { Network, NetworkSubnet } from "./network";
import { PrimaryIp } from "./primary-ip";
import { Server } from "./server";
import { ServerNetwork } from "./server-network";
import { SshKey } from "./ssh-key";
import { Volume, VolumeAttachment } from "./volume";
import { Zone, ZoneRrset } from "./zone";

const token = z.string().length(64, "the token is invalid (must be exactly 64 characters long)");

const resources = bridge({
  name: "hcloud",
  version: "1.41.0",
  config: {
    token: token.optional(),
    endpoint: z.string().optional(),
    endpointHetzner: z.string().optional(),
    pollInterval: z.string().optional(),
    pollFunction: z.enum(["constant", "exponential"]).optional(),
  },
  kinds: {
    Firewall,
    Network,
    NetworkSubnet,
    PrimaryIp,
    Server,
    ServerNetwork,
    SshKey,
    Volume,
    VolumeAttachment,
    Zone,
    ZoneRrset,
  },
  lookups,
});

export const hcloud: Provider = {
  ...resources,
  configure(config) {
    if (token.safeParse(reveal(config.token) ?? process.env.HCLOUD_TOKEN).success) return;
    throw new Error("hcloud:token or HCLOUD_TOKEN must hold a token of exactly 64 characters");
  },
};
