// Buckets on two real servers in one stack, through the real engine.
import { testAgainstCrds } from "../support/crds";
import {
  applyObject,
  changes,
  createNamespace,
  createProject,
  getObject,
  kube,
  secretData,
  uniqueName,
} from "../support";
import { type Garage, startGarage } from "../support/garage";
import { bucketNames, minio, publishedVariables, s3Client, useAsWorkload } from "../support/s3";

const S3 = "s3.stackable.tech/v1alpha1";
const cloud = uniqueName("c");
const PROGRAM = `
  const pulumi = require("@pulumi/pulumi");
  const { loadConfig, Platform } = require("pulumi-croft");
  const platform = new Platform("p", loadConfig("cloud.yaml", { environment: pulumi.getStack() }));
  exports.randomName = platform.buckets.random.bucketName;
  exports.workload = platform.buckets.logs.workload({ prefix: "LOGS_" });`;

let garage: Garage;
let readOnly: { accessKey: string; secretKey: string };
let namespace: string;
const project = createProject({ program: PROGRAM, stack: "one" });
const [adminClass, readerClass] = [uniqueName("admin"), uniqueName("reader")];

function config({ days = 7, protect = true, onDelete = "delete", reader = readOnly } = {}) {
  const { url, ca, accessKey, secretKey } = minio;
  const connections = [
    { name: "tls", url, tls: { ca }, credentials: { accessKey, secretKey } },
    { name: "plain", url: garage.url, region: "garage", credentials: { secretClass: adminClass } },
    {
      name: "inner",
      host: "minio.storage.svc",
      port: 9000,
      tls: "none",
      management: { url, tls: { ca } },
      credentials: { accessKey, secretKey },
    },
  ];
  const expiry = [{ prefix: "tmp/", after: `${days}d` }];
  const buckets = [
    { name: "logs", connection: "tls", versioning: true, expiry, onDelete },
    { name: "cache", connection: "plain", expiry, onDelete },
    { name: "reports", connection: "plain", credentials: { secretClass: readerClass }, onDelete },
    { name: "random", connection: "inner", generateName: true },
    { name: "old", connection: "tls", bucketName: `${cloud}-old`, mode: "adopt" },
    { name: "far", connection: "https://unreachable.example", bucketName: "theirs", mode: "reference" },
  ];
  const s3 = {
    stackable: true,
    connections,
    buckets: buckets.map((bucket) => ({ ...bucket, publish: true })),
    templates: [{ name: "tenant", each: ["a", "b"], connection: "tls", publish: false }],
    secretClasses: [{ name: readerClass, ...reader }],
  };
  return { "cloud.yaml": JSON.stringify({ name: cloud, namespace, createNamespace: false, protect, s3 }) };
}

const ours = async (store) =>
  (await bucketNames(store))
    .filter((name) => name.startsWith(cloud))
    .map((name) => name.slice(cloud.length + 1))
    .sort();
const expiryOf = async (store, name: string) =>
  (await s3Client(store).getBucketLifecycleConfiguration({ Bucket: `${cloud}-one-${name}` })).Rules.map(
    (rule) => rule.Expiration.Days,
  );

beforeAll(async () => {
  [garage, namespace] = await Promise.all([startGarage(), createNamespace()]);
  readOnly = await garage.newKey();
  const stringData = { accessKey: garage.accessKey, secretKey: garage.secretKey };
  // As `kubectl apply` leaves it, with the values in an annotation too.
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ stringData }) };
  await applyObject({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: adminClass, namespace, annotations },
    stringData,
  });
  await s3Client(minio).createBucket({ Bucket: `${cloud}-old` });
  project.write(config());
});
afterAll(() => garage.stop());

