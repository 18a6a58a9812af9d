// What Croft relies on in the Kubernetes provider. It runs unchanged against the stand-in, and with
// CROFT_TEST_OFFICIAL=1 against the official plugin.
import { applyObject, changes, createNamespace, createProject, deleteObject, eventually, getObject } from "../support";
import { type KubeObject, type RunResult, secretData, setStatus, type TestProject } from "../support";

const CLAIM = { apiVersion: "objectbucket.io/v1alpha1", kind: "ObjectBucketClaim" };
const SCAN = { apiVersion: "execution.securecodebox.io/v1", kind: "Scan" };
const JOB = { apiVersion: "batch/v1", kind: "Job" };
const base64 = (text: string) => Buffer.from(text).toString("base64");

const PRELUDE = `
const pulumi = require("@pulumi/pulumi");
const k8s = require("@pulumi/kubernetes");
const { ConfigMap, ConfigMapPatch, Secret, SecretPatch } = k8s.core.v1;
const { CustomResource } = k8s.apiextensions;
const { NAMESPACE: namespace, V: v } = process.env;
const meta = (name, annotations) => ({ name, namespace, annotations });
const pod = (container) => ({ containers: [{ name: "main", image: "none:" + v, ...container }] });
const job = (name) => new k8s.batch.v1.Job(name, {
  metadata: meta(name),
  spec: { template: { spec: { ...pod(), restartPolicy: "Never" } } },
});
const claim = (name, annotations, opts) => new CustomResource(name, {
  ...${JSON.stringify(CLAIM)},
  metadata: meta(name, { "pulumi.com/waitFor": "jsonpath={.status.phase}=Bound", ...annotations }),
  status: undefined,
}, opts);
`;

let namespace: string;
const find = (type: { apiVersion: string; kind: string }, name: string) =>
  getObject(type.apiVersion, type.kind, namespace, name);
const configMap = (name: string) => getObject("v1", "ConfigMap", namespace, name);
const foreign = (kind: string, name: string, data: Record<string, string>): KubeObject => {
  return { apiVersion: "v1", kind, metadata: { name, namespace }, data };
};
const opsOf = ({ steps }: RunResult, name: string) => steps.filter((step) => step.name === name).map(({ op }) => op);

/** Ends a Job as its controller would, once it has the given image. */
async function finishJob(name: string, image: string, failure?: string): Promise<void> {
  const job = await eventually(async () => {
    const found = await find(JOB, name);
    return JSON.stringify(found ?? {}).includes(image) ? found : undefined;
  });
  const time = new Date().toISOString().replace(/\.\d+/, "");
  const types = failure ? ["FailureTarget", "Failed"] : ["SuccessCriteriaMet", "Complete"];
  await setStatus(job, {
    startTime: time,
    ...(failure ? { failed: 1 } : { succeeded: 1, completionTime: time }),
    conditions: types.map((type) => ({ type, status: "True", reason: failure, message: "set by the test" })),
  });
}

