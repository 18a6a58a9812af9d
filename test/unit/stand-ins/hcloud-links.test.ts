// The rules between resources of the Hetzner stand-in.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { changeProject, readProject } from "../../../sandbox/plugins/hcloud/project";
import { PartialFailure } from "../../../sandbox/plugins/provider";
import type { Props } from "../../../sandbox/plugins/values";
import { eventually } from "../../support/exec";
import type { Made } from "../../support/plugin-driver";
import { IP, VOLUME, cloud, freshProjects, newKey, server, subnet } from "./hcloud-support";

freshProjects();

const attach = (volume: Made, host: Made) =>
  cloud.create("VolumeAttachment", { volumeId: Number(volume.id), serverId: Number(host.id) });

test("a key's fingerprint is unique, whatever its name and comment", async () => {
  const { publicKeyOpenssh: publicKey, publicKeyFingerprintMd5 } = await newKey();
  const key = await cloud.create("SshKey", { name: "dev", publicKey });
  expect(key.outputs.fingerprint).toBe(publicKeyFingerprintMd5);
  const again = { name: "prod", publicKey: `${String(publicKey).trim()} ops` };
  await expect(cloud.create("SshKey", again)).rejects.toThrow("same fingerprint");
  await server({ sshKeys: [key.id] });
  expect(readProject().servers[0]?.authorizedKeys).toEqual([publicKey]);
});

test("a volume only grows, and joins one server in its own location", async () => {
  const volume = await cloud.update(await cloud.create("Volume", VOLUME), { size: 32 });
  expect(volume.outputs).toMatchObject({ size: 32, linuxDevice: `/dev/disk/by-id/scsi-0HC_Volume_${volume.id}` });
  await expect(cloud.update(volume, { size: 16 })).rejects.toThrow("can only grow");
  await expect(attach(volume, await server({ name: "far", location: "hel1" }))).rejects.toThrow("it is in hel1");

  const [first, second] = [await server(), await server({ name: "next" })];
  const old = await attach(volume, first);
  expect(old.id).toBe(volume.id);
  await expect(attach(volume, second)).rejects.toThrow("already attached");
  await cloud.delete(first);
  expect(await cloud.refresh(old)).toBeUndefined();
  await expect(cloud.delete(first)).rejects.toThrow("not_found");

  await attach(volume, second);
  await cloud.delete(old);
  expect(readProject().volumes[0]).not.toHaveProperty("serverId");
});

test("deleting a protected volume detaches it before it is refused", async () => {
  const volume = await cloud.create("Volume", { ...VOLUME, deleteProtection: true });
  const attachment = await attach(volume, await server());
  await expect(cloud.delete(volume)).rejects.toThrow("protected");
  expect(await cloud.refresh(attachment)).toBeUndefined();
});

test("a Primary IP outlives its server, and a server's own address does not", async () => {
  const ip = await cloud.create("PrimaryIp", IP);
  const publicNets = [{ ipv4: Number(ip.id) }];
  await expect(server({ publicNets, location: "nbg1" })).rejects.toThrow("is in fsn1");
  await expect(server({ publicNets: [{ ipv6: Number(ip.id) }] })).rejects.toThrow("is not ipv6");
  const first = await server({ publicNets });
  await expect(server({ publicNets, name: "other" })).rejects.toThrow("primary_ip_assigned");
  await expect(cloud.delete(ip)).rejects.toThrow("must_be_unassigned");
  const assigned = { ...IP, name: "more", location: undefined, assigneeId: Number(first.id), assigneeType: "server" };
  await expect(cloud.create("PrimaryIp", assigned)).rejects.toThrow("server_not_stopped");

  await cloud.delete(first);
  const second = await server({ publicNets });
  expect(ip.outputs.ipAddress).toMatch(/^(203\.0\.113|198\.51\.100)\./);
  expect(second.outputs.ipv4Address).toBe(ip.outputs.ipAddress);
  expect(second.outputs.ipv6Address).toMatch(/^2001:db8:.*::1$/);
  expect(second.outputs.ipv6Address).not.toBe(first.outputs.ipv6Address);
  expect(readProject().primaryIps).toHaveLength(2);
});

test("giving an imported server its own Primary IP deletes the address, as the provider does", async () => {
  const ip = await cloud.create("PrimaryIp", IP);
  const publicNets = [{ ipv4: Number(ip.id) }];
  const imported = (await cloud.import("Server", (await server({ publicNets })).id)) as Made;
  await expect(cloud.update(imported, { publicNets })).rejects.toThrow("not_found");
  expect(await cloud.refresh(ip)).toBeUndefined();
});

