// A marker in every secret input, and a search for them in all that a run writes and prints. Hosts are only rendered here:
// test/system/faults.test.ts searches booted ones.
import fs from "node:fs";
import path from "node:path";
import { z } from "zod";
import { type Field, fieldOf } from "../../components/config/fields";
import { platformSchema } from "../../components/config/schema";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { registry } from "../../components/services/registry";
import {
  CROFT,
  createProject,
  exec,
  kubectl,
  PLAIN_NODE,
  sandboxEnv,
  secretData,
  tempDir,
  uniqueName,
} from "../support";
import { filesUnder, generatedSecrets, leaks, marker, stateFiles, watchArguments } from "../support/leaks";
import { assumeRole, minio } from "../support/s3";

/** The path of every field that is marked as secret, with `*` for any item or key, and a `type` for its entries. */
function secretPaths({ forms, marks }: Field, at: string): string[] {
  if (marks.secret) return [at];
  return forms.flatMap((form) => {
    if (form instanceof z.ZodArray) return secretPaths(fieldOf(form.element), `${at}.*`);
    if (form instanceof z.ZodRecord) return secretPaths(fieldOf(form.valueType), `${at}.*`);
    if (!(form instanceof z.ZodObject)) return [];
    const here = form.shape.type instanceof z.ZodLiteral ? at.replace(/\*$/, String(form.shape.type.value)) : at;
    return Object.entries(form.shape).flatMap(([key, inner]) => secretPaths(fieldOf(inner), `${here}.${key}`));
  });
}

function valuesAt(value: unknown, [step, ...rest]: string[]): unknown[] {
  if (step === undefined) return [value];
  if (typeof value !== "object" || value === null) return [];
  const named = ([key, item]: [string, { type?: unknown }]) =>
    step === "*" || step === (Array.isArray(value) ? item.type : key);
  return Object.entries(value)
    .filter(named)
    .flatMap(([, item]) => valuesAt(item, rest));
}

const UNIT = "[Service]\nExecStart=/bin/agent SECRET\n";
const cloud = uniqueName("leak");
const secrets: Record<string, string> = {};
/** Variables are plain text to Pulumi, so only the field's mark can make one secret. */
const variables: Record<string, string> = {};

function plant(label: string, dress = (value: string) => value, value = marker(label)): string {
  const name = `PLANTED_${Object.keys(variables).length}`;
  secrets[`${label} (${name})`] = value;
  variables[name] = dress(value);
  return `\${env:${name}}`;
}

const given = (label: string, value: string) => plant(label, undefined, value);
const pair = () => ({
  accessKey: plant("accessKey"),
  secretKey: plant("secretKey"),
  // A token has no spaces.
  sessionToken: given("sessionToken", marker("sessionToken").replace(/[^!-~]/g, "")),
});
const planted = (label: string, keys: object) =>
  Object.fromEntries(Object.entries(keys).map(([key, value]) => [key, given(label, value)]));
let temporary: object;
const storeKeys = () => planted("store", temporary);
const url = (label: string) => plant(label, (value) => `https://hooks.test/${encodeURIComponent(value)}`);
const connection = () => ({
  ...{ url: "https://s3.test", credentials: pair() },
  management: { url: minio.url, tls: { ca: minio.ca }, credentials: storeKeys() },
});

/** What every host takes. Anyone on a host can read a unit, so a secret there must be refused, in a run of its own. */
const extras = () => ({
  files: [{ path: `/etc/${uniqueName("agent")}`, content: plant("file"), secret: true }],
  units: [{ name: "agent.service", content: UNIT }],
});
const backup = () => ({ heartbeatUrl: url("heartbeat"), credentials: pair() });
const host = () => ({ backup: backup(), extras: extras() });
const tenant = () => ({ server: "main", backup: backup(), environmentVars: { OWN: "${secret:ordinary}" } });

