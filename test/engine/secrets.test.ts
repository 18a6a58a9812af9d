// A secret's life on the real engine and API server.
import type { ClientRequest } from "node:http";
import https from "node:https";
import { newAuthority } from "../../sandbox/world/certificates";
import {
  applyObject,
  changes,
  CROFT,
  createNamespace,
  createProject,
  eventually,
  getObject,
  kube,
  secretData,
} from "../support";
import { expectNoTrace } from "../support/secrets";

const PREFIX = "generator.secrets.gitlab.com/";
const HOUR = 3_600_000;
const [ca, otherCa] = [newAuthority(), newAuthority()];
const project = createProject({
  program: `
    const k8s = require("@pulumi/kubernetes");
    const { GeneratedSecret } = require("pulumi-croft");
    const { namespace, age, db, issuer, frozen } = JSON.parse(process.env.SETTINGS);

    const secret = new GeneratedSecret("db", {
      namespace,
      keys: [{ name: "password", age, overlap: "1h" }, { name: "apply", rotate: false }, ...db.keys],
      static: { username: "a@b", empty: "" },
      templates: [{ name: "url", url: "postgres://{{username}}:{{password}}@db" }, { name: "user", json: ["{{username}}"] }],
      protect: false,
    });
    const labels = { app: "web" };
    const containers = [{ name: "web", image: "web", envFrom: [{ secretRef: { name: secret.secretName } }] }];
    new k8s.apps.v1.Deployment("web", {
      metadata: { name: "web", namespace, annotations: { "pulumi.com/skipAwait": "true" } },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels, annotations: secret.podAnnotations }, spec: { containers } } },
    });

    new GeneratedSecret("ssh", { namespace, type: "kubernetes.io/ssh-auth", age });
    const login = { namespace, static: { username: "a@b" }, age };
    new GeneratedSecret("basic", { ...login, type: "kubernetes.io/basic-auth", format: "base64url" });
    new GeneratedSecret("pull", { ...login, type: "kubernetes.io/dockerconfigjson", registries: ["r.example"] });
    new GeneratedSecret("cert", { namespace, type: "kubernetes.io/tls", issuer });
    new GeneratedSecret("frozen", { namespace, keys: ["token"], ...frozen });
    new GeneratedSecret("helm", { namespace, adopt: true, keys: ["kept", "blank", "marked"], placeholders: ["changeme"] });
    exports.offCluster = new GeneratedSecret("vm", { keys: [{ name: "id", format: "uuid" }] }).value("id");`,
});

let settings: Record<string, unknown> & { namespace: string };
let first: Record<string, Record<string, string>>;
let transcript = "";
let watched = "";
let watch: ClientRequest;

async function pulumi(command: "up" | "preview" | "destroy", change = {}, mayFail = false) {
  Object.assign(settings, change);
  const result = await project[command]({ env: { SETTINGS: JSON.stringify(settings) }, args: ["--diff"], mayFail });
  transcript += result.output;
  return result;
}
const data = (name: string) => secretData(settings.namespace, name);
const all = async () =>
  Object.fromEntries(
    await Promise.all(
      ["db", "ssh", "cert", "frozen", "helm", "basic", "pull"].map(async (name) => [name, await data(name)]),
    ),
  );
const deployment = () => getObject("apps/v1", "Deployment", settings.namespace, "web");
const status = (...args: string[]) =>
  project.exec([...CROFT, "secrets", "status", "-s", "test", ...args], {
    mayFail: true,
  });

/** The login Secrets have their types, and the registry's file has the present password. */
async function expectLogins({ basic, pull }: typeof first): Promise<void> {
  expect(basic).toEqual({ username: "a@b", password: expect.stringMatching(/^[\w-]{43}$/) });
  expect(JSON.parse(pull[".dockerconfigjson"])).toEqual({
    auths: { "r.example": { username: "a@b", password: pull.password, auth: btoa(`a@b:${pull.password}`) } },
  });
  const live = await Promise.all(["basic", "pull"].map((name) => getObject("v1", "Secret", settings.namespace, name)));
  expect(live.map(({ type }) => type)).toEqual(["kubernetes.io/basic-auth", "kubernetes.io/dockerconfigjson"]);
}