test("a server's type stays within its architecture, and its disk never shrinks", async () => {
  const made = await server();
  await expect(cloud.update(made, { serverType: "cax21" })).rejects.toThrow("architecture");
  const kept = await cloud.update(made, { serverType: "cx33", keepDisk: true });
  const back = await cloud.update(kept, { serverType: "cx23" });
  const grown = await cloud.update(back, { serverType: "cx33", keepDisk: false });
  await expect(cloud.update(grown, { serverType: "cx23" })).rejects.toThrow("too small");
});

test("subnets lie in their network, apart, and in one zone", async () => {
  const { inputs, network, subnet: made } = await subnet();
  expect(made).toMatchObject({ id: `${network.id}-10.0.0.0/24`, outputs: { gateway: "10.0.0.1" } });
  const another = (edits: Props) => cloud.create("NetworkSubnet", { ...inputs, ...edits });
  await expect(another({ ipRange: "10.1.0.0/24" })).rejects.toThrow("in 10.0.0.0/16");
  await expect(another({ ipRange: "10.0.0.128/25" })).rejects.toThrow("overlaps");
  await expect(another({ ipRange: "10.0.1.0/24", networkZone: "us-east" })).rejects.toThrow("is in eu-central");
});

test("a private address is free, inside the subnet, and in the server's zone", async () => {
  const { id: subnetId } = (await subnet()).subnet;
  const join = (host: Made, ip?: string) => cloud.create("ServerNetwork", { serverId: Number(host.id), subnetId, ip });
  const member = await join(await server());
  expect(member.outputs.ip).toBe("10.0.0.2");
  expect(await cloud.plan(member)).toBe("same");
  expect(await cloud.plan(member, { ip: "10.0.0.3" })).toBe("replace");

  const other = await server({ name: "other" });
  for (const ip of ["10.0.0.0", "10.0.0.1", "10.0.0.2", "10.0.0.255"]) {
    await expect(join(other, ip)).rejects.toThrow("ip_not_available");
  }
  await expect(join(other, "10.0.1.2")).rejects.toThrow("outside 10.0.0.0/24");
  const far = await server({ name: "far", location: "ash", serverType: "cpx21" });
  await expect(join(far)).rejects.toThrow("no_subnet_available");

  await expect(server({ name: "late", networks: [{ subnetId, ip: "10.0.0.2" }] })).rejects.toThrow(PartialFailure);
  await cloud.delete(member);
  const inline = await server({ name: "inline", networks: [{ subnetId, ip: "10.0.0.2" }] });
  expect(await cloud.plan(inline)).toBe("same");
});

test("firewalls guard by id and by label, and keep their rules when the last one is removed", async () => {
  const rules = [{ direction: "in", protocol: "icmp", sourceIps: ["192.0.2.1"] }];
  const byId = await cloud.create("Firewall", { name: "id", rules });
  const byLabel = await cloud.create("Firewall", { name: "label", applyTos: [{ labelSelector: "role=web" }] });
  const made = await server({ firewallIds: [Number(byId.id)], labels: { role: "web" } });
  expect(made.outputs.firewallIds).toEqual([Number(byId.id), Number(byLabel.id)]);
  expect(await cloud.plan(made)).toBe("update");
  expect(await cloud.plan(made, { ignoreRemoteFirewallIds: false, firewallIds: undefined })).toBe("same");
  expect((await cloud.update(byId, { rules: [] })).outputs.rules).toMatchObject([{ sourceIps: ["192.0.2.1/32"] }]);
});

test("a refresh shows drift, and the next update repairs it", async () => {
  const made = await server({ labels: { role: "web" } });
  await changeProject((project) => project.servers.forEach((item) => (item.labels = {})));
  const drifted = (await cloud.refresh(made)) as Made;
  expect(await cloud.plan(drifted, { labels: { role: "web" } })).toBe("update");
  await cloud.update(drifted, { labels: { role: "web" } });
  expect(readProject().servers[0]?.labels).toEqual({ role: "web" });
});

test("a change waits for the lock's holder, unless that has died", async () => {
  const lock = path.join(String(process.env.CROFT_SANDBOX_DIR), "hetzner.json.lock");
  fs.mkdirSync(lock);
  fs.writeFileSync(path.join(lock, String(process.ppid)), "");
  const listings = jest.spyOn(fs, "readdirSync");
  const pending = cloud.create("Volume", VOLUME);
  await eventually(() => listings.mock.calls.filter(([folder]) => folder === lock).length > 1);
  listings.mockRestore();
  expect(readProject().volumes).toEqual([]);
  fs.renameSync(path.join(lock, String(process.ppid)), path.join(lock, String(spawnSync("true").pid)));
  await pending;
  expect(readProject().volumes).toHaveLength(1);
});
