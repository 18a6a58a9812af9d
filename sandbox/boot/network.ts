// The public side of the booted world. It is routed, as at Hetzner.
import fs from "node:fs";
import path from "node:path";
import { readIfPresent, writeFile } from "../files";
import { GATEWAY, GATEWAY_V6, OUTSIDE, OUTSIDE_V6, publicInterface } from "./addresses";
import type { PublicAddresses } from "./guest-files";
import { ip, run } from "./run";

/** Sets up the namespaces that this process is in. They have no way out. */
export async function setUpNetwork(dir: string): Promise<void> {
  await ip([
    "link set lo up",
    `address add ${OUTSIDE}/24 dev lo`,
    `address add ${OUTSIDE_V6}/128 dev lo`,
    // An address with no running guest behind it is silent.
    "link add nowhere up type bridge",
    ...["203.0.113.0/24", "198.51.100.0/24", "2001:db8::/32"].map((range) => `route add ${range} dev nowhere`),
  ]);
  const settings = { "ipv4/ip_forward": 1, "ipv6/conf/all/forwarding": 1, "ipv6/conf/default/accept_dad": 0 };
  for (const [name, value] of Object.entries(settings)) fs.writeFileSync(`/proc/sys/net/${name}`, String(value));

  const files = {
    "resolv.conf": `nameserver ${OUTSIDE}\n`,
    "nsswitch.conf": (readIfPresent("/etc/nsswitch.conf") ?? "").replace(/^hosts:.*/m, "hosts: files dns"),
  };
  for (const [name, text] of Object.entries(files)) {
    if (!fs.existsSync(`/etc/${name}`)) continue;
    await run(["mount", "--bind", writeFile(path.join(dir, "etc", name), text, 0o644), `/etc/${name}`]);
  }
}

export async function plugIn(serverId: number, { ipv4, ipv6 }: PublicAddresses): Promise<void> {
  const device = `dev ${publicInterface(serverId)}`;
  await ip([
    `link set ${device} up`,
    `address add ${GATEWAY}/32 ${device}`,
    `address add ${GATEWAY_V6}/64 ${device}`,
    ...(ipv4 ? [`route replace ${ipv4}/32 ${device} src ${OUTSIDE}`] : []),
    ...(ipv6 ? [`route replace ${ipv6}/64 ${device} src ${OUTSIDE_V6}`] : []),
  ]);
}

/** The kernel frees a dead guest's interfaces too, but only some time later. */
export const unplug = (name: string, enter?: string[]) => ip([`link delete ${name}`], enter).catch(() => undefined);
