// The life of the program that the checkout ships, whose sample has an entry of each of the five kinds. It runs in a copy,
// so that it can be edited. Each test starts from what the one before it left.
import fs from "node:fs";
import path from "node:path";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { checkout, exec, getObject, kubectl, sandboxEnv, secretData, tempDir } from "../support";
import { bucketNames, minio, s3Client, useAsWorkload } from "../support/s3";

const dir = tempDir();
const file = (name: string) => path.join(dir, name);
const run = (command: string[], mayFail = false) => exec(command, { cwd: dir, mayFail });
const pulumi = (args: string[], mayFail = false) => run(["pulumi", ...args, "--non-interactive"], mayFail);

function edit(name: string, from: string, to: string): () => void {
  const before = fs.readFileSync(file(name), "utf8");
  expect(before).toContain(from);
  fs.writeFileSync(file(name), before.replace(from, to));
  return () => fs.writeFileSync(file(name), before);
}

async function preview(stack: string, ...args: string[]) {
  const { stdout } = await pulumi(["preview", "--json", "--stack", stack, ...args]);
  const steps: { op: string; urn: string; newState?: { inputs?: Record<string, unknown> } }[] =
    JSON.parse(stdout).steps;
  return steps
    .filter(({ op }) => op !== "same")
    .map(({ op, urn, newState }) => ({ op, name: urn.split("::").at(-1), inputs: newState?.inputs }));
}

/** The names of all that the platform has at Hetzner. */
function atHetzner(): string[] {
  const lists = Object.values(readProject(sandboxEnv.CROFT_SANDBOX_DIR)).filter(Array.isArray);
  return lists.flatMap((list) => list.map(({ name }) => name).filter((name) => name.startsWith("acme-local")));
}

let guid: string;
const displayName = async () =>
  (await getObject("v1", "ConfigMap", "acme", guid))?.metadata.annotations["croft/display-name"];

beforeAll(() => {
  const parts = [
    "bin",
    "cli",
    "components",
    "dist",
    // Not a link: Pulumi records the real path of its SDK in the state, and a link would lead back to the checkout.
    "node_modules",
    "policy",
    "sandbox",
    "scripts",
    "stacks",
    "Pulumi.yaml",
    "package.json",
    "package-lock.json",
    "tsconfig.json",
  ];
  for (const part of parts)
    fs.cpSync(path.join(checkout, part), file(part), { recursive: true, verbatimSymlinks: true });
});

test("a config with three mistakes gets three located messages, and nothing is deployed", async () => {
  const undo = edit("stacks/cloud.yaml", "    age: 30d", "    age: soon\n    lenght: 3");
  edit("stacks/cloud.yaml", "connection: main", "connection: mian");
  const { status, output } = await run(["npm", "start"], true);
  undo();
  expect(status).toBe(1);
  expect(new Set(output.match(/cloud\.yaml:\d+:\d+/g)).size).toBe(3);
  expect(output).not.toMatch(/^\s+at /m);
  expect(atHetzner()).toEqual([]);
  expect(await getObject("v1", "Namespace", undefined, "acme")).toBeUndefined();
});

test("npm start deploys the local stack, and no secret shows in its output or state", async () => {
  const { output } = await run(["npm", "start"]);
  expect(output).toMatch(/service +web +on acme-local-web-0/);
  const { stdout: version } = await pulumi(["version"]);
  expect(output.includes("can corrupt the state")).toBe(Number(version.split(".")[1]) < 131);
  expect(atHetzner()).toEqual(
    expect.arrayContaining(["acme-local-web-0", "acme-local-web-0-data", "acme-local-web-0-backup"]),
  );
  expect((await getObject("batch/v1", "CronJob", "acme", "perimeter-scan"))?.spec).toMatchObject({
    schedule: "0 3 * * *",
    suspend: false,
  });

  const { stdout } = await kubectl(["-n", "acme", "get", "secret", "cookie-key", "-o", "jsonpath={.data.key}"]);
  const key = Buffer.from(stdout, "base64").toString();
  expect(key).toMatch(/^[A-Za-z0-9]{32}$/);
  expect(await secretData("acme", "cookie-key")).toEqual({ key, algorithm: "HS256" });
  expect(await useAsWorkload("acme", "uploads-bucket", "a.txt")).toEqual({ wrote: true, read: "hello" });
  guid = /guid +sales +([0-9a-f-]{36})$/m.exec(output)?.[1];
  expect(await displayName()).toBe("Sales");

  const state = fs.readFileSync(
    path.join(sandboxEnv.CROFT_SANDBOX_DIR, "pulumi/state/.pulumi/stacks/croft/local.json"),
    "utf8",
  );
  const hosts = (await run(["grep", "-rh", "", sandboxEnv.CROFT_SANDBOX_HOSTS_DIR])).stdout;
  for (const secret of [key, minio.secretKey, minio.accessKey, "PRIVATE KEY-----\\nb3Bl"]) {
    for (const form of [secret, Buffer.from(secret).toString("base64")])
      expect(state + output + hosts).not.toContain(form);
  }
  expect(state).not.toContain(path.dirname(dir));
  expect(state).not.toContain(checkout);
  expect(state).not.toContain("project:///../");
  expect(fs.readFileSync(file("stacks/Pulumi.local.yaml"), "utf8")).not.toContain("encryptionsalt");
});