async function annotations(name: string) {
  const { metadata } = await getObject("v1", "Secret", settings.namespace, name);
  return Object.fromEntries(
    Object.entries(metadata.annotations).map(([key, value]) => [key.replace(PREFIX, ""), value]),
  );
}

beforeAll(async () => {
  const namespace = await createNamespace();
  settings = { namespace, age: "1h", db: { keys: ["gone"] }, issuer: { certificate: ca.cert, privateKey: ca.key } };
  const stringData = { kept: "from-the-chart", blank: "", marked: "changeme", other: "not ours" };
  const lastApplied = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ stringData }) };
  await applyObject({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "helm", namespace, annotations: lastApplied },
    stringData,
  });
  const [{ server }, options] = [kube().connection, await kube().connection.options()];
  // With no version, a watch fails unless the server's cache reaches etcd's newest one, and etcd 3.4 does not report that.
  const url = `${server}/api/v1/namespaces/${namespace}/secrets?watch=true&resourceVersion=0`;
  watch = https.get(url, { ...options, agent: false }, (events) =>
    events.on("data", (chunk) => (watched += chunk)).on("error", () => undefined),
  );
  expect(await eventually(() => watched)).toMatch(/^{"type":"ADDED"/);
});
afterAll(() => watch.destroy());

test("the first up generates, takes over and fills, and the workload comes only after its values", async () => {
  await pulumi("up");
  first = await all();
  const word = expect.stringMatching(/^[A-Za-z0-9]{32}$/);
  expect(first.db).toEqual({
    password: word,
    apply: word,
    gone: word,
    username: "a@b",
    empty: "",
    url: `postgres://a%40b:${first.db.password}@db`,
    user: '["a@b"]',
  });
  await expectLogins(first);
  expect(first.helm).toEqual({ kept: "from-the-chart", blank: word, marked: word, other: "not ours" });
  const live = await annotations("db");
  expect(live).toMatchObject({
    status: "generated",
    "regenerated-times": "0",
    touch: "true",
    keys: "password,apply,gone",
    length: "32",
  });
  expect(live).not.toHaveProperty("regenerated-at");
  const { history } = (await project.resources()).find(({ name }) => name === "db-record").outputs;
  expect(live["generated-at"].slice(0, 19)).toBe(history.generatedAt.slice(0, 19));
  const secret = await getObject("v1", "Secret", settings.namespace, "db");
  expect(Number((await deployment()).metadata.resourceVersion)).toBeGreaterThan(
    Number(secret.metadata.resourceVersion),
  );
  expect((await project.outputs()).offCluster).toMatch(
    /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/,
  );
});

test("a second up changes nothing", async () => {
  expect(changes((await pulumi("up")).steps)).toEqual([]);
  expect(await status("--check")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/\/db +password +generated +\d.* in \d+m/),
  });
  const { since, dueAt } = JSON.parse((await status("--json")).stdout).find(({ key }) => key === "password");
  expect(Date.parse(dueAt) - Date.parse(since)).toBe(HOUR);
});

test("once the age is up, preview shows a change to those keys alone", async () => {
  await pulumi("up", { age: "50m", frozen: { age: "1s", touch: false } });
  expect(await all()).toEqual(first);
  project.backdate(
    ["db", "ssh", "basic", "pull"].flatMap((name) => [`${name}-clock`, `${name}-record`]),
    HOUR,
  );
  expect(await status("--check")).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(/password +generated .* due for/),
  });

  const { steps } = await pulumi("preview");
  expect(changes(steps).filter((line) => !line.includes(" ssh-"))).toEqual([
    ...["basic", "db", "pull"].map((name) => `replace ${name}-key+password`),
    ...["basic", "db", "pull"].flatMap((name) =>
      ["clock", "content", "record"].map((part) => `update ${name}-${part}`),
    ),
    "update web",
  ]);
  const changedData = Object.keys(steps.find(({ name }) => name === "db-content").diff).filter((key) =>
    key.startsWith("data"),
  );
  expect(changedData.sort()).toEqual(["data.password", "data.url", 'data["password.previous"]']);
  expect(await all()).toEqual(first);
});

