// A Hetzner project that holds nothing of the stack's, and whatever the program looks up by name.
import { digest } from "../components/core/names";
import { placeholderPublicKey } from "../components/core/pulumi/placeholders";
import type { Props } from "../sandbox/plugins/values";
import type { Answer, Question } from "./answer";

const idOf = (name: string): number => 1 + parseInt(digest(name).slice(0, 6), 16);
const deviceOf = (id: string | number): string => `/dev/disk/by-id/scsi-0HC_Volume_${id}`;

/** Addresses are from the ranges that are set aside for benchmarks and documentation, which lead nowhere. */
const ipv4Of = (serial: number): string => `198.18.${(serial >> 8) % 256}.${serial % 256}`;
const ipv6Of = (serial: number): string => `2001:db8:${serial.toString(16)}::`;
const macOf = (serial: number): string => `86${serial.toString(16).padStart(10, "0")}`.replace(/..(?!$)/g, "$&:");

export function answerHetzner({ type, inputs, serial, id = String(serial) }: Question): Answer {
  const outputs: Record<string, Props | undefined> = {
    "hcloud:index/primaryIp:PrimaryIp":
      inputs.type === "ipv6"
        ? { ipAddress: ipv6Of(serial), ipNetwork: `${ipv6Of(serial)}/64` }
        : { ipAddress: ipv4Of(serial) },
    "hcloud:index/volume:Volume": { linuxDevice: deviceOf(id) },
    "hcloud:index/serverNetwork:ServerNetwork": { macAddress: macOf(serial) },
    "hcloud:index/server:Server": { status: "running", ...addressesOf(inputs, serial) },
  };
  return { id, outputs: outputs[type] };
}

/** Those of the server's primary IPs, whose ids are their serials. */
function addressesOf({ publicNets }: Props, serial: number): Props {
  const [{ ipv4 = serial, ipv6 = serial } = {}] = (publicNets ?? []) as { ipv4?: number; ipv6?: number }[];
  return { ipv4Address: ipv4Of(ipv4), ipv6Address: `${ipv6Of(ipv6)}1`, ipv6Network: `${ipv6Of(ipv6)}/64` };
}

/** What a function such as `hcloud:index/getZone:getZone` adds to its arguments. */
export function lookUpAtHetzner(token: string, { name }: Props): Props {
  const id = idOf(String(name));
  const found: Record<string, Props | undefined> = {
    getServers: { servers: [] },
    getVolumes: { volumes: [] },
    getPrimaryIps: { primaryIps: [] },
    getSshKeys: { sshKeys: [] },
    getZone: { id, mode: "primary" },
    getNetwork: { id },
    getSshKey: { id, publicKey: placeholderPublicKey(String(name)).trim() },
    getVolume: { id, size: 10, linuxDevice: deviceOf(id), labels: {} },
  };
  return found[token.slice(token.lastIndexOf(":") + 1)] ?? {};
}