async function configure() {
  temporary = await assumeRole();
  const folder = tempDir();
  const ca = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca -keyout key -out crt -days 900";
  await exec(["openssl", ...ca.split(" ")], { cwd: folder });
  await exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "jump"], { cwd: folder });
  const read = (name: string) => fs.readFileSync(path.join(folder, name), "utf8");
  const issuer = () => ({ certificate: read("crt"), privateKey: given("issuer", read("key")) });
  const ordinary = "${secret:ordinary}";
  const jumpHost = {
    host: "jump.test",
    user: "ci",
    hostKey: read("jump.pub"),
    privateKey: given("jump", read("jump")),
  };
  const alerts = { webhooks: [url("chat"), { url: url("pager"), format: "ntfy" }], heartbeatUrl: url("monitor") };
  return {
    ...{ name: cloud, namespace: cloud, rootDomain: `${cloud}.example`, environmentVars: { SHARED: ordinary } },
    hosts: { renderTo: "hosts", jumpHost, ...host(), keyRevision: "2", alerts },
    providers: [{ type: "backup_aws_s3", ...planted("backups", await assumeRole()) }],
    servers: [{ name: "main", extras: extras() }],
    services: [
      { type: "postgresql", name: "till", databases: [{ name: "sales" }], ...tenant() },
      { type: "s3", name: "files", buckets: [{ name: "receipts" }], ...tenant() },
      {
        ...{ type: "docker", name: "admin", image: "admin:1", release: ["migrate"], ...tenant() },
        registry: { username: "robot", password: plant("registry") },
        links: ["till", "receipts", "db", "given", "queue"],
        endpoints: [{ containerPort: 80 }],
        access: { basicAuth: [{ username: "ann", password: plant("login") }] },
        jobs: [{ name: "report", schedule: "@daily", command: ["report"] }],
      },
      { type: "valkey", name: "queue", ...host() },
      { type: "postgresql", name: "db", databases: [{ name: "shop" }], environmentVars: { OWN: ordinary }, ...host() },
      { type: "s3", name: "store", buckets: [{ name: "uploads" }], environmentVars: { OWN: ordinary }, ...host() },
      {
        ...{ type: "docker", name: "web", image: "app:1", endpoints: [{ containerPort: 80 }], ...host() },
        ...{ release: ["migrate"], env: { OWN: `a ${ordinary}` } },
        access: { basicAuth: { username: "ann", password: plant("login") } },
        registry: { username: ordinary, password: plant("registry") },
        links: [{ to: "db", plain: true }, { to: "uploads", plain: true }, "crm", "legacy", "given", "results"],
      },
    ],
    externalDatabases: [
      { name: "crm", url: plant("url", (value) => `postgresql://crm:${encodeURIComponent(value)}@crm.test/crm`) },
      { name: "legacy", host: "legacy.test", database: "shop", user: "shop", password: plant("password") },
    ],
    s3: {
      connections: [{ name: "main", ...connection() }],
      buckets: [
        { name: "results", connection: "main" },
        { name: "direct", connection: connection(), credentials: pair() },
        { name: "inline", connection: { inline: connection() } },
      ],
      templates: [
        { name: "one", each: ["a"], connection: connection(), credentials: pair() },
        { name: "two", each: ["b"], connection: { inline: connection() } },
      ],
      secretClasses: [{ name: "keys", ...pair() }],
    },
    secrets: [
      {
        ...{ name: "given", keys: ["key"], static: { text: plant("static") } },
        staticBase64: { bytes: plant("staticBase64", btoa) },
        initial: { data: { key: plant("initial", btoa) } },
        templates: [{ name: "url", url: `https://{{key}}@app.test/${ordinary}` }],
      },
      { name: "signed", type: "kubernetes.io/tls", issuer: issuer() },
      { name: "each", keys: [{ name: "tls", format: "certificate", issuer: issuer() }] },
    ],
    scans: {
      bucket: "results",
      hooks: [{ name: "chat", webhook: { url: url("webhook"), header: { name: "X-Token", value: plant("header") } } }],
      runs: [
        { name: "nightly", scanType: "nmap", parameters: ["db.test"], schedule: "0 3 * * *", env: { OWN: ordinary } },
      ],
    },
  };
}

const program = `
const { GeneratedSecret, loadConfig, Platform } = require("pulumi-croft");
const platform = new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
const alone = new GeneratedSecret("alone", { keys: ["key"], static: { text: process.env.LIBRARY } });
Object.assign(exports, { summary: platform.summary, credentials: platform.credentials });
exports.values = [alone.value("key"), alone.value("text"), platform.secrets.given.value("url")];`;

