// A lost state, with hosts that are only rendered. The system tests do the same with hosts that run.
import fs from "node:fs";
import path from "node:path";
import { backupKeysIn } from "../../components/services/state";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { onPath } from "../../sandbox/tools";
import { changes, checkout, CROFT, createProject, exec, getObject, kube, sandboxEnv, secretData } from "../support";
import { type ExecOptions, tempDir, type TestProject, uniqueName } from "../support";
import { bucketNames, minio } from "../support/s3";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
const { summary, credentials } = new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
Object.assign(exports, { summary, credentials });`;

const croft = (project: TestProject, args: string[], options?: ExecOptions) =>
  project.exec([...CROFT, ...args], { mayFail: true, ...options });

function atHetzner(cloud: string) {
  const { lastId: _, ...all } = readProject(sandboxEnv.CROFT_SANDBOX_DIR);
  return Object.values(all).flatMap((list) => list.filter(({ labels }) => labels["croft/cloud"] === cloud));
}

describe("with the default store", () => {
  const cloud = uniqueName("kit");
  const project = createProject({ name: cloud, program, env: { CROFT_KIT_PASSPHRASE: "correct horse battery" } });
  const kit = path.join(project.dir, "croft-kit.test.json");
  const configure = ({ revision = 1, displayName = "Sales", protect = true, wiki = false } = {}) => {
    const { url, ca, accessKey, secretKey } = minio;
    const connection = { url, tls: { ca }, credentials: { accessKey, secretKey } };
    const app = { type: "docker", image: "app:1", endpoints: [{ containerPort: 80 }] };
    const config = {
      ...{ name: cloud, namespace: cloud, rootDomain: `${cloud}.example`, protect, hosts: { renderTo: "hosts" } },
      providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
      servers: [{ name: "main" }],
      services: [
        { ...app, name: "web" },
        { type: "postgresql", name: "db", server: "main", databases: [{ name: "shop" }] },
        { ...app, name: "site", server: "main", links: ["db", "web"] },
        { ...app, name: "wiki", server: "main", enabled: wiki },
      ],
      s3: { buckets: [{ name: "backups", connection, generateName: true }] },
      secrets: [{ name: "cookie", keys: ["key"], age: "30d", revision }],
      guids: [{ name: "space", displayName, resource: { apiVersion: "v1", kind: "ConfigMap" } }],
    };
    project.write({ "cloud.yaml": JSON.stringify(config) });
  };
  const buckets = async () => (await bucketNames(minio)).filter((name) => name.startsWith(cloud));
  async function world() {
    const { items } = await kube().request("GET", `/api/v1/namespaces/${cloud}/configmaps`);
    const objects = items.map(({ metadata }) => `${metadata.name} ${metadata.uid}`).filter((it) => !/^kube-/.test(it));
    return { hetzner: atHetzner(cloud), objects, buckets: await buckets(), cookie: await secretData(cloud, "cookie") };
  }
  async function backupKeys() {
    const { stdout } = await project.run(["stack", "export", "--show-secrets"]);
    return Object.fromEntries(backupKeysIn(JSON.parse(stdout).deployment.resources));
  }
  let keys: Record<string, string>;
  let before: Awaited<ReturnType<typeof world>>;

  test("the kit is missing, then current, then out of date after a rotation, and shows no secret", async () => {
    configure({ wiki: true });
    await project.up();
    keys = await backupKeys();
    expect(Object.keys(keys).sort()).toEqual(
      ["db", "site", "web", "wiki"].map((it) => `${cloud}-test-${it}-backup-key`),
    );
    expect((await croft(project, ["status"])).stdout).toContain("croft-kit.test.json is missing");
    expect(await croft(project, ["kit", "save"], { env: { CROFT_KIT_PASSPHRASE: "short" } })).toMatchObject({
      status: 1,
    });
    const saved = await croft(project, ["kit", "save", "--json"]);
    const { savedAt } = JSON.parse(fs.readFileSync(kit, "utf8"));
    expect([saved.status, JSON.parse(saved.stdout)]).toEqual([
      0,
      { file: expect.stringContaining("croft-kit."), savedAt },
    ]);
    expect(await croft(project, ["kit", "check"])).toMatchObject({ status: 0 });
    configure({ revision: 2 });
    const ofKeys = changes((await project.up()).steps).filter((step) => step.includes("backup-key"));
    expect(ofKeys.filter((step) => !step.startsWith("delete p-wiki-"))).toEqual([]);
    expect(await croft(project, ["kit", "check"])).toMatchObject({
      status: 2,
      stdout: expect.stringContaining("out of date"),
    });
    await croft(project, ["kit", "save"]);
    before = await world();
    for (const form of [String, btoa]) expect(fs.readFileSync(kit, "utf8")).not.toContain(form(before.cookie.key));
  });

  test("on an empty state, up stops, and adopt refuses to go on without the kit", async () => {
    fs.rmSync(project.stateFile);
    const stopped = await project.preview({ mayFail: true });
    expect([stopped.status !== 0, stopped.output]).toEqual([true, expect.stringContaining("run `croft adopt`")]);

    const bare = await croft(project, ["adopt", "--yes"], { env: { CROFT_KIT: "elsewhere.json" } });
    expect(bare.status).toBe(1);
    for (const name of [
      "p-cookie",
      "p-space-id",
      "p-backups-suffix",
      "p-web-backup-key",
      "p-hosts-key",
      "p-db-backup-key",
      "p-main-0-host-key",
    ]) {
      expect(bare.stderr).toContain(`\n  ${name}\n`);
    }
    const wrong = await croft(project, ["adopt", "--yes"], { env: { CROFT_KIT_PASSPHRASE: "wrong horse battery" } });
    expect([wrong.status, wrong.stderr]).toEqual([1, expect.stringContaining("does not open with that passphrase")]);
    expect([await project.resources(), await world()]).toEqual([[], before]);
  });

  test("adopt neither duplicates nor deletes anything, keeps the key of a removed service, and the stack can be changed and destroyed after it", async () => {
    expect(await croft(project, ["adopt"], { input: "adopt\n" })).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("The state is rebuilt.\n"),
    });
    expect([await world(), await backupKeys()]).toEqual([before, keys]);
    expect(changes((await project.preview()).steps)).toEqual([]);
    for (const form of [String, btoa]) expect(project.stateText()).not.toContain(form(before.cookie.key));
    expect(await croft(project, ["kit", "check"])).toMatchObject({ status: 0 });

    configure({ revision: 3, displayName: "Marketing", protect: false, wiki: true });
    await project.up();
    expect(await backupKeys()).toEqual(keys);
    const { summary } = await project.outputs();
    const { metadata } = await getObject("v1", "ConfigMap", cloud, summary.guids.space);
    expect(Object.values(metadata.annotations)).toContain("Marketing");
    expect(await secretData(cloud, "cookie")).not.toEqual(before.cookie);

    await project.destroy();
    expect([atHetzner(cloud), await buckets()]).toEqual([[], before.buckets]);
  });
});

test("a kit for a public key opens with its identity, and is set aside when the stack begins anew", async () => {
  const config = { name: "acme", secrets: [{ name: "db", keys: ["password"] }] };
  const own = `${program.replace("{ summary, credentials } =", "{ secrets } =").split("Object.assign")[0]}
    exports.password = secrets.db.value("password");`;
  const project = createProject({ program: own, files: { "cloud.yaml": JSON.stringify(config) } });
  const keygen = `import * as age from "age-encryption";
    const identity = await age.generateIdentity();
    console.log(identity, await age.identityToRecipient(identity));`;
  const { stdout } = await exec([process.execPath, "--input-type=module", "-e", keygen], { cwd: checkout });
  const [identity, recipient] = stdout.trim().split(" ");
  project.write({ "key.txt": `# a comment\n${identity}\n` });
  await project.up();
  const first = await project.outputs();
  await croft(project, ["kit", "save", "-r", recipient]);

  // Nothing exists outside this state, so nothing stops an up that generates another password.
  fs.rmSync(project.stateFile);
  await project.up();
  const [, aside] =
    /was moved to (\S+)\.\n/.exec((await croft(project, ["kit", "save", "-r", recipient])).stdout) ?? [];
  const adopted = await croft(project, ["adopt", "-y", "--kit", aside, "--identity", "key.txt", "--json"]);
  expect([adopted.status, JSON.parse(adopted.stdout)]).toEqual([0, { found: [], created: [], pendingLosses: [] }]);
  expect(await project.outputs()).toEqual(first);
});

