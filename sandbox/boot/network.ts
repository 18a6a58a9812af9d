// The wiring of the booted world. The public side is routed, as at Hetzner, and each private network is a bridge.
import fs from "node:fs";
import path from "node:path";
import { readIfPresent, writeFile } from "../files";
import type { Network, PrivateNet } from "../plugins/hcloud/project";
import { GATEWAY, GATEWAY_V6, OUTSIDE, OUTSIDE_V6, publicInterface } from "./addresses";
import type { PublicAddresses } from "./guest-files";
import { ip, run } from "./run";

const PRIVATE_MTU = 1450;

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
export const unplug = (name: string): Promise<unknown> => ip([`link delete ${name}`]).catch(() => undefined);

let cables = 0;

/** Gives a running guest its interface in a private network, and returns the name of the outer end. */
export async function join(leader: number, network: Network, net: PrivateNet, slot: number): Promise<string> {
  const [bridge, outer, inner] = [`net${network.id}`, `private${cables++}`, `enp${7 + slot}s0`];
  const prefix = network.ipRange.split("/")[1] ?? "";
  await ip([`link show ${bridge}`]).catch(() => ip([`link add ${bridge} up type bridge`]));
  await ip([
    `link add ${outer} type veth peer name ${inner} address ${net.macAddress} netns ${leader}`,
    `link set ${outer} master ${bridge} mtu ${PRIVATE_MTU} up`,
  ]);
  // The guest announces itself, as its address may have belonged to another a moment ago.
  await run(["nsenter", "--net", `--target=${leader}`, "tee", `/proc/sys/net/ipv4/conf/${inner}/arp_notify`], "1");
  await ip([`address add ${net.ip}/${prefix} dev ${inner}`, `link set ${inner} mtu ${PRIVATE_MTU} up`], leader);
  return outer;
}