let config: Awaited<ReturnType<typeof configure>>;
beforeAll(async () => void (config = await configure()));

test("the search finds a marker in each of its forms", () => {
  const value = marker("probe");
  const forms = [
    value,
    JSON.stringify({ value }),
    encodeURIComponent(value),
    ...["", "a", "ab"].map((it) => btoa(it + value)),
  ];
  expect(forms.map((text) => leaks({ value }, { text }).length)).toEqual([1, 1, 1, 1, 1, 1]);
});

test("every field that a schema marks as secret has a marker", () => {
  const paths = [...new Set(secretPaths(fieldOf(platformSchema(registry())), ""))];
  expect(paths).toContain(".services.docker.registry.password");
  const isPlanted = (at: string) =>
    valuesAt(config, at.split(".").slice(1)).some((it) => it === UNIT || /^\$\{env:PLANTED/.test(`${it}`));
  expect(paths.filter((at) => !isPlanted(at))).toEqual([]);
});

test("no marker and no generated secret is in the state, the output, rendered files, user data or arguments", async () => {
  Object.assign(secrets, { ordinary: marker("ordinary"), library: marker("library") });
  const aws = { AWS_ENDPOINT_URL: minio.url, AWS_REGION: minio.region, AWS_CA_BUNDLE: path.join(tempDir(), "ca") };
  fs.writeFileSync(aws.AWS_CA_BUNDLE, minio.ca ?? "");
  // Pulumi is to write every file that it would for a user.
  const env = {
    ...PLAIN_NODE,
    ...variables,
    ...aws,
    LIBRARY: secrets.library,
    CROFT_KIT_PASSPHRASE: "correct horse battery",
  };
  const project = createProject({ name: cloud, program, env, files: { "cloud.yaml": JSON.stringify(config) } });
  const croft = (...args: string[]) => project.exec([...CROFT, ...args]);
  const watcher = watchArguments();
  await project.run(["config", "set", "--secret", "secret:ordinary"], { input: secrets.ordinary });
  const runs = [await project.up({ args: ["--diff"] }), await croft("validate", "cloud.yaml", "--json")];
  Object.assign(secrets, generatedSecrets(await project.resources()));

  // Each value changes, so that a diff has both to show.
  const changed = Object.entries(variables).map(([name, value]) => [name, value.replace(/^[0-9a-f]{20}"/, "$&x")]);
  runs.push(await project.preview({ args: ["--diff", "--refresh"], env: Object.fromEntries(changed) }));
  const spoilt = Object.entries(variables).map(([name, value]) => [name, value.replace(/^(https|postgresql):/, "no ")]);
  const refusal = await project.preview({ env: Object.fromEntries(spoilt), mayFail: true });
  expect(refusal.output).toContain("heartbeatUrl");
  runs.push(refusal, await croft("secrets", "status", "--json"), await croft("kit", "save"));
  project.write({ "cloud.yaml": JSON.stringify(config).replaceAll("agent SECRET", "agent ${secret:ordinary}") });
  const inUnit = await project.preview({ mayFail: true });
  expect(inUnit.output).toContain("the unit agent.service holds a secret");
  runs.push(inUnit);
  watcher.stop();

  const places = {
    ...stateFiles(project.backend),
    ...filesUnder(project.dir),
    "the output": runs.map(({ output }) => output).join(""),
    "Hetzner's records": JSON.stringify(readProject(sandboxEnv.CROFT_SANDBOX_DIR)),
    "the cluster": (await kubectl(["get", "configmaps,cronjobs,jobs", "-n", cloud, "-o", "json"])).stdout,
    arguments: watcher.text(),
  };
  expect(Object.keys(places).join()).toMatch(/\.pulumi\/backups.*\.pulumi\/history.*hosts\/.*container\.json/);
  expect(Object.keys(places).join()).toMatch(/-main-0\/etc\/croft\/services\/admin\/container\.json/);
  expect([places.arguments, places["Hetzner's records"]]).toEqual([
    expect.stringContaining("dynamic-provider"),
    expect.stringContaining("#cloud-config"),
  ]);
  expect(Object.values(secrets)).toContain((await secretData(cloud, "given"))?.text);
  expect(leaks(secrets, places)).toEqual([]);
});
