import fs from "node:fs";
import path from "node:path";
import { type Caller, kubeCaller } from "../../components/guid/caller";
import { DuplicateGuidError, GuidLocator } from "../../components/guid/locator";
import { deriveGuid } from "../../components/guid/derive";
import {
  applyObject,
  changes,
  CROFT,
  createNamespace,
  createProject,
  deleteObject,
  eventually,
  exec,
  getObject,
  kube,
  sandboxEnv,
  tempDir,
  uniqueName,
} from "../support";

const V4 = "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}";
const RBAC = "rbac.authorization.k8s.io/v1";
const TYPE = { apiVersion: "v1", plural: "configmaps" };
const croft = (args: string[]) => exec([...CROFT, ...args], { mayFail: true });

let [a, b, hidden] = ["", "", ""];
let tokens: { wide: string; narrow: string };

/** A service account that may read and create ConfigMaps in those namespaces, or in all. Returns its token. */
async function user(namespaces?: string[]): Promise<string> {
  const name = uniqueName("user");
  const account = await applyObject({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace: a } });
  await applyObject({
    apiVersion: RBAC,
    kind: "ClusterRole",
    metadata: { name },
    rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "create"] }],
  });
  const binding = {
    apiVersion: RBAC,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
    subjects: [{ kind: "ServiceAccount", name, namespace: a }],
  };
  for (const namespace of namespaces ?? [undefined])
    await applyObject({
      ...binding,
      kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
      metadata: { name, namespace },
    });
  const { status } = await kube().request(
    "POST",
    `/api/v1/namespaces/${a}/serviceaccounts/${account.metadata.name}/token`,
    { body: { spec: {} } },
  );
  const caller = kubeCaller({ kubeconfig: sandboxEnv.KUBECONFIG, token: status.token });
  await eventually(async () => (await caller.request("GET", `/api/v1/namespaces/${b}/configmaps`)).status === 200);
  return status.token;
}

/** A real caller whose requests are noted. `sent()` returns those since it was last called. */
function counted(token: string, namespaces?: string[]): Caller & { sent(): string[] } {
  const caller = kubeCaller({ kubeconfig: sandboxEnv.KUBECONFIG, token });
  const requests: string[] = [];
  return {
    namespaces,
    sent: () => requests.splice(0),
    async request(method, url, body) {
      const answer = await caller.request(method, url, body);
      requests.push(`${method === "POST" ? "create" : url.includes("?") ? "list" : "get"} ${answer.status}`);
      return answer;
    },
  };
}

const place = (namespace: string, name = crypto.randomUUID()) =>
  applyObject({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace } });

beforeAll(async () => {
  [a, b, hidden] = await Promise.all([createNamespace(), createNamespace(), createNamespace()]);
  tokens = { wide: await user(), narrow: await user([a, b]) };
});