test("a plain up then rotates them once, keeps the previous value, and rolls the workload", async () => {
  const before = await deployment();
  await pulumi("up");
  const now = await all();
  const { password } = now.db;
  expect(password).not.toBe(first.db.password);
  expect(now.db).toEqual({
    ...first.db,
    password,
    "password.previous": first.db.password,
    url: `postgres://a%40b:${password}@db`,
  });
  expect(now.ssh["ssh-privatekey"]).not.toBe(first.ssh["ssh-privatekey"]);
  await expectLogins(now);
  for (const name of ["basic", "pull"]) expect(now[name].password).not.toBe(first[name].password);
  expect([now.frozen, now.helm, now.cert]).toEqual([first.frozen, first.helm, first.cert]);
  expect(await annotations("db")).toMatchObject({
    status: "regenerated",
    "regenerated-times": "1",
    "regenerated-at": expect.stringMatching(/Z$/),
  });
  expect((await deployment()).metadata.generation).toBe(before.metadata.generation + 1);
});

test("adding, removing and demanding keys leaves the others alone, and a failed generation leaves the old values", async () => {
  const { gone, ...before } = await data("db");
  const change = {
    age: "1h",
    db: { keys: [{ name: "pin", alphabet: "01" }] },
    frozen: { revision: 2 },
    issuer: { certificate: otherCa.cert, privateKey: ca.key },
  };
  const { status: exit, output } = await pulumi("up", change, true);
  expect(await data("db")).toEqual({ ...before, pin: expect.stringMatching(/^[01]{32}$/) });
  expect(await annotations("db")).toMatchObject({ "regenerated-times": "1" });
  expect((await data("frozen")).token).not.toBe(first.frozen.token);

  expect(exit).not.toBe(0);
  expect(output).not.toMatch(/^\s+at /m);
  expect(output).toContain("private key does not match its certificate");
  expect(await data("cert")).toEqual(first.cert);
  expect(await annotations("cert")).toMatchObject({ status: "failed" });
  expect(await status("--check")).toMatchObject({ status: 2, stdout: expect.stringMatching(/\/cert +tls +failed/) });

  await pulumi("up", { issuer: { certificate: otherCa.cert, privateKey: otherCa.key } });
  expect((await data("cert"))["ca.crt"]).toBe(otherCa.cert);
  expect(await annotations("cert")).toMatchObject({ status: "regenerated" });
});

test("the watch saw no delete and no empty value, and no value or hash of one is anywhere in the clear", async () => {
  const events = watched
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.filter(({ type }) => type === "DELETED")).toEqual([]);
  const ours = events.map(({ object }) => object).filter(({ metadata }) => metadata.annotations?.[`${PREFIX}status`]);
  expect(ours.length).toBeGreaterThan(8);
  const entries = events.flatMap(({ object }) =>
    object.metadata.name === "helm" && !ours.includes(object) ? [] : Object.entries<string>(object.data ?? {}),
  );
  expect(entries.filter(([key, value]) => key !== "empty" && !value)).toEqual([]);
  // After its creation, a Secret is never without its values.
  expect(events.filter(({ type, object }) => type === "MODIFIED" && !ours.includes(object))).toEqual([]);

  const values = entries
    .filter(([key]) => !["username", "user", "empty", "other", "ca.crt"].includes(key))
    .map(([, value]) => atob(value));
  const metadata = JSON.stringify([
    await deployment(),
    ours.filter(({ metadata }) => metadata.name !== "helm").map(({ metadata }) => metadata),
  ]);
  expectNoTrace(values, project.stateText() + transcript + metadata + (await status("--json")).output);
});

test("destroy deletes the Secrets, but leaves the adopted one whole", async () => {
  await pulumi("destroy");
  expect(await all()).toEqual({ helm: first.helm });
});