describe("a stack's life", () => {
  const program = `${PRELUDE}
  const named = new Secret("named", { metadata: meta("named"), stringData: { key: "hush-named-" + v } });
  const auto = new Secret("auto", { metadata: { namespace }, stringData: { key: "hush-auto-" + v } });
  new Secret("relabelled", { metadata: { ...meta("relabelled"), labels: { v } }, stringData: { key: "hush-same" } });
  new Secret("empty", { metadata: meta("empty"), data: {} });
  new ConfigMap("settings", { metadata: meta("settings"), data: { v } });
  new ConfigMap("derived", { metadata: meta("derived"), data: { uid: named.metadata.uid } });
  new ConfigMap("drifting", { metadata: { ...meta("drifting"), labels: { owner: "us" } } });
  new ConfigMap("vanishing", { metadata: meta("vanishing") });
  new ConfigMap("adopted", { metadata: meta("adopted"), data: { a: "1" } }, { import: namespace + "/adopted" });

  const provider = new k8s.Provider("mutable", {
    kubeconfig: require("fs").readFileSync(process.env.KUBECONFIG, "utf8"),
    namespace, enableSecretMutable: true, enableConfigMapMutable: true,
  });
  new Secret("mutable", { metadata: { name: "mutable" }, stringData: { ["key" + v]: "hush-mutable" } }, { provider });
  new ConfigMap("mutable-map", { metadata: { name: "mutable-map" }, data: { v } }, { provider });
  new ConfigMap("frozen", { metadata: { name: "frozen" }, immutable: true, data: { v } }, { provider });

  const shell = new Secret("shell", { metadata: meta("shell") });
  new SecretPatch("filling", { metadata: meta(shell.metadata.name), stringData: { ["key" + v]: "hush-fill-" + v } });
  new ConfigMapPatch("forced", {
    metadata: meta("shared", { "pulumi.com/patchForce": "true", "pulumi.com/patchFieldManager": "croft-test" }),
    data: { contested: "ours", added: v },
  });

  new CustomResource("scan", {
    ...${JSON.stringify(SCAN)},
    metadata: meta("scan"),
    spec: { v, ignored: v, token: pulumi.secret("hush-token"), ["only" + v]: true },
  }, { ignoreChanges: ["spec.ignored"] });
  new k8s.apps.v1.Deployment("web", {
    metadata: meta("web", { "pulumi.com/skipAwait": "true" }),
    spec: {
      selector: { matchLabels: { app: "web" } },
      template: {
        metadata: { labels: { app: "web" }, annotations: {} },
        spec: { ...pod({ env: [], resources: { limits: { cpu: "0.5", memory: "1024Mi" } } }), hostNetwork: false },
      },
    },
  });

  const labels = { app: "user" };
  new k8s.apps.v1.Deployment("user", {
    metadata: meta("user", { "pulumi.com/skipAwait": "true" }),
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod({ image: "none", envFrom: [{ secretRef: { name: named.metadata.name } }] }) },
    },
  });

  exports.autoName = auto.metadata.name;
  exports.phase = claim("claim").status.apply((status) => status?.phase);
  exports.succeeded = job("job").status.apply((status) => status?.succeeded);
  exports.readSecret = Secret.get("read-secret", namespace + "/theirs").data;
  exports.readMap = ConfigMap.get("read-map", namespace + "/theirs").data;
  `;
  let project: TestProject;
  let first: Record<string, unknown>;
  let second: RunResult;
  const v2 = { env: { V: "2" } };

  beforeAll(async () => {
    namespace = await createNamespace();
    project = createProject({ program, env: { NAMESPACE: namespace, V: "1" } });
    await applyObject(foreign("Secret", "theirs", { key: base64("hush-theirs") }));
    await applyObject(foreign("ConfigMap", "theirs", { host: "s3" }));
    await applyObject(foreign("ConfigMap", "shared", { contested: "theirs", kept: "theirs" }));
    await applyObject(foreign("ConfigMap", "adopted", { a: "1" }));
  });

  test("a preview copes with unknowns and writes nothing", async () => {
    const { steps } = await project.preview();
    expect(changes(steps)).toEqual(expect.arrayContaining(["create derived", "create filling", "import adopted"]));
    expect(await secretData(namespace, "named")).toBeUndefined();
    expect((await configMap("shared"))?.data).toEqual({ contested: "theirs", kept: "theirs" });
  });

  test("up waits for waitFor and for Jobs, and reads what exists", async () => {
    const bind = async () => {
      const claim = await eventually(() => find(CLAIM, "claim"));
      await setStatus(claim, { phase: "Pending" });
      await Promise.all([setStatus(claim, { phase: "Bound" }), finishJob("job", "none:1")]);
    };
    await Promise.all([project.up(), bind()]);
    first = await project.outputs();
    expect(first).toEqual({
      autoName: expect.stringMatching(/^auto-[0-9a-f]{8}$/),
      phase: "Bound",
      succeeded: 1,
      readSecret: { key: base64("hush-theirs") },
      readMap: { host: "s3" },
    });
  });

  test("no secret is readable in the state, plain or encoded", () => {
    const state = project.stateText();
    for (const text of ["hush", base64("hush-x").slice(0, 6)]) expect(state).not.toContain(text);
    expect(state).toMatch(/"host": ?"s3"/);
  });

  test("a patch owns only its fields, under the manager it names", async () => {
    const shared = await configMap("shared");
    expect(shared?.data).toEqual({ contested: "ours", kept: "theirs", added: "1" });
    const ours = shared?.metadata.managedFields?.find(({ manager }) => manager === "croft-test");
    expect(ours?.fieldsV1?.["f:data"]).toEqual({ "f:added": {}, "f:contested": {} });
  });

  test("new data replaces a Secret or a ConfigMap, unless the provider's flags allow an update", async () => {
    const shell = await getObject("v1", "Secret", namespace, "shell");
    [second] = await Promise.all([project.up(v2), finishJob("job", "none:2")]);
    expect(changes(second.steps)).toEqual([
      // `empty` has not changed: the server drops its empty map, which the provider takes for a difference.
      ...["auto", "derived", "empty", "frozen", "job", "named", "settings", "user"].map((name) => `replace ${name}`),
      ...["filling", "forced", "mutable", "mutable-map", "relabelled", "scan", "web"].map((name) => `update ${name}`),
    ]);
    expect(await secretData(namespace, "named")).toEqual({ key: "hush-named-2" });
    expect(await secretData(namespace, "mutable")).toEqual({ key2: "hush-mutable" });
    expect(await secretData(namespace, "shell")).toEqual({ key2: "hush-fill-2" });
    expect((await getObject("v1", "Secret", namespace, "shell"))?.metadata.uid).toBe(shell?.metadata.uid);
    expect(second.output).not.toContain("hush");
  });

  test("a named object is deleted before its replacement, and an auto-named one after", async () => {
    expect(opsOf(second, "named")).toEqual(["delete-replaced", "replace", "create-replacement"]);
    expect(opsOf(second, "auto")).toEqual(["create-replacement", "replace", "delete-replaced"]);
    expect(await secretData(namespace, first.autoName as string)).toBeUndefined();
  });

  test("a Deployment whose spec takes an output of that object is deleted before it", () => {
    const deleted = second.steps.filter(({ op }) => op === "delete-replaced").map(({ name }) => name);
    expect(deleted.filter((name) => ["user", "named"].includes(name))).toEqual(["user", "named"]);
  });

  test("an update names the changed paths, removes dropped fields and leaves ignored ones", async () => {
    const diffOf = (name: string) => second.steps.find((step) => step.name === name)?.diff;
    expect(diffOf("scan")).toEqual({ "spec.v": "update", "spec.only1": "delete", "spec.only2": "add" });
    expect(diffOf("web")).toEqual({ "spec.template.spec.containers[0].image": "update" });
    expect((await find(SCAN, "scan"))?.spec).toEqual({ v: "2", ignored: "1", token: "hush-token", only2: true });
  });

  test("refresh finds drift in our fields and what is gone, and nothing else", async () => {
    const metadata = { name: "drifting", namespace, labels: { owner: "them", extra: "theirs" } };
    await applyObject({ apiVersion: "v1", kind: "ConfigMap", metadata });
    await deleteObject(foreign("ConfigMap", "vanishing", {}));
    await project.refresh(v2);
    expect(project.stateText()).not.toContain("hush");
    const { steps, status, output } = await project.up({ ...v2, mayFail: true, args: ["--continue-on-error"] });
    expect(changes(steps).filter((line) => !line.endsWith(" empty"))).toEqual(["create vanishing", "update drifting"]);
    expect(steps.find(({ name }) => name === "drifting")?.diff).toEqual({ "metadata.labels.owner": "update" });
    // The label is now another manager's, so taking it back needs patchForce. Since 4.29 a preview misses this.
    expect(status).not.toBe(0);
    expect(output).toContain("field conflict");
  });

  test("destroy removes a patch's fields, and leaves what was only read or patched", async () => {
    await project.destroy(v2);
    expect((await configMap("shared"))?.data).toEqual({ kept: "theirs" });
    expect(await secretData(namespace, "theirs")).toEqual({ key: "hush-theirs" });
    const owned = [secretData(namespace, "shell"), configMap("adopted"), find(JOB, "job"), find(SCAN, "scan")];
    expect(await Promise.all(owned)).toEqual([undefined, undefined, undefined, undefined]);
  });
});

