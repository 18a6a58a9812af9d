import fs from "node:fs";
import path from "node:path";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { changes, createProject, sandboxEnv, uniqueName } from "../support";

const program = `
const pulumi = require("@pulumi/pulumi");
const { DockerService, HostGroup } = require("pulumi-croft");
const { web, protect } = JSON.parse(process.env.ARGS);
const hosts = { renderTo: require("path").resolve("hosts") };
const group = new HostGroup("shared", {
  hosts,
  protect,
  rootDomain: "dev.acme.example",
  dnsZone: "acme.example",
  defaultLocation: "nbg1",
  environmentVars: { LEVEL: "info", TOKEN: "overridden" },
});
exports.url = new DockerService("web", {
  group,
  image: "app:1",
  hetznerInstanceType: "cax11",
  endpoints: [{ containerPort: 3000 }],
  environmentVars: { TOKEN: pulumi.secret(process.env.TOKEN) },
  ...web,
}).url;
new DockerService("worker", { image: "worker:1", instances: 2, hosts, protect });
`;

test("Docker services are created, changed, rebuilt and destroyed", async () => {
  const cloud = uniqueName("svc");
  const project = createProject({ name: cloud, program, env: { TOKEN: "first-hush" } });
  const given = (args: object, env: object = {}) => ({ env: { ARGS: JSON.stringify(args), ...env } });
  const web = `${cloud}-test-web-0`;
  const hostFile = (file: string) => fs.readFileSync(path.join(project.dir, "hosts", web, file), "utf8");
  const hetzner = () => {
    const { lastId: _, ...all } = readProject(sandboxEnv.CROFT_SANDBOX_DIR);
    const own = Object.entries(all).map(([kind, list]) => [
      kind,
      list.filter((it) => it.labels["croft/cloud"] === cloud),
    ]);
    return Object.fromEntries(own) as typeof all;
  };
  const names = (list: { name: string }[]) => list.map(({ name }) => name.replace(`${cloud}-`, "")).sort();
  const named = <T extends { name: string }>(list: T[], name: string) => list.find((it) => it.name === name);

  const created = await project.up(given({}));
  const before = hetzner();
  const server = named(before.servers, web);
  expect(created.output).toContain(`https://${web}.dev.acme.example`);
  expect(names(before.servers)).toEqual(["test-web-0", "test-worker-0", "test-worker-1"]);
  expect(names(before.networks)).toEqual(["test", "test-worker"]);
  expect(server).toMatchObject({ serverType: "cax11", location: "nbg1", privateNets: [{ ip: "10.0.127.19" }] });
  expect(named(before.volumes, `${web}-data`)).toMatchObject({
    size: 16,
    deleteProtection: true,
    serverId: server?.id,
  });
  expect(named(before.volumes, `${web}-backup`)).toMatchObject({ size: 32, deleteProtection: true });
  const ports = (service: string) => named(before.firewalls, `${cloud}-test-${service}`)?.rules.map(({ port }) => port);
  expect(ports("web")?.filter(Boolean).sort()).toEqual(["22", "443", "80"]);
  expect(ports("worker")?.filter(Boolean)).toEqual(["22"]);
  expect(before.rrsets.map(({ name, type, records }) => `${name} ${type} ${records[0]?.value}`).sort()).toEqual([
    `${web}.dev A ${named(before.primaryIps, `${web}-ipv4`)?.ipAddress}`,
    `${web}.dev AAAA ${named(before.primaryIps, `${web}-ipv6`)?.ipAddress}1`,
  ]);

  // What is rendered is what Hetzner got, less the bootstrap key.
  const key = /ed25519_private: \|\n( {4}.*\n)+/;
  expect(server?.userData.replace(key, 'ed25519_private: "[secret]"\n')).toBe(hostFile("user-data.yaml"));
  expect(JSON.parse(hostFile("etc/croft/container.json")).Env).toEqual(["LEVEL=info", "TOKEN=[secret]"]);
  for (const text of [project.stateText(), created.output, hostFile("user-data.yaml")]) {
    expect(text).not.toMatch(/first-hush|PRIVATE KEY/);
  }
  expect(project.stateText()).not.toContain(project.dir);

  // A secret, a size and the cloud-init change, and no server does.
  const edit = { dataSize: 20, backupSize: 32, stopGracePeriod: "1m" };
  const rotated = { TOKEN: "second-hush" };
  const edited = await project.up(given({ web: edit }, rotated));
  expect(changes(edited.steps)).toEqual(["update web-0-data", "update web-0-release", "update web-0-setup"]);
  expect(project.stateText()).not.toContain("second-hush");

  const refused = await project.run(["destroy", "--yes"], { mayFail: true });
  expect(refused.status).not.toBe(0);
  expect(refused.output).toContain("protect");
  expect(hetzner().servers).toEqual(before.servers);

  // A rebuild unmounts before it detaches, and keeps the volumes and addresses.
  const rebuilt = await project.up(given({ web: { ...edit, generation: 2 }, protect: false }, rotated));
  const deleted = rebuilt.steps.filter(({ op }) => op === "delete-replaced").map(({ name }) => name.split("-").at(-1));
  expect(deleted.filter((child) => child !== "network")).toEqual(["setup", "attachment", "attachment", "server"]);
  expect(changes(rebuilt.steps)).toContain("update web-0-release");
  const after = hetzner();
  const successor = named(after.servers, web);
  expect(successor?.id).not.toBe(server?.id);
  expect(successor?.privateNets[0]?.ip).toBe("10.0.127.19");
  expect(key.exec(successor?.userData ?? "")?.[0]).not.toBe(key.exec(server?.userData ?? "")?.[0]);
  expect(after.volumes.map(({ id }) => id)).toEqual(before.volumes.map(({ id }) => id));
  expect(after.rrsets).toEqual(before.rrsets);
  expect(named(after.primaryIps, `${web}-ipv4`)?.serverId).toBe(successor?.id);
  expect(named(after.servers, `${cloud}-test-worker-0`)).toEqual(named(before.servers, `${cloud}-test-worker-0`));

  await project.destroy();
  expect(Object.values(hetzner()).flat()).toEqual([]);
  expect(fs.readdirSync(path.join(project.dir, "hosts"))).toEqual([]);
});
