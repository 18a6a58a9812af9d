import { readProject } from "../../../sandbox/plugins/hcloud/project";
import { isSecret, type Props, secret, UNKNOWN } from "../../../sandbox/plugins/values";
import { CheckFailed } from "../../support/plugin-driver";
import { IP, SERVER, VOLUME, cloud, freshProjects, server } from "./hcloud-support";

freshProjects();

const RULE = { direction: "in", protocol: "tcp", port: "22", sourceIps: ["0.0.0.0/0", "::/0"] };
const VALID: Record<string, Props> = {
  Server: SERVER,
  Volume: VOLUME,
  PrimaryIp: IP,
  Network: { name: "net", ipRange: "10.0.0.0/16" },
  Firewall: { name: "wall", rules: [RULE] },
  Zone: { name: "shop.co.uk", mode: "primary" },
  ZoneRrset: { zone: "shop.example", name: "www", type: "A", records: [{ value: "203.0.113.1" }] },
};
const make = (kind: string, edits: Props = {}, preview = false) =>
  cloud.create(kind, { ...VALID[kind], ...edits }, preview);
const rule = (edits: Props) => ({ rules: [{ ...RULE, ...edits }] });

test.each<[string, Props, RegExp]>([
  ["Server", { colour: "red" }, /colour: .*does not know/],
  ["Server", { publicNets: [{ ipv5: 1 }] }, /ipv5/],
  ["Server", { serverType: undefined }, /serverType/],
  ["Server", { datacenter: "fsn1-dc14" }, /use location/],
  ["Server", { firewallIds: ["1"] }, /firewallIds.0: .*number/],
  ["Server", { sshKeys: [1] }, /sshKeys.0: .*string/],
  ["Server", { labels: { hash: "a".repeat(64) } }, /label value/],
  ["Server", { labels: { "a b": "", later: UNKNOWN } }, /label key/],
  ["Server", { labels: { stack: "dev_" } }, /label value/],
  ["Server", { networks: [{ ip: "10.0.0.2" }] }, /either networkId or/],
  ["Server", { networks: [{ subnetId: "1-10.0.0.0/24", ip: "10.0.1.2" }] }, /outside the subnet/],
  ["Server", { networks: [{ subnetId: "1-10.0.0.0/24" }, { networkId: 1 }] }, /each network once/],
  ["Network", { ipRange: "10.0.0.0" }, /CIDR/],
  ["ServerNetwork", { serverId: 1, networkId: 2, subnetId: "2-10.0.0.0/24" }, /exactly one/],
  ["Firewall", rule({ sourceIps: ["10.0.0.1/8"] }), /not the start of the cidr block 10.0.0.0\/8/],
  ["Firewall", rule({ sourceIps: ["2001:db8::1/64"] }), /not the start of the cidr block 2001:db8::\/64/],
  ["Firewall", rule({ sourceIps: ["10.0.0.0/33"] }), /invalid CIDR/],
  ["Firewall", rule({ port: 22 }), /port: .*string/],
  ["PrimaryIp", { location: undefined }, /exactly one/],
  ["PrimaryIp", { location: undefined, assigneeId: 1 }, /assigneeType/],
  ["ZoneRrset", { records: [] }, /at least one/],
])("a preview refuses a %s with %j", async (kind, edits, reason) => {
  await expect(make(kind, edits, true)).rejects.toThrow(CheckFailed);
  await expect(make(kind, edits, true)).rejects.toThrow(reason);
});

