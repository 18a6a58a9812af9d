// Runs inside a preview: lists all that one platform has at Hetzner, whatever any state says.
import * as hcloud from "@pulumi/hcloud";

export async function answer(cloud: string): Promise<string[]> {
  const selection = { withSelector: `croft/cloud=${cloud}` };
  const lists: Record<string, { name?: string }[] | undefined> = {
    server: (await hcloud.getServers(selection)).servers,
    volume: (await hcloud.getVolumes(selection)).volumes,
    "primary IP": (await hcloud.getPrimaryIps(selection)).primaryIps,
    firewall: (await hcloud.getFirewalls(selection)).firewalls,
    network: (await hcloud.getNetworks(selection)).networks,
    "SSH key": (await hcloud.getSshKeys(selection)).sshKeys,
  };
  return Object.entries(lists).flatMap(([noun, items]) => (items ?? []).map(({ name }) => `${noun} ${name}`));
}
