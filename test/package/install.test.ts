// Croft as its users get it: installed in a folder outside the checkout, and deployed with `npx croft sandbox`.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { textsOf } from "../support/docs";
import { CURRENT_LTS, ltsNode } from "../support/lts";
import { checkout, copyCheckout, packCopy, run } from "../support/pack";
import { readArguments } from "../support/undocumented";

const work = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "croft-package-")));
const source = path.join(work, "source");

const PROGRAM = `
import { GeneratedSecret, S3Bucket } from "pulumi-croft";
const env = process.env as Record<string, string>;
const bucket = new S3Bucket("uploads", {
  namespace: "default",
  connection: { url: env.CROFT_SANDBOX_S3_URL, tls: { ca: env.CROFT_SANDBOX_S3_CA } },
  credentials: { accessKey: env.CROFT_SANDBOX_S3_ACCESS_KEY, secretKey: env.CROFT_SANDBOX_S3_SECRET_KEY },
});
new GeneratedSecret("db", { namespace: "default", keys: ["password"], age: "30d" });
export const bucketName = bucket.bucketName;
`;
const TYPESCRIPT = {
  "package.json": "{}",
  "Pulumi.yaml": "name: shop\nruntime: nodejs\n",
  "tsconfig.json": JSON.stringify({
    compilerOptions: { strict: true, target: "es2022", module: "node16", skipLibCheck: true, types: ["node"] },
  }),
  "index.ts": PROGRAM,
};

/** Installs the packages in a new folder called shop, beside the files. */
function install(files: Record<string, string>, packages: string[], PATH = process.env.PATH ?? ""): string {
  const dir = path.join(fs.mkdtempSync(path.join(work, "project-")), "shop");
  fs.mkdirSync(dir);
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(dir, name), text);
  // With a CLI in reach, the install script of @pulumi/kubernetes would download its plugin.
  const withoutCli = PATH.split(path.delimiter).filter((folder) => !fs.existsSync(path.join(folder, "pulumi")));
  run(dir, ["npm", "install", "--prefer-offline", "--prefix", ".", ...packages], withoutCli.join(path.delimiter));
  return dir;
}

/** Deploys a project that has the bucket `uploads` and a generated secret. Returns what `pulumi up` printed, and the outputs. */
function deploy(dir: string, { secret = "db", key = "password", namespace = "default", PATH = process.env.PATH } = {}) {
  const script = `pulumi up --yes --policy-pack node_modules/pulumi-croft/policy; echo =====
    pulumi stack output --json --show-secrets; echo =====
    pulumi stack export; echo =====
    kubectl -n ${namespace} get secret ${secret} -o 'jsonpath={.data.${key}}'`;
  const printed = run(dir, ["npx", "croft", "sandbox", "--", "sh", "-ec", script], PATH);
  const [deployed, outputs, state, password] = printed.split("=====\n");
  expect(outputs).toContain('"shop-local-uploads"');
  expect(deployed).toMatch(/Policies:.*croft@v/s);
  expect(Buffer.from(password, "base64").toString()).toMatch(/^[A-Za-z0-9]{32}$/);
  expect(state).toContain("croft:index:S3Bucket");
  for (const text of [password, work, checkout, "file://"]) expect(state).not.toContain(text);
  return { deployed, outputs };
}

/** Runs the example of the guide to unit tests, with no Pulumi CLI in reach. */
function followGuide(dir: string, node: string = process.execPath): void {
  const [program = "", tests = ""] = textsOf("docs/unit-tests.md", "js");
  fs.writeFileSync(path.join(dir, "shop.js"), program);
  fs.writeFileSync(path.join(dir, "shop.test.js"), tests);
  const report = run(dir, [node, "--test", "--test-reporter=tap", "shop.test.js"], "");
  expect(report).toContain(`# pass ${tests.match(/^test\(/gm)?.length}\n# fail 0\n`);
}

let tarball: string;

beforeAll(() => {
  copyCheckout(source);
  run(source, ["git", "init", "-q"]);
  run(source, ["git", "add", "."]);
  run(source, ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "test"]);
  tarball = packCopy(source);
}, 600_000);

afterAll(() => fs.rmSync(work, { recursive: true, force: true }));

test("from npm pack, a TypeScript program deploys, the guide's unit tests pass, and its editor can describe every argument", () => {
  const dir = install(TYPESCRIPT, [tarball, "typescript@5", "@types/node@20"]);
  deploy(dir);
  followGuide(dir);
  const { all, undocumented } = readArguments(path.join(dir, "node_modules/pulumi-croft/dist/components/index.d.ts"));
  expect(undocumented).toEqual([]);
  expect(all).toContain("DockerServiceArgs.hosts.jumpHost.hostKey");
}, 900_000);

test("from a git URL, what croft init writes in an empty folder deploys, on the current Node LTS with the newest Pulumi SDK", () => {
  const node = ltsNode();
  const PATH = [path.dirname(node), process.env.PATH].join(path.delimiter);
  expect(run(work, ["node", "--version"], PATH)).toMatch(new RegExp(`^v${CURRENT_LTS}\\.`));
  const newest = run(work, ["npm", "view", "@pulumi/pulumi", "version"], PATH).trim();
  const dir = install({}, [`git+file://${source}`, "@pulumi/pulumi@latest"], PATH);
  const read = (file: string) => fs.readFileSync(path.join(dir, file), "utf8");
  expect(JSON.parse(read("node_modules/@pulumi/pulumi/package.json")).version).toBe(newest);

  const advice = run(dir, ["npx", "croft", "init"], PATH);
  expect(advice).toContain("npx croft sandbox -- pulumi up --policy-pack node_modules/pulumi-croft/policy");
  expect(advice).not.toContain("npm install");
  const [, schema = ""] = /\$schema=(.*)/.exec(read("cloud.yaml")) ?? [];
  expect(JSON.parse(read(schema)).title).toBe("Croft config");
  expect(run(dir, ["node", "-p", "require('pulumi-croft/cloud.schema.json').title"], PATH)).toBe("Croft config\n");
  const { deployed, outputs } = deploy(dir, { secret: "cookie", key: "key", namespace: "shop", PATH });
  expect(deployed).toMatch(/credentials: \[secret\]\s+summary +: \[secret\]\s+urls +: \{\s+web: "http:/);
  expect(outputs).toMatch(/"credentials": .*"summary": .*"shop-local-main-0"/s);
  expect(deployed + outputs).not.toMatch(/shop-local-(web|db)-0/);
  followGuide(dir, node);
}, 900_000);