test.each<[string, RegExp, Props]>([
  ["Server", /32768 bytes, got 32770/, { userData: "é".repeat(16_385) }],
  ["Server", /hostname/, { name: "web_1" }],
  ["Server", /hostname/, { name: "a".repeat(64) }],
  ["Server", /cx22 not found/, { serverType: "cx22" }],
  ["Server", /not offered in ash/, { location: "ash" }],
  ["Server", /image debian-9/, { image: "debian-9" }],
  ["Server", /SSH key not found/, { sshKeys: ["nobody"] }],
  ["Server", /firewall with ID '7' not found/, { firewallIds: [7] }],
  ["Server", /same value/, { deleteProtection: true }],
  ["Server", /public address or a network/, { publicNets: [{ ipv4Enabled: false, ipv6Enabled: false }] }],
  ["Volume", /reserved/, { labels: { "hetzner.cloud/a": "b" } }],
  ["Volume", /10 to 10240/, { size: 9 }],
  ["Volume", /at most 64/, { name: "a".repeat(65) }],
  ["Volume", /one of server and location/, { location: undefined }],
  ["Volume", /'ber1' is none of/, { location: "ber1" }],
  ["Volume", /ext4 or xfs/, { format: "btrfs" }],
  ["Volume", /needs a server/, { automount: true }],
  ["Network", /private IPv4/, { ipRange: "198.51.100.0/24" }],
  ["Network", /24 or larger/, { ipRange: "10.0.0.0/25" }],
  ["Firewall", /tcp needs a port/, rule({ port: undefined })],
  ["Firewall", /tcp needs a port/, rule({ port: "80-65536" })],
  ["Firewall", /icmp has no ports/, rule({ protocol: "icmp" })],
  ["Firewall", /source_ips/, rule({ sourceIps: [] })],
  ["Firewall", /50 rules/, { rules: Array.from({ length: 51 }, (_, i) => ({ ...RULE, port: String(i + 1) })) }],
  ["PrimaryIp", /ipv4 or ipv6/, { type: "IPv4" }],
  ["SshKey", /public_key/, { name: "key", publicKey: "ssh-ed25519 AAAA" }],
  ["Zone", /subdomain/, { name: "dev.shop.com" }],
  ["Zone", /uniqueness_error/, { name: "shop.example" }],
  ["ZoneRrset", /zone 'shop.com' not found/, { zone: "shop.com" }],
  ["ZoneRrset", /without the zone's name/, { name: "www.shop.example" }],
  ["ZoneRrset", /at least 60/, { ttl: 59 }],
  ["ZoneRrset", /IPv6 address/, { type: "AAAA", records: [{ value: "2001:db8::/64" }] }],
  ["ZoneRrset", /quoted/, { type: "TXT", records: [{ value: "v=spf1" }] }],
  ["ZoneRrset", /CNAME cannot share/, { name: "@", type: "CNAME", records: [{ value: "other.example." }] }],
])("only the API refuses a %s: %s", async (kind, reason, edits) => {
  const before = readProject();
  await make(kind, edits, true);
  await expect(make(kind, edits)).rejects.toThrow(reason);
  expect(readProject()).toEqual(before);
});

test.each(Object.keys(VALID))("a %s is unique, steady, importable, and seen to be gone", async (kind) => {
  const made = await make(kind);
  await expect(make(kind)).rejects.toThrow("uniqueness_error");
  expect(await cloud.plan(made)).toBe("same");
  expect(await cloud.refresh(made)).toEqual(made);
  const imported = await cloud.import(kind, kind === "ZoneRrset" ? `shop.example/${made.id}` : made.id);
  expect(imported?.id).toBe(made.id);
  expect(imported && (await cloud.plan(imported, VALID[kind]))).toBe("same");
  await cloud.delete(made);
  expect(await cloud.refresh(made)).toBeUndefined();
});

test.each<[string, Props, string]>([
  ["Server", { userData: "#cloud-config" }, "delete, then create"],
  ["Server", { image: "debian-12" }, "delete, then create"],
  ["Server", { sshKeys: [UNKNOWN] }, "delete, then create"],
  ["Server", { location: undefined }, "same"],
  ["Server", { serverType: "cx33", name: "new", labels: { a: "b" }, firewallIds: [UNKNOWN] }, "update"],
  ["Volume", { location: "nbg1" }, "delete, then create"],
  ["Volume", { size: 10, format: "xfs" }, "update"],
  ["Network", { ipRange: "10.0.0.0/8" }, "delete, then create"],
  ["PrimaryIp", { type: "ipv6" }, "replace"],
  ["Firewall", rule({ sourceIps: ["0::0/0", "0.0.0.0/0"] }), "same"],
  ["Firewall", rule({ port: "80" }), "update"],
  ["ZoneRrset", { name: "shop" }, "replace"],
  ["ZoneRrset", { ttl: 60, records: [{ value: UNKNOWN }] }, "update"],
])("a %s given %j: %s", async (kind, edits, plan) => {
  expect(await cloud.plan(await make(kind), edits)).toBe(plan);
});

test.each(["Server", "Volume", "Network", "PrimaryIp", "Zone"])("a protected %s is not deleted", async (kind) => {
  const protection = (on: boolean) => ({ deleteProtection: on, ...(kind === "Server" && { rebuildProtection: on }) });
  const made = await make(kind, protection(true));
  await expect(cloud.delete(made)).rejects.toThrow("(protected)");
  await cloud.delete(await cloud.update(made, protection(false)));
  expect(await cloud.refresh(made)).toBeUndefined();
});

test("an unknown type or function fails", async () => {
  await expect(cloud.create("LoadBalancer", {})).rejects.toThrow("does not know hcloud:index/loadBalancer");
  await expect(cloud.invoke("getDatacenter", {})).rejects.toThrow("does not know");
  await expect(cloud.invoke("getZone", { domain: "shop.example" })).rejects.toThrow("domain");
});

test("a made-up name lasts, and lets a replacement be created first", async () => {
  const made = await server({ name: undefined });
  expect(made.outputs.name).toMatch(/^it-[0-9a-f]{7}$/);
  expect(await cloud.plan(made, { name: undefined })).toBe("same");
  expect(await cloud.plan(made, { name: undefined, image: "debian-12" })).toBe("replace");
});

test("user data reaches the project whole, and the outputs only as a secret hash", async () => {
  const userData = "a".repeat(32_768);
  const made = await server({ userData: secret(userData) });
  expect(readProject().servers[0]?.userData).toBe(userData);
  expect(made.outputs.userData).toHaveLength(28);
  expect(isSecret(made.state.olds.userData)).toBe(true);
  expect(await cloud.refresh(made)).toEqual(made);
  expect(await cloud.plan(made)).toBe("same");
  expect(await cloud.plan(made, { userData: "other" }, ["userData"])).toBe("same");
});

test("look-ups find by name, id and label, and only what exists", async () => {
  const { id } = await make("Volume", { labels: { role: "data" } });
  await make("Volume", { name: "backup", labels: { role: "backup" } });
  for (const args of [{ name: "data" }, { id: Number(id) }, { withSelector: "role in (data, logs),!old" }]) {
    expect(await cloud.invoke("getVolume", args)).toMatchObject({ id: Number(id), name: "data", size: 16 });
  }
  await expect(cloud.invoke("getVolume", { withSelector: "role" })).rejects.toThrow("more than one");
  await expect(cloud.invoke("getNetwork", { name: "data" })).rejects.toThrow("not found");
  expect(await cloud.invoke("getServerType", { name: "cax11" })).toMatchObject({ architecture: "arm" });

  await expect(cloud.invoke("getZone", { name: "shop.co.uk" })).rejects.toThrow("not found");
  const zone = await make("Zone");
  expect(await cloud.invoke("getZone", { name: "shop.co.uk" })).toMatchObject({ id: Number(zone.id) });
  const registered = await cloud.invoke("getZone", { name: "shop.test" });
  await make("ZoneRrset", { zone: String(registered?.id) });
  expect(readProject().rrsets).toMatchObject([{ zone: "shop.test", name: "www" }]);
});
