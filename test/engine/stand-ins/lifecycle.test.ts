// The random, tls and hcloud stand-ins under the real engine.
import { changeProject, readProject } from "../../../sandbox/plugins/hcloud/project";
import { changes, createProject, sandboxEnv, uniqueName } from "../../support";

const program = `
const hcloud = require("@pulumi/hcloud");
const random = require("@pulumi/random");
const tls = require("@pulumi/tls");
const { NAME: name, GENERATION: generation, IP: ip } = process.env;
const idOf = (resource) => resource.id.apply(Number);

const password = new random.RandomPassword("password", { length: 24, special: false, keepers: { generation } });
const key = new tls.PrivateKey("key", { algorithm: "ED25519" });
new tls.SelfSignedCert("cert", { privateKeyPem: key.privateKeyPem, validityPeriodHours: 24, allowedUses: [] });
const sshKey = new hcloud.SshKey("ssh", { publicKey: key.publicKeyOpenssh });
const address = new hcloud.PrimaryIp("address", { name, type: "ipv4", location: "fsn1" });
const network = new hcloud.Network("network", { name, ipRange: "10.0.0.0/16" });
const subnet = new hcloud.NetworkSubnet("subnet", {
  networkId: idOf(network), type: "cloud", networkZone: "eu-central", ipRange: "10.0.0.0/24",
});
const server = new hcloud.Server("server", {
  name, serverType: "cx23", image: "debian-13", location: "fsn1",
  labels: { "test/generation": generation },
  sshKeys: [sshKey.id],
  userData: password.result,
  publicNets: [{ ipv4: idOf(address) }],
  networks: [{ subnetId: subnet.id, ip }],
}, { ignoreChanges: ["userData"], replaceOnChanges: ['labels["test/generation"]'], deleteBeforeReplace: true });
const volume = new hcloud.Volume("volume", { name, size: 10, location: "fsn1" });
new hcloud.VolumeAttachment("attachment", { volumeId: idOf(volume), serverId: idOf(server) }, { deleteBeforeReplace: true });
const zone = hcloud.getZoneOutput({ name: name + ".test" });
new hcloud.ZoneRrset("record", { zone: zone.name, name: "www", type: "A", records: [{ value: server.ipv4Address }] });
exports.password = password.result;
`;

test("a stack is previewed, half made, finished, rebuilt, refreshed and destroyed", async () => {
  const name = uniqueName("stand-in");
  const sandbox = sandboxEnv.CROFT_SANDBOX_DIR;
  const project = createProject({ program, env: { NAME: name, GENERATION: "1", IP: "10.0.0.5" } });
  const server = () => readProject(sandbox).servers.find((item) => item.name === name);
  const volume = () => readProject(sandbox).volumes.find((item) => item.name === name);

  expect(changes((await project.preview()).steps)).toHaveLength(11);
  expect(server()).toBeUndefined();

  // The gateway's address is refused only after the server exists, so the state must keep the server.
  const failed = await project.up({ env: { IP: "10.0.0.1" }, mayFail: true });
  expect(failed.output).toContain("10.0.0.1 is not available (ip_not_available)");
  expect(failed.output).not.toMatch(/\bat .*\.js:\d+/);
  const first = server();
  expect(changes((await project.up()).steps)).toContain("update server");
  expect(server()).toMatchObject({ id: first?.id, privateNets: [{ ip: "10.0.0.5" }] });

  const env = { GENERATION: "2" };
  const rebuilt = await project.up({ env });
  expect(changes(rebuilt.steps)).toEqual(["replace attachment", "replace password", "replace server"]);
  const { password } = await project.outputs<{ password: string }>();
  expect(server()?.userData).toBe(password);
  expect(volume()?.serverId).toBe(server()?.id);
  for (const text of [project.stateText(), rebuilt.output]) {
    expect(text).not.toContain(password);
    expect(text).not.toContain("PRIVATE KEY");
  }

  await changeProject(({ volumes }) => delete volumes.find((item) => item.name === name)?.serverId, sandbox);
  expect(changes((await project.up({ env, args: ["--refresh"] })).steps)).toEqual(["create attachment"]);

  await project.destroy();
  const { zones: _zones, ...owned } = readProject(sandbox);
  expect(JSON.stringify(owned)).not.toContain(name);
});
