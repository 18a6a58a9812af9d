import fs from "node:fs";
import path from "node:path";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { changes, createProject, sandboxEnv, uniqueName } from "../support";

const PERSON = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";
const program = `
const pulumi = require("@pulumi/pulumi");
const { DockerService, HostGroup } = require("pulumi-croft");
const { web, protect, added } = JSON.parse(process.env.ARGS);
const hosts = { renderTo: require("path").resolve("hosts"), authorizedKeys: ["${PERSON}"] };
const { sshAllowFrom, ...keys } = web ?? {};
const group = new HostGroup("shared", {
  hosts: { ...hosts, sshAllowFrom },
  protect,
  rootDomain: pulumi.getProject() + ".acme.example",
  dnsZone: "acme.example",
  defaultLocation: "nbg1",
  environmentVars: { LEVEL: "info", TOKEN: "overridden" },
});
if (added) new DockerService("added", { group, image: "added:1", stateless: true, protect: false });
exports.url = new DockerService("web", {
  group,
  image: "app:1",
  hetznerInstanceType: "cax11",
  endpoints: [{ containerPort: 3000 }],
  environmentVars: { TOKEN: pulumi.secret(process.env.TOKEN) },
  registry: { username: "robot", password: process.env.TOKEN },
  ...keys,
}).url;
new DockerService("worker", { image: "worker:1", instances: 2, environment: "other", stateless: true, hosts, protect });
`;

test("Docker services are created, changed, rebuilt and destroyed", async () => {
  const cloud = uniqueName("svc");
  const project = createProject({ name: cloud, program, env: { TOKEN: "first-hush" } });
  const given = (args: object, env: object = {}) => ({ env: { ARGS: JSON.stringify(args), ...env } });
  const web = `${cloud}-test-web-0`;
  const hostFile = (file: string, host = web) => fs.readFileSync(path.join(project.dir, "hosts", host, file), "utf8");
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
  expect(created.output).toContain(`https://web.test.${cloud}.acme.example`);
  expect(names(before.servers)).toEqual(["other-worker-0", "other-worker-1", "test-web-0"]);
  expect(names(before.networks)).toEqual(["other-worker", "test"]);
  expect(names(before.volumes)).toEqual(["test-web-0-backup", "test-web-0-data"]);
  expect(names(before.primaryIps.filter(({ deleteProtection }) => deleteProtection))).toEqual([
    "test-web-0-ipv4",
    "test-web-0-ipv6",
  ]);
  expect(before.primaryIps).toHaveLength(6);
  // Hetzner takes a key only once, so two environments upload their own, and put a person's on their hosts.
  expect(names(before.sshKeys)).toEqual(["other-worker", "test"]);
  for (const host of [web, `${cloud}-other-worker-0`]) {
    expect(hostFile("etc/ssh/croft_authorized_keys", host)).toBe(`${PERSON}\n`);
  }
  expect(server).toMatchObject({ serverType: "cax11", location: "nbg1", privateNets: [{ ip: "10.0.127.19" }] });
  expect(named(before.volumes, `${web}-data`)).toMatchObject({
    size: 16,
    deleteProtection: true,
    serverId: server?.id,
  });
  expect(named(before.volumes, `${web}-backup`)).toMatchObject({ size: 32, deleteProtection: true });
  const ports = (service: string) => named(before.firewalls, `${cloud}-${service}`)?.rules.map(({ port }) => port);
  expect(ports("test-web")?.filter(Boolean).sort()).toEqual(["22", "443", "80"]);
  expect(ports("other-worker")?.filter(Boolean)).toEqual(["22"]);
  expect(before.rrsets.map(({ name, type, records }) => `${name} ${type} ${records[0]?.value}`).sort()).toEqual(
    [web, "web.test"].flatMap((name) => [
      `${name}.${cloud} A ${named(before.primaryIps, `${web}-ipv4`)?.ipAddress}`,
      `${name}.${cloud} AAAA ${named(before.primaryIps, `${web}-ipv6`)?.ipAddress}1`,
    ]),
  );

  // What is rendered is what Hetzner got, less the bootstrap key.
  const key = /ed25519_private: \|\n( {4}.*\n)+/;
  expect(server?.userData.replace(key, 'ed25519_private: "[secret]"\n')).toBe(hostFile("user-data.yaml"));
  expect(JSON.parse(hostFile("etc/croft/container.json")).Env).toEqual(["LEVEL=info", "TOKEN=[secret]"]);
  expect(hostFile("etc/croft/registry/config.json")).toContain(btoa("robot:[secret]"));
  for (const text of [project.stateText(), created.output, hostFile("user-data.yaml")]) {
    expect(text).not.toMatch(/first-hush|PRIVATE KEY/);
    expect(text).not.toContain(btoa("robot:first-hush"));
  }
  expect(project.stateText()).not.toContain(project.dir);

  // A secret, a size, a type and the cloud-init change, a service comes before the others, and no server is replaced.
  const edit = { dataSize: 20, backupSize: 32, sshAllowFrom: ["192.0.2.0/24"], hetznerInstanceType: "cax21" };
  const rotated = { TOKEN: "second-hush" };
  const edited = await project.up(given({ web: edit, added: true }, rotated));
  const others = edited.steps.filter(({ name }) => !name.startsWith("added"));
  expect(changes(others)).toEqual(
    ["0-base", "0-data", "0-release", "0-server", "0-setup", "0-stop", "firewall"].map(
      (child) => `update web-${child}`,
    ),
  );
  expect(
    others.map(({ name }) => name).filter((name) => /^web-0-(stop|server|setup|base|release)$/.test(name)),
  ).toEqual(["stop", "server", "setup", "base", "release"].map((child) => `web-0-${child}`));
  expect(server?.userData.replace(key, 'ed25519_private: "[secret]"\n')).not.toBe(hostFile("user-data.yaml"));
  const running = hetzner().servers;
  expect(running).toHaveLength(4);
  expect(named(running, web)).toEqual({
    ...server,
    serverType: "cax21",
    labels: { ...server?.labels, "croft/type": "cax21" },
  });
  expect(project.stateText()).not.toContain("second-hush");

  const refused = await project.run(["destroy", "--yes"], { mayFail: true });
  expect(refused.status).not.toBe(0);
  expect(refused.output).toContain("protect");
  expect(hetzner().servers).toEqual(running);

  // A rebuild unmounts before it detaches, and keeps the volumes and addresses. The added service goes.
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
  expect(after.servers.filter(({ name }) => name !== web)).toEqual(before.servers.filter(({ name }) => name !== web));

  await project.destroy();
  expect(Object.values(hetzner()).flat()).toEqual([]);
  expect(fs.readdirSync(path.join(project.dir, "hosts"))).toEqual([]);
});