test("one up creates buckets on both servers, which workloads can write and read", async () => {
  const preview = await project.preview();
  expect(preview.output).toMatch(/randomName *: (output<string>|\[unknown\])/);
  const { output } = await project.up();
  expect(await ours(minio)).toEqual([
    "old",
    "one-logs",
    expect.stringMatching(/^one-random-[0-9a-f]{8}$/),
    "one-tenant-a",
    "one-tenant-b",
  ]);
  expect(await ours(garage)).toEqual(["one-cache", "one-reports"]);
  expect((await s3Client(minio).getBucketVersioning({ Bucket: `${cloud}-one-logs` })).Status).toBe("Enabled");
  for (const name of ["logs", "cache"]) {
    expect(await useAsWorkload(namespace, `${name}-bucket`, "a.txt")).toEqual({ wrote: true, read: "hello" });
  }
  expect(await publishedVariables(namespace, "random-bucket")).toMatchObject({
    AWS_ENDPOINT_URL: "http://minio.storage.svc:9000",
  });
  expect(await publishedVariables(namespace, "far-bucket")).toMatchObject({
    BUCKET_NAME: "theirs",
    BUCKET_PORT: "443",
  });
  expect(await secretData(namespace, "far-bucket")).toEqual({});
  expect(await publishedVariables(namespace, "tls-connection")).not.toHaveProperty("BUCKET_NAME");
  for (const secret of [minio.secretKey, garage.secretKey, readOnly.secretKey]) {
    for (const form of [secret, btoa(secret)])
      expect(project.stateText() + preview.output + output).not.toContain(form);
  }
});

test("a bucket's read-only key overrides the connection's, and cannot write", async () => {
  // Garage shows a bucket that was made through S3 only to the key that made it, until it has a global name.
  const { id } = JSON.parse(await garage.admin("json-api", "ListBuckets")).find(({ localAliases }) =>
    localAliases[0].alias.endsWith("-reports"),
  );
  await garage.admin("bucket", "alias", id, `${cloud}-one-reports`);
  await garage.admin("bucket", "allow", "--read", `${cloud}-one-reports`, "--key", readOnly.accessKey);
  await s3Client(garage).putObject({ Bucket: `${cloud}-one-reports`, Key: "a.txt", Body: "by the admin" });
  expect(await useAsWorkload(namespace, "reports-bucket", "a.txt")).toEqual({
    wrote: "AccessDenied",
    read: "by the admin",
  });
});

test("the API server accepts a pod made of the workload's parts", async () => {
  const { env, envFrom, volumeMounts, volumes, annotations } = (await project.outputs()).workload;
  const containers = [{ name: "app", image: "app", env, envFrom, volumeMounts }];
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "app", namespace, annotations },
    spec: { containers, volumes },
  };
  await kube().call("POST", pod, { body: pod, query: { fieldValidation: "Strict", dryRun: "All" } });
  const variables = await publishedVariables(namespace, "logs-bucket");
  expect(env.map(({ name }) => name).sort()).toEqual(
    Object.keys(variables)
      .filter((key) => key !== "BUCKET_CA_CERT")
      .map((key) => `LOGS_${key}`)
      .sort(),
  );
  expect(`${volumeMounts[0].mountPath}/${volumes[0].configMap.items[0].path}`).toBe(variables.AWS_CA_BUNDLE);
});

test("Stackable's bucket refers to its connection, unless it overrides the credentials", async () => {
  const spec = async (kind: string, name: string) => (await getObject(S3, kind, namespace, name))?.spec;
  expect(await spec("S3Bucket", "logs")).toEqual({ bucketName: `${cloud}-one-logs`, connection: { reference: "tls" } });
  expect(await spec("S3Bucket", "reports")).toMatchObject({
    connection: { inline: { port: garage.port, credentials: { secretClass: readerClass } } },
  });
  const { credentials, tls } = await spec("S3Connection", "tls");
  const ofClass = async (name: string) => {
    const { items } = await kube().request("GET", `/api/v1/namespaces/${namespace}/secrets`, {
      query: { labelSelector: `secrets.stackable.tech/class=${name}` },
    });
    expect(await getObject("secrets.stackable.tech/v1alpha1", "SecretClass", undefined, name)).toBeDefined();
    return items.map(({ data }) => data);
  };
  expect(await ofClass(credentials.secretClass)).toEqual([
    { accessKey: btoa(minio.accessKey), secretKey: btoa(minio.secretKey) },
  ]);
  expect(await ofClass(tls.verification.server.caCert.secretClass)).toEqual([{ "ca.crt": btoa(minio.ca) }]);
  expect(await ofClass(readerClass)).toHaveLength(1);
});