describe("failures", () => {
  const program = `${PRELUDE}
  if (v === "missing") Secret.get("missing", namespace + "/missing");
  else {
    new ConfigMap("taken", { metadata: meta("taken"), data: { ours: "1" } });
    new ConfigMapPatch("conflicting", { metadata: meta("shared"), data: { contested: "ours" } });
    new ConfigMap("invalid", { metadata: meta("Not_A_Name") });
    new CustomResource("unserved", { apiVersion: "none.example/v1", kind: "Nothing", metadata: meta("unserved") });
    claim("late", { "pulumi.com/timeoutSeconds": "1" });
    claim("later", { "pulumi.com/timeoutSeconds": "900" }, { customTimeouts: { create: "1s" } });
    claim("skipped", { "pulumi.com/skipAwait": "true" });
    job("failing");
  }
  `;
  let project: TestProject;
  let result: RunResult;
  let state: Map<string, string[]>;

  beforeAll(async () => {
    namespace = await createNamespace();
    project = createProject({ program, env: { NAMESPACE: namespace, V: "1" } });
    await applyObject(foreign("ConfigMap", "taken", { theirs: "1" }));
    await applyObject(foreign("ConfigMap", "shared", { contested: "theirs" }));
    [result] = await Promise.all([
      project.up({ mayFail: true, args: ["--continue-on-error"] }),
      finishJob("failing", "none:1", "BackoffLimitExceeded"),
      // A status is not enough. It must be the one that is waited for.
      eventually(() => find(CLAIM, "late")).then((claim) => setStatus(claim, { phase: "Pending" })),
    ]);
    state = new Map((await project.resources()).map(({ name, initErrors }) => [name, initErrors ?? []]));
  });

  test("creating what exists fails since provider 4.29, and takes it over before", async () => {
    // The engine names the plugin's version when it is older than the SDK's.
    const minor = /plugin kubernetes is expected to have version .* but has 4\.(\d+)/.exec(result.output)?.[1];
    if (minor !== undefined && Number(minor) < 29) {
      console.warn(`The official provider is 4.${minor}, which upserts. The refusal of 4.29 was not checked.`);
      expect((await configMap("taken"))?.data).toEqual({ theirs: "1", ours: "1" });
    } else {
      expect(result.output).toContain('configmaps "taken" already exists');
      expect((await configMap("taken"))?.data).toEqual({ theirs: "1" });
      expect(state.has("taken")).toBe(false);
    }
  });

  test("what the server refuses stays out of the state", async () => {
    expect(result.status).not.toBe(0);
    for (const text of ["field conflict", "Invalid value", "no matches for kind"])
      expect(result.output).toContain(text);
    expect(["conflicting", "invalid", "unserved"].filter((name) => state.has(name))).toEqual([]);
    expect((await configMap("shared"))?.data).toEqual({ contested: "theirs" });
  });

  test("what never gets ready stays in the state, marked as failed", () => {
    expect(state.get("late")).toEqual([expect.stringContaining("timed out")]);
    expect(state.get("later")).toEqual([expect.stringContaining("timed out")]);
    expect(state.get("failing")?.join()).toContain("BackoffLimitExceeded");
    expect(state.get("skipped")).toEqual([]);
  });

  test("reading what does not exist fails", async () => {
    const { status, output } = await project.preview({ mayFail: true, env: { V: "missing" } });
    expect(status).not.toBe(0);
    expect(output).toContain(`resource '${namespace}/missing' does not exist`);
  });
});