test("a GUID stays the same across updates, and its display name changes in place", async () => {
  const config = (displayName: string) => ({
    "cloud.yaml": JSON.stringify({
      name: "acme",
      namespace: a,
      createNamespace: false,
      guids: [
        {
          name: "space",
          prefix: "cf-space-",
          displayName,
          resource: { apiVersion: "v1", kind: "ConfigMap", data: { a: "b" } },
        },
        {
          name: "process",
          derivedFrom: { parent: "app", segments: ["web"] },
          resource: { apiVersion: "s3.stackable.tech/v1alpha1", kind: "S3Connection", spec: { host: "a" } },
        },
      ],
    }),
  });
  const program = `
    const { Guid, loadConfig, Platform } = require("pulumi-croft");
    exports.guids = new Platform("p", loadConfig("cloud.yaml")).summary.guids;
    new (require("@pulumi/kubernetes").core.v1.Secret)("own", { metadata: new Guid("own", { namespace: "${a}" }).metadata });`;
  const project = createProject({ program, files: config("Sales") });
  await project.up();
  const { guids } = await project.outputs();
  expect(guids).toEqual({ space: expect.stringMatching(`^cf-space-${V4}$`), process: deriveGuid("app", "web") });
  const before = await getObject("v1", "ConfigMap", a, guids.space);

  project.write(config("Sales & Marketing"));
  expect(changes((await project.up()).steps)).toEqual(["update p-space-resource"]);
  expect((await getObject("v1", "ConfigMap", a, guids.space)).metadata.uid).toBe(before.metadata.uid);
  expect((await croft(["locate", guids.space])).stdout).toMatch(new RegExp(`ConfigMap +${a} +Sales & Marketing`));
  expect(JSON.parse((await croft(["locate", guids.process, "-t", "S3Connection", "--json"])).stdout)).toMatchObject([
    { namespace: a },
  ]);
  expect(await croft(["locate", crypto.randomUUID(), "-t", "cm"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("No resource that you have access to"),
  });
});

describe("for a cluster-wide user", () => {
  test("a miss is one list, shared by concurrent misses, and a hit is one GET", async () => {
    const [locator, caller] = [new GuidLocator(TYPE), counted(tokens.wide)];
    const { metadata } = await place(hidden);
    const [missed] = await Promise.all([1, 2, 3].map(() => locator.get(metadata.name, caller)));
    expect(caller.sent()).toEqual(["list 200"]);
    expect(await locator.get(metadata.name, caller)).toEqual(missed);
    expect(caller.sent()).toEqual(["get 200"]);
    expect(missed.metadata.uid).toBe(metadata.uid);
  });

  test("creating fills the cache, and a derived GUID collides when it is created again", async () => {
    const [locator, caller] = [new GuidLocator(TYPE), counted(tokens.wide)];
    const { metadata } = await locator.create({ metadata: { namespace: b } }, caller, { prefix: "cf-org-" });
    expect(metadata.name).toMatch(new RegExp(`^cf-org-${V4}$`));
    await locator.get(metadata.name, caller);
    expect(caller.sent()).toEqual(["create 201", "get 200"]);
    const derived = { metadata: { namespace: b, name: deriveGuid(metadata.name, "web") } };
    await locator.create(derived, caller);
    await expect(locator.create(derived, caller)).rejects.toThrow("already exists");
  });

  test("a stale entry heals, and a duplicate is an error", async () => {
    const [locator, caller] = [new GuidLocator(TYPE), counted(tokens.wide)];
    const { name } = (await place(b)).metadata;
    locator.remember(name, a);
    expect((await locator.get(name, caller)).metadata.namespace).toBe(b);
    await locator.get(name, caller);
    expect(caller.sent()).toEqual(["get 404", "list 200", "get 200"]);

    const twin = await place(a, name);
    await expect(new GuidLocator(TYPE).get(name, caller)).rejects.toThrow(DuplicateGuidError);
    await Promise.all([deleteObject(twin), deleteObject({ ...twin, metadata: { name, namespace: b } })]);
    expect([await locator.get(name, caller), locator.size]).toEqual([undefined, 0]);
  });

  test("the cache is bounded, and drops what was used least recently", async () => {
    const [locator, caller] = [new GuidLocator(TYPE, { capacity: 2 }), counted(tokens.wide)];
    const [x, y, z] = (await Promise.all([place(a), place(a), place(a)])).map(({ metadata }) => metadata.name);
    for (const guid of [x, y, x, z, x, y]) await locator.get(guid, caller);
    expect(caller.sent().map((line) => line.split(" ")[0])).toEqual(["list", "list", "get", "list", "get", "list"]);
    expect(locator.size).toBe(2);
    expect([await locator.get("../secrets/x", caller), caller.sent()]).toEqual([undefined, []]);
  });
});

describe("for a user of two namespaces", () => {
  test("a miss falls back to those, and a hit is one GET", async () => {
    const [locator, caller] = [new GuidLocator(TYPE), counted(tokens.narrow, [a, b])];
    const { name } = (await place(b)).metadata;
    expect((await locator.get(name, caller)).metadata.namespace).toBe(b);
    expect(caller.sent().sort()).toEqual(["get 200", "get 404", "list 403"]);
    await locator.get(name, caller);
    expect(caller.sent()).toEqual(["get 200"]);
    await expect(new GuidLocator(TYPE).get(name, counted(tokens.narrow))).rejects.toThrow(
      "Give the namespaces to search",
    );
  });

  test("neither the cache nor a shared search shows what only another user can read", async () => {
    const [locator, wide, narrow] = [new GuidLocator(TYPE), counted(tokens.wide), counted(tokens.narrow, [a, b])];
    const { name } = (await place(hidden)).metadata;
    expect(await Promise.all([locator.get(name, wide), locator.get(name, narrow)])).toEqual([
      expect.anything(),
      undefined,
    ]);
    expect(await locator.get(name, narrow)).toBeUndefined();
    await locator.get(name, wide);
    expect(wide.sent()).toEqual(["list 200", "get 200"]);
  });

  test("croft locate signs in through a credential plugin, and takes the namespaces", async () => {
    const config = JSON.parse(fs.readFileSync(sandboxEnv.KUBECONFIG, "utf8"));
    const env = [{ name: "CREDENTIAL", value: JSON.stringify({ status: { token: tokens.narrow } }) }];
    config.users[0].user = {
      exec: { apiVersion: "client.authentication.k8s.io/v1", command: "printenv", args: ["CREDENTIAL"], env },
    };
    const kubeconfig = path.join(tempDir(), "kubeconfig");
    fs.writeFileSync(kubeconfig, JSON.stringify(config));
    const locate = async (namespace: string) =>
      croft(["locate", (await place(namespace)).metadata.name, "--kubeconfig", kubeconfig, "-n", a, "-n", b]);
    expect(await locate(b)).toMatchObject({ status: 0, stdout: expect.stringContaining(b) });
    expect(await locate(hidden)).toMatchObject({ status: 1, stdout: "" });
  });
});
