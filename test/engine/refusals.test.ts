// Changes that would lose data or strand it, with hosts that are only rendered. No run here has a preview, and each that is
// refused also asks for a new image, which must not be released. Each test starts from what the one before it left.
import fs from "node:fs";
import path from "node:path";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { changes, createProject, CROFT, sandboxEnv, uniqueName } from "../support";
import { minio, s3Client } from "../support/s3";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));`;

const cloud = uniqueName("keep");
const project = createProject({ name: cloud, program });
const { url, ca, accessKey, secretKey } = minio;
const connection = { url, tls: { ca }, credentials: { accessKey, secretKey } };
const container = { type: "docker", image: "app:1" };

const pepper = { name: "pepper", keys: ["key"], rotate: false };

const parts = {
  db: { type: "postgresql", name: "db", databases: [{ name: "shop" }] } as object | null,
  web: { ...container, name: "web", links: ["db"] } as object | null,
  other: { ...container, name: "other", stateless: true } as object | null,
  old: { ...container, name: "old", stateless: true } as object | null,
  bucket: { name: "uploads", connection } as object | null,
  top: { name: cloud, namespace: cloud, secrets: [pepper], hosts: { renderTo: "hosts" } } as object | null,
};

/** `null` removes a part. */
function configure(change: Partial<typeof parts>, keep = true): void {
  const merged = Object.entries(change).map(([name, part]) => [name, part && { ...parts[name], ...part }]);
  const { bucket, top, ...services } = Object.assign(keep ? parts : { ...parts }, Object.fromEntries(merged));
  const config = { ...top, services: Object.values(services).filter(Boolean), s3: { buckets: bucket ? [bucket] : [] } };
  project.write({ "cloud.yaml": JSON.stringify(config) });
}

function atHetzner(): string[] {
  const { servers, volumes, primaryIps } = readProject(sandboxEnv.CROFT_SANDBOX_DIR);
  return [...servers, ...volumes, ...primaryIps]
    .filter(({ name }) => name.startsWith(cloud))
    .map(({ name, id }) => `${name} ${id}`);
}

beforeAll(async () => {
  configure({});
  await project.up();
});

test.each([
  [
    "a stateless service that had data",
    { web: { stateless: true } },
    [/Making it stateless would delete .*web-0-data/],
  ],
  ["a renamed platform", { top: { name: `${cloud}x` } }, [/platform "\S+" would be renamed.*\n.*set the name back/]],
  [
    "a renamed service and a renamed bucket",
    { web: { name: "site" }, bucket: { name: "files" } },
    [/give it "renamedFrom: web"/, /"onDelete: retain".*"bucketName: \S+-uploads" and "mode: adopt"/],
  ],
  [
    "a removed service with data",
    { web: null },
    [/Removing the service "web" would delete .*\n.*put it back with "protect: false", and run pulumi up/],
  ],
  [
    "a renamed database and another major version",
    { db: { databases: [{ name: "till" }], majorVersion: 16 } },
    [/give it "renamedFrom: shop"/, /cannot be downgraded/],
  ],
  [
    "a renamed namespace and a new length of a key that never rotates",
    { top: { namespace: `${cloud}x`, secrets: [{ ...pepper, length: 40 }] } },
    [/The namespace "\S+", with all that is in it, is protected/, /would need a new value for "key"/],
  ],
  ["a smaller volume", { db: { dataSize: 10 } }, [/cannot shrink/]],
])("%s is refused before the first change", async (_, change, messages) => {
  configure({ ...change, other: { image: "app:2" } }, false);
  const { status, output, steps } = await project.up({ mayFail: true });
  expect([status !== 0, changes(steps)]).toEqual([true, []]);
  for (const message of messages) expect(output).toMatch(message);
  expect(output).not.toMatch(/unprotect|\n\s+at /);
});

test("a preview gives the same refusal", async () => {
  configure({ web: null }, false);
  expect((await project.preview({ mayFail: true })).output).toContain('put it back with "protect: false"');
});

test("destroy deletes nothing while anything is protected", async () => {
  const before = await project.resources();
  const { status, output } = await project.destroy({ mayFail: true });
  expect([status !== 0, output]).toEqual([true, expect.stringContaining("set-protect-false-and-run-up")]);
  expect((await project.resources()).map(({ urn }) => urn)).toEqual(before.map(({ urn }) => urn));
});

test("one up removes a stateless service, and renames one with data", async () => {
  const before = atHetzner();
  configure({
    old: null,
    db: { name: "main", renamedFrom: "db" },
    web: { links: ["main"] },
    bucket: { onDelete: "retain" },
  });
  const { steps } = await project.up();
  expect(atHetzner()).toEqual(before.filter((it) => !it.includes("-old-")));
  expect(changes(steps).filter((step) => !step.includes(" p-old"))).toEqual(
    // The base has the name that alerts call the service by.
    ["p-db-0-base", "p-db-firewall", "p-inventory", "p-uploads-bucket", "p-web-0-release"].map(
      (name) => `update ${name}`,
    ),
  );
});

test("a bucket is renamed, and a service with data removed, in the ways that the refusals name", async () => {
  const object = { Bucket: `${cloud}-test-uploads`, Key: "logo" };
  await s3Client(minio).putObject({ ...object, Body: "kept" });
  configure({ bucket: { name: "files", bucketName: object.Bucket, mode: "adopt" }, web: { protect: false } });
  await project.up();
  configure({ web: null });
  await project.up();
  expect(atHetzner().filter((it) => it.includes("-web-"))).toEqual([]);
  await s3Client(minio).headObject(object);
});

describe("in a program", () => {
  const own = createProject({
    env: { CROFT_KIT_PASSPHRASE: "correct horse battery", CONNECTION: JSON.stringify(connection) },
    program: `
      const pulumi = require("@pulumi/pulumi");
      const { DockerService, GeneratedSecret, HostGroup, S3Bucket, ScanType } = require("pulumi-croft");
      const connection = JSON.parse(process.env.CONNECTION);
      const backupBucket = new S3Bucket("backups", { connection, onDelete: "retain" });
      const group = new HostGroup("hosts", { hosts: { renderTo: "hosts" }, protect: false, backupBucket });
      const cases = {
        web: () => ({}),
        link: () => ({ links: [new S3Bucket("uploads", { connection })] }),
        scan: () => void new ScanType("nmap", { namespace: "default", env: { KEY: connection.credentials.secretKey } }),
        template: () => void new GeneratedSecret("s", { namespace: "default", static: { a: "b" }, templates: [{ name: "t", text: connection.credentials.secretKey }] }),
        command: () => ({ command: ["serve", pulumi.interpolate\`--token=\${pulumi.secret("hush")}\`] }),
      };
      if (process.env.CASE) new DockerService("web", { group, image: "app:1", ...cases[process.env.CASE]() });`,
  });
  const croft = (...args: string[]) => own.exec([...CROFT, ...args], { env: { CASE: "web" } });
  const key = async () => (await own.resources()).find(({ name }) => name === "web-backup-key-record")?.outputs.values;

  test.each([
    ["link", /AWS_SECRET_ACCESS_KEY would give the container of DockerService "web" a key that can delete the backups/],
    ["scan", /KEY would give the pods of ScanType "nmap" a key that can delete the backups/],
    ["template", /"t" of GeneratedSecret "s" would give pods a key that can delete the backups/],
    ["command", /command\[1\]: holds a secret.*\n.*put it in environmentVars/],
  ])("a %s that would leak is refused at preview", async (CASE, message) => {
    const { status, output } = await own.preview({ env: { CASE }, mayFail: true });
    expect([status !== 0, output]).toEqual([true, expect.stringMatching(message)]);
    expect(output).not.toMatch(new RegExp(`hush|${secretKey}`));
  });

  test("a kit keeps the backup key of a service that was removed, or is set aside where it cannot be opened", async () => {
    await own.up({ env: { CASE: "web" } });
    const before = await key();
    await croft("kit", "save");
    await own.up();
    expect((await croft("kit", "save")).stdout).not.toContain("was moved to");
    fs.copyFileSync(path.join(own.dir, "croft-kit.test.json"), path.join(own.dir, "copy.json"));
    const env = { CROFT_KIT_PASSPHRASE: "another horse battery" };
    const other = await own.exec([...CROFT, "kit", "save", "--kit", "copy.json"], { env });
    expect(other.stdout).toMatch(/may hold a backup key that the state lacks, so it was moved to copy\.json\.\d+/);

    await croft("adopt", "--yes", "--generate");
    expect([before, await key()]).toEqual([expect.any(Object), before]);
  });
});