(onPath("pass") ? test : test.skip)("with pass installed, a Solidblocks file is adopted with no kit", async () => {
  const env = { GNUPGHOME: tempDir(), PASSWORD_STORE_DIR: tempDir() };
  await exec(["gpg", "--batch", "--passphrase", "", "--quick-generate-key", "test@example.org", "future-default"], {
    env,
  });
  await exec(["pass", "init", "test@example.org"], { env });
  const cloud = uniqueName("pass");
  const config = {
    ...{ name: cloud, hosts: { renderTo: "hosts" } },
    providers: [{ type: "pass" }, { type: "backup_aws_s3", region: "eu-central-1" }],
    services: [{ type: "postgresql", name: "db", databases: [{ name: "shop" }] }],
  };
  const project = createProject({ name: cloud, program, env, files: { "cloud.yaml": JSON.stringify(config) } });
  try {
    await project.up();
    const before = [atHetzner(cloud), await project.outputs()];
    expect(await bucketNames(minio)).toContain(`${cloud}-test-backup`);
    expect(atHetzner(cloud).filter(({ name }) => name.endsWith("-backup"))).toEqual([]);
    expect((await croft(project, ["kit", "check"])).stdout).toContain("needs no recovery kit");

    fs.rmSync(project.stateFile);
    const stopped = await project.up({ mayFail: true });
    expect([stopped.status !== 0, stopped.output]).toEqual([true, expect.stringContaining("run `croft adopt`")]);
    expect(await croft(project, ["adopt", "--yes"])).toMatchObject({ status: 0 });
    expect([atHetzner(cloud), await project.outputs()]).toEqual(before);
  } finally {
    await exec(["gpgconf", "--kill", "gpg-agent"], { env });
  }
});
