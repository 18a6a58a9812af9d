// A private network as at Hetzner. It is routed: a server has a /32, and reaches the others only through the gateway.
import fs from "node:fs";
import path from "node:path";
import { writeFile } from "../files";
import { hasFault } from "../plugins/hcloud/faults";
import type { Network, PrivateNet, Server } from "../plugins/hcloud/project";
import { enterCommand } from "./guest-files";
import { unplug } from "./network";
import { ip, run } from "./run";

const MTU = 1450;

/** Every subnet names the network's one gateway, and a server joins only a network that has a subnet. */
const gatewayOf = ({ subnets }: Network): string | undefined => subnets[0]?.gateway;

/** The command that enters the namespace of a network's gateway, which is made on first use. */
async function enterGateway(dir: string, network: Network): Promise<string[]> {
  const file = path.join(dir, "devices", `gateway${network.id}`);
  const enter = ["nsenter", `--net=${file}`];
  if (fs.existsSync(file)) return enter;
  await run(["unshare", `--net=${writeFile(file, "")}`, "tee", "/proc/sys/net/ipv4/ip_forward"], "1");
  await run([...enter, "tee", ...["all", "default"].map((on) => `/proc/sys/net/ipv4/conf/${on}/send_redirects`)], "0");
  const address = `${gatewayOf(network)}/${network.ipRange.split("/")[1]}`;
  await ip(["link add network up type bridge", `address add ${address} dev network`], enter);
  return enter;
}

export interface Cable {
  /** The guest's name for its interface. */
  name: string;
  /** Takes the interface away. The kernel frees a dead guest's too, but only some time later. */
  unplug(): Promise<unknown>;
}

/** Hands the outer end of a server's cable, which is in the sandbox's own namespace, to the network's gateway. */
async function wire(dir: string, network: Network, net: PrivateNet, outer: string): Promise<Cable["unplug"]> {
  const gateway = await enterGateway(dir, network);
  await run(["ip", "link", "set", outer, "netns", path.join(dir, "devices", `gateway${network.id}`)]);
  const commands = [
    `link set ${outer} master network mtu ${MTU} up`,
    `link set ${outer} type bridge_slave isolated on`,
    `neighbour replace ${net.ip} lladdr ${net.macAddress} dev network`,
  ];
  await ip(commands, gateway);
  return () => unplug(outer, gateway);
}

type Running = { dir: string; server: Server; leader: number };

let cables = 0;

/** Gives a running guest its interface in a private network. It arrives down, and with no address. */
export async function join(guest: Running, network: Network, net: PrivateNet, slot: number): Promise<Cable> {
  const { dir, server, leader } = guest;
  const [outer, name] = [`private${cables++}`, `enp${7 + slot}s0`];
  const lease = path.join(dir, "devices", String(server.id), `${name}.lease`);
  if (hasFault("no-lease", server.name, dir)) fs.rmSync(lease, { force: true });
  else writeFile(lease, `${net.ip} ${gatewayOf(network)} ${network.ipRange} ${MTU}\n`);
  await ip([`link add ${outer} type veth peer name ${name} address ${net.macAddress} netns ${leader}`]);
  if (!hasFault("interface-deaf", server.name, dir)) return { name, unplug: await wire(dir, network, net, outer) };
  await ip([`link set ${outer} up`]);
  return { name, unplug: () => unplug(outer) };
}

/** Does what the udev rule of Hetzner's image does for a new interface. It is false until the guest's systemd listens. */
export function announce(leader: number, { name }: Cable): Promise<boolean> {
  const restart = run([...enterCommand(leader), "systemctl", "restart", "--no-block", `hc-net-ifup@${name}.service`]);
  return restart.then(() => true).catch(() => false);
}