testAgainstCrds("Stackable", async () => {
  const emitted = (await project.resources())
    .filter(({ type }) => type.includes("stackable.tech"))
    .map(({ inputs }) => inputs);
  expect(new Set(emitted.map(({ kind }) => kind))).toEqual(new Set(["S3Connection", "S3Bucket", "SecretClass"]));
  return emitted;
});

test("a changed rule reaches both servers, and changes nothing else", async () => {
  project.write(config({ days: 14 }));
  expect(changes((await project.up()).steps)).toEqual(["update p-cache-bucket", "update p-logs-bucket"]);
  expect([await expiryOf(minio, "logs"), await expiryOf(garage, "cache")]).toEqual([[14], [14]]);
});

test("refresh sees a changed rule and a deleted bucket, and up mends them", async () => {
  const Rules = [{ ID: "x", Status: "Enabled", Filter: { Prefix: "tmp/" }, Expiration: { Days: 1 } }] as const;
  await s3Client(minio).putBucketLifecycleConfiguration({
    Bucket: `${cloud}-one-logs`,
    LifecycleConfiguration: { Rules },
  });
  await s3Client(garage).deleteBucketLifecycle({ Bucket: `${cloud}-one-cache` });
  await s3Client(minio).deleteBucket({ Bucket: `${cloud}-one-tenant-a` });
  const drift = (await project.refresh()).steps.filter(({ type }) => type.endsWith(":Bucket"));
  expect(changes(drift)).toEqual(["delete p-tenant-a-bucket", "update p-cache-bucket", "update p-logs-bucket"]);
  expect(project.stateText()).not.toContain(garage.secretKey);

  project.write(config({ days: 14, protect: false, onDelete: "empty" }));
  await project.up();
  expect([await expiryOf(minio, "logs"), await expiryOf(garage, "cache")]).toEqual([[14], [14]]);
  expect(await ours(minio)).toContain("one-tenant-a");
});

test("destroy removes the buckets from both servers, but for the adopted one", async () => {
  await project.destroy();
  expect([await ours(minio), await ours(garage)]).toEqual([["old"], []]);
});

test("the same buckets reach another store in another environment, and another stack's bucket is refused", async () => {
  const keys = ({ accessKey, secretKey }) => ({ accessKey, secretKey });
  const onMinio = { name: "main", url: minio.url, tls: { ca: minio.ca }, credentials: keys(minio) };
  const files = {
    "cloud.yaml": JSON.stringify({
      name: cloud,
      s3: { connections: [onMinio], buckets: [{ name: "shared", bucketName: `${cloud}-shared`, connection: "main" }] },
      environments: {
        prod: {
          s3: {
            connections: [{ name: "main", url: garage.url, tls: "none", region: "garage", credentials: keys(garage) }],
          },
        },
      },
    }),
  };
  const program = PROGRAM.replace(/exports\..*/s, "");
  const up = (stack: string) =>
    createProject({ program, files, stack, name: cloud }).up({ mayFail: stack === "other" });
  await Promise.all([up("dev"), up("prod")]);
  expect([await ours(minio), await ours(garage)]).toEqual([["old", "shared"], ["shared"]]);
  const refused = await up("other");
  expect(refused.status).not.toBe(0);
  expect(refused.output).toContain(`belongs to organization/${cloud}/dev/p-shared`);
  expect(refused.output).not.toMatch(/^\s+at /m);
});
