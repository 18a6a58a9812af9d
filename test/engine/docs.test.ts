// The examples that the manual says have been deployed.
import fs from "node:fs";
import path from "node:path";
import { parse, stringify } from "yaml";
import { projectFiles } from "../../cli/init/files";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { changes, checkout, CROFT, createProject, sandboxEnv, type TestProject, uniqueName } from "../support";
import { textsOf } from "../support/docs";
import { bucketNames, minio } from "../support/s3";

const { "index.js": program } = projectFiles("acme");

/** A page's config under a name of its own, with rendered hosts. */
function forSandbox(text: string, name: string): string {
  const config = parse(text) as { hosts?: object };
  return stringify({ ...config, name, hosts: { ...config.hosts, renderTo: "hosts" } });
}

const hetzner = () => readProject(sandboxEnv.CROFT_SANDBOX_DIR);
const ownOf = <T extends { name: string }>(list: T[], cloud: string) =>
  list.filter(({ name }) => name.startsWith(`${cloud}-`));
const hostFile = (project: TestProject, host: string, file: string) =>
  fs.readFileSync(path.join(project.dir, "hosts", host, file), "utf8");

test("the first deployment passes the strict policies, and is taken down as its page says", async () => {
  const cloud = uniqueName("first");
  const [page, unprotected] = textsOf("docs/first-deployment.md", "yaml");
  const store =
    'url: ${env:CROFT_SANDBOX_S3_URL}\n$1region: ${env:CROFT_SANDBOX_S3_REGION}\n$1tls: { ca: "${env:CROFT_SANDBOX_S3_CA}" }';
  const config = forSandbox(page.replace(/( +)url: .*/, `$1${store}`), cloud);
  expect(config).not.toContain("https://");
  const project = createProject({ name: cloud, stack: "prod", program, files: { "cloud.yaml": config } });
  await project.run(["config", "set", "--secret", "secret:backup-access-key", sandboxEnv.CROFT_SANDBOX_S3_ACCESS_KEY]);
  await project.run(["config", "set", "--secret", "secret:backup-secret-key", sandboxEnv.CROFT_SANDBOX_S3_SECRET_KEY]);
  await project.run(["config", "set", "--secret", "secret:chat-url", "https://chat.example/hook"]);

  const { output } = await project.up({ args: ["--policy-pack", "node_modules/pulumi-croft/policy"] });
  expect(output).toContain("https://web.prod.acme.example");
  expect(output).not.toMatch(/\[(advisory|mandatory)\]/);
  expect(ownOf(hetzner().servers, cloud).map(({ serverType }) => serverType)).toEqual(["cx23"]);
  expect(ownOf(hetzner().volumes, cloud).reduce((sum, { size }) => sum + size, 0)).toBe(48);
  expect(hostFile(project, `${cloud}-prod-main-0`, "etc/croft/services/web/container.json")).toMatch(
    /"COOKIE_KEY=.*"DATABASE_URL=/s,
  );

  project.write({ "cloud.yaml": config + unprotected });
  await project.up();
  await project.destroy();
  const { servers, volumes, primaryIps } = hetzner();
  expect(ownOf([...servers, ...volumes, ...primaryIps], cloud)).toEqual([]);
  expect(await bucketNames(minio)).toContain(`${cloud}-prod-backups`);
});

test("the example of a plugin is validated, deployed, changed, and moved to a shared server", async () => {
  const cloud = uniqueName("plugin");
  const [plugin] = textsOf("docs/service-types.md", "js");
  const config = forSandbox(textsOf("docs/service-types.md", "yaml")[0], cloud);
  const project = createProject({ name: cloud, program, files: { "iperf.js": plugin, "cloud.yaml": config } });
  fs.symlinkSync(path.join(checkout, "node_modules/zod"), path.join(project.dir, "node_modules/zod"));
  const host = `${cloud}-test-speed-0`;
  const rules = () => ownOf(hetzner().firewalls, cloud).flatMap((firewall) => firewall.rules);

  project.write({ "wrong.yaml": config.replace("192.0.2.0/24", "office") });
  const refused = await project.exec([...CROFT, "validate", "wrong.yaml"], { mayFail: true });
  expect(refused.output).toMatch(/wrong\.yaml:\d+:\d+: services\[0\]\.clients\[0\]/);
  project.write({ "probe.js": `process.on("exit", () => console.log(/@pulumi/.test(Object.keys(require.cache))));` });
  const accepted = await project.exec([CROFT[0], "-r", "./probe.js", CROFT[1], "validate", "cloud.yaml"]);
  expect(accepted.stdout).toBe("cloud.yaml is valid.\nfalse\n");

  await project.up();
  expect(await project.outputs()).toMatchObject({
    summary: { services: { speed: { type: "iperf", servers: [host] } } },
  });
  expect(rules()).toContainEqual(expect.objectContaining({ port: "5201", sourceIps: ["192.0.2.0/24"] }));
  expect(hostFile(project, host, "etc/croft/firewall.nft")).toContain("ip saddr 192.0.2.0/24 tcp dport 5201 accept");

  project.write({ "cloud.yaml": config.replace(/( +)name: speed/, "$&\n$1port: 5202") });
  const { steps } = await project.up();
  expect(changes(steps)).toEqual(["0-base", "0-release", "firewall"].map((name) => `update platform-speed-${name}`));
  expect(hostFile(project, host, "etc/systemd/system/iperf.service")).toContain("iperf3 --server --port 5202");

  // An exposure scan of one service meets the ports of its neighbours too, even those of one that is declared later.
  const { services, ...rest } = parse(config) as { services: object[] };
  const web = { type: "docker", name: "web", image: "app:1", stateless: true };
  const shared = [web, ...services].map((service) => ({ ...service, server: "main" }));
  project.write({ "cloud.yaml": stringify({ ...rest, servers: [{ name: "main" }], services: shared }) });
  await project.up();
  const { summary } = await project.outputs();
  expect(
    rules()
      .flatMap(({ port }) => port || [])
      .sort(),
  ).toEqual(["22", "443", "5201", "80"]);
  expect(summary.services.web).toMatchObject({ ports: [22, 80, 443, 5201], openPorts: [22, 80, 443] });
});
