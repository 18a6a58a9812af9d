// What must leave running servers alone: other services, another environment, and a newer cloud-init template.
import path from "node:path";
import { appImage, changes, checkout, createProject, exec, guest, hetzner } from "../support/system";
import { served, tempDir } from "../support/system";

const program = `
if (process.env.NEWER) {
  const file = require.resolve(${JSON.stringify(path.join(checkout, "dist/components/hosts/base/user-data"))});
  const template = require(file);
  const userData = (...args) => template.userData(...args) + "final_message: newer\\n";
  // A module's exports are read-only.
  require.cache[file].exports = { ...template, userData };
}
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: require("@pulumi/pulumi").getStack() }));
`;

const key = path.join(tempDir(), "id");
const [dev, prod] = ["dev", "prod"].map((stack) => createProject({ name: "team", stack, program }));
const NEWER = { env: { NEWER: "1" } };

function configure(project: typeof dev, names: string[]) {
  const service = { type: "docker", image: appImage("v1"), endpoints: [{ containerPort: 8080 }], stateless: true };
  const providers = [{ type: "ssh_key", privateKey: key }];
  const services = names.map((name) => ({ ...service, name }));
  project.write({ "cloud.yaml": JSON.stringify({ name: "team", protect: false, providers, services }) });
  return project;
}

/** All that would tell of a new server, a new address or a restarted app. */
async function identity(name: string) {
  const host = guest(name);
  await served(`http://${host.address()}/`);
  const started = await host.sh("systemctl show -P InvocationID croft-app; docker ps --quiet");
  return { server: host.server(), addresses: [host.address(), host.address("ipv6")], started };
}

const both = () => Promise.all(["team-dev-web-0", "team-prod-web-0"].map(identity));
let before: Awaited<ReturnType<typeof both>>;

test("two environments share a Hetzner project, and one person's key opens both", async () => {
  await exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]);
  await Promise.all([dev, prod].map((project) => configure(project, ["web"]).up()));
  before = await both();
  const options = [
    "BatchMode=yes",
    "IdentitiesOnly=yes",
    "StrictHostKeyChecking=accept-new",
    `UserKnownHostsFile=${key}.hosts`,
  ];
  for (const { server, addresses } of before) {
    const ssh = ["ssh", "-F", "none", "-i", key, ...options.map((option) => `-o${option}`), `root@${addresses[0]}`];
    expect((await exec([...ssh, "hostname"])).stdout).toBe(`${server.name}\n`);
  }
});

test("a newer cloud-init template, and a service that comes, moves and goes, change no other server", async () => {
  const others = (changed: string[]) => changed.filter((change) => !change.includes(" p-api"));
  // It lists the service's host key, and touches no server.
  const record = ["update p-inventory"];
  expect(others(changes((await configure(dev, ["api", "web"]).up(NEWER)).steps))).toEqual(record);
  const added = await identity("team-dev-api-0");
  expect([added, before[0]].map(({ server }) => server.userData.includes("newer"))).toEqual([true, false]);

  expect(changes((await configure(dev, ["web", "api"]).up(NEWER)).steps)).toEqual([]);
  expect(await identity("team-dev-api-0")).toEqual(added);

  expect(others(changes((await configure(dev, ["web"]).up(NEWER)).steps))).toEqual(record);
  expect(hetzner().servers).toHaveLength(2);
  expect(await both()).toEqual(before);
});

test("a name that is too long for Hetzner is refused at preview", async () => {
  const { status, output } = await configure(dev, ["web", "n".repeat(50)]).preview({ mayFail: true });
  expect([status !== 0, output]).toEqual([true, expect.stringContaining("Hetzner allows at most 64 characters")]);
});