test("a second npm start changes nothing", async () => {
  const { output } = await run(["npm", "start"]);
  expect(output).toMatch(/Resources:\s+\d+ unchanged/);
  expect(output).not.toMatch(/\d+ (created|updated|replaced|deleted)/);
});

test("after one edit, preview shows that change and no other", async () => {
  const undo = edit("stacks/cloud.yaml", "0 3 * * *", "0 4 * * *");
  const steps = await preview("local").finally(undo);
  expect(steps).toMatchObject([
    { op: "update", name: "platform-perimeter-cronjob", inputs: { spec: { schedule: "0 4 * * *" } } },
  ]);
});

test("dev and prod preview with their own names and connections, from the sources as they are now, and prod under the strict policies", async () => {
  const undo = edit("components/scans/native/objects.ts", '"Forbid"', '"Replace"');
  const [dev, prod] = [await preview("dev"), await preview("prod", "--policy-pack", "policy")];
  undo();
  const inputs = (steps: typeof dev, name: string) => steps.find((step) => step.name === name)?.inputs;
  expect(inputs(dev, "platform-uploads-bucket")).toMatchObject({
    bucketName: "acme-dev-uploads",
    endpoint: { url: "https://s3.dev.acme.example" },
  });
  expect(inputs(prod, "platform-uploads-bucket")).toMatchObject({
    bucketName: "acme-prod-uploads",
    endpoint: { url: "https://s3.acme.example" },
  });
  expect(inputs(dev, "platform-web-0-server")).toMatchObject({ name: "acme-dev-web-0" });
  expect(inputs(dev, "platform-web-1-server")).toBeUndefined();
  expect(inputs(prod, "platform-web-1-server")).toMatchObject({ name: "acme-prod-web-1" });
  expect(inputs(dev, "platform-perimeter-cronjob")).toMatchObject({ metadata: { namespace: "acme-dev" } });
  expect(JSON.stringify(inputs(dev, "platform-perimeter-cronjob"))).toContain("Replace");
});

test("one up changes something of each kind, and keeps the servers, the objects and the GUID", async () => {
  const [hetzner, { key }] = [atHetzner(), await secretData("acme", "cookie-key")];
  edit("stacks/cloud.yaml", "app:v1", "app:v2");
  edit("stacks/cloud.yaml", "after: 7d", "after: 9d");
  edit("stacks/cloud.yaml", "    age: 30d\n", "    age: 30d\n    revision: 2\n");
  edit("stacks/cloud.yaml", "displayName: Sales", "displayName: Marketing");
  edit("stacks/cloud.yaml", "0 3 * * *", "0 5 * * *");
  await pulumi(["up", "--yes", "--skip-preview", "--stack", "local"]);

  const Bucket = "acme-local-uploads";
  expect(atHetzner()).toEqual(hetzner);
  expect((await run(["grep", "-rh", "/app:", sandboxEnv.CROFT_SANDBOX_HOSTS_DIR])).stdout).toContain("app:v2");
  expect((await s3Client(minio).getBucketLifecycleConfiguration({ Bucket })).Rules).toMatchObject([
    { Expiration: { Days: 9 } },
  ]);
  await s3Client(minio).headObject({ Bucket, Key: "a.txt" });
  expect((await secretData("acme", "cookie-key")).key).toMatch(new RegExp(`^(?!${key})[A-Za-z0-9]{32}$`));
  expect(await displayName()).toBe("Marketing");
  expect((await getObject("batch/v1", "CronJob", "acme", "perimeter-scan")).spec.schedule).toBe("0 5 * * *");
});

test("destroy is refused until protection is lifted, and then leaves only what is to be retained", async () => {
  const before = atHetzner();
  const refused = await pulumi(["destroy", "--yes", "--stack", "local"], true);
  expect(refused.status).not.toBe(0);
  expect(refused.output).toMatch(/protect/);
  expect(atHetzner()).toEqual(before);
  await s3Client(minio).headObject({ Bucket: "acme-local-uploads", Key: "a.txt" });

  edit("stacks/cloud.yaml", "protect: true", "protect: false");
  edit("stacks/cloud.yaml", "      connection: main\n", "      connection: main\n      onDelete: empty\n");
  edit("stacks/cloud.yaml", "  buckets:\n", "  buckets:\n    - { name: kept, connection: main, onDelete: retain }\n");
  await pulumi(["up", "--yes", "--skip-preview", "--stack", "local"]);
  await pulumi(["destroy", "--yes", "--skip-preview", "--stack", "local"]);
  expect(atHetzner()).toEqual([]);
  expect((await bucketNames(minio)).filter((name) => name.startsWith("acme-"))).toEqual([
    "acme-local-findings",
    "acme-local-kept",
  ]);
  expect(await getObject("v1", "Namespace", undefined, "acme")).toBeUndefined();
});
