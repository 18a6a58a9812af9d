// ObjectBucketClaims, with the test in the part of Rook's provisioner, and the components used as a library.
import {
  applyObject,
  changes,
  createNamespace,
  createProject,
  eventually,
  getObject,
  setStatus,
  uniqueName,
} from "../support";
import { testAgainstCrds } from "../support/crds";
import { assumeRole, minio, publishedVariables, s3Client, useAsWorkload } from "../support/s3";

const API = "objectbucket.io/v1alpha1";
const project = createProject({
  program: `
    const k8s = require("@pulumi/kubernetes");
    const pulumi = require("@pulumi/pulumi");
    const random = require("@pulumi/random");
    const { S3Bucket, S3Connection } = require("pulumi-croft");
    const { NAMESPACE: namespace, CROFT_SANDBOX_S3_CA: ca, SECRET_KEY = "first", NEVER } = process.env;

    new S3Bucket("late", { namespace, generateName: true, bucketName: "logs", claim: { storageClass: "rook", tls: { ca } } });
    new S3Bucket("theirs", { namespace, claim: { existing: "bound", tls: { ca } } });
    const store = { url: process.env.CROFT_SANDBOX_S3_URL, tls: { ca } };
    const temporary = new S3Bucket("temporary", { namespace, connection: { ...store, credentials: JSON.parse(process.env.KEYS) } });
    new S3Bucket("classed", { namespace, connection: { ...store, credentials: { secretClass: "temporary" } } });
    exports.env = temporary.workload().env;
    if (NEVER) new S3Bucket("never", { namespace, claim: { storageClass: "broken", tls: "none", timeout: "2s" } });

    // Every value comes from another resource, and is unknown in the first preview.
    const label = new random.RandomString("label", { length: 6, special: false, upper: false }).result;
    new S3Connection("main", {
      namespace: label.apply(() => namespace),
      host: pulumi.interpolate\`\${label}.example\`,
      port: label.apply(() => 9000),
      credentials: { accessKey: label, secretKey: Promise.resolve(SECRET_KEY) },
    });
    const byName = new S3Bucket("by-name", { connection: "main", bucketName: label, mode: "reference" });
    exports.checksum = Object.values(byName.workload().annotations)[0];`,
});

let namespace: string;
let env: Record<string, string>;
let temporary: Awaited<ReturnType<typeof assumeRole>>;

/** Does what the provisioner does, in its order. */
async function provision(name: string, bucketName: string, keys: Partial<typeof temporary> = minio): Promise<void> {
  const { hostname, port } = new URL(minio.url);
  const metadata = { name, namespace };
  await s3Client(minio).createBucket({ Bucket: bucketName });
  await applyObject({
    apiVersion: "v1",
    kind: "Secret",
    metadata,
    stringData: {
      AWS_ACCESS_KEY_ID: keys.accessKey,
      AWS_SECRET_ACCESS_KEY: keys.secretKey,
      AWS_SESSION_TOKEN: keys.sessionToken,
    },
  });
  await applyObject({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata,
    data: {
      BUCKET_NAME: bucketName,
      BUCKET_HOST: hostname,
      BUCKET_PORT: port,
      BUCKET_REGION: "",
      BUCKET_SUBREGION: "",
    },
  });
}

beforeAll(async () => {
  namespace = await createNamespace();
  temporary = await assumeRole();
  env = { NAMESPACE: namespace, KEYS: JSON.stringify(temporary) };
  await provision("bound", uniqueName("bound"), temporary);
  const metadata = { name: "temporary", namespace };
  await applyObject({ apiVersion: "v1", kind: "Secret", metadata, stringData: temporary });
});

test("one up waits for a claim that is bound late, under a generated name, and uses it as any bucket", async () => {
  await project.preview({ env });
  const up = project.up({ env });
  const claim = await eventually(() => getObject(API, "ObjectBucketClaim", namespace, "late"));
  expect(claim.spec).toEqual({ storageClassName: "rook", generateBucketName: "logs" });
  await setStatus(claim, { phase: "Pending" });
  const bucketName = uniqueName("logs");
  await applyObject({ apiVersion: API, kind: claim.kind, metadata: { name: "late", namespace }, spec: { bucketName } });
  await provision("late", bucketName);
  const bound = await setStatus(claim, { phase: "Bound" });
  await up;

  const published = await getObject("v1", "ConfigMap", namespace, "late-bucket");
  expect(Number(published.metadata.resourceVersion)).toBeGreaterThan(Number(bound.metadata.resourceVersion));
  expect(await publishedVariables(namespace, "late-bucket")).toMatchObject({
    BUCKET_NAME: bucketName,
    AWS_ENDPOINT_URL: minio.url,
  });
  for (const name of ["late-bucket", "theirs-bucket"])
    expect(await useAsWorkload(namespace, name, "a")).toEqual({ wrote: true, read: "hello" });
  expect((await publishedVariables(namespace, "by-name-bucket")).AWS_ENDPOINT_URL).toMatch(
    /^https:\/\/\w{6}\.example:9000$/,
  );
  expect(project.stateText()).not.toContain(btoa(minio.secretKey));
});

test("temporary keys make a bucket and reach its pods, whether they are given, in a secret class or a claim's", async () => {
  for (const name of ["temporary-bucket", "classed-bucket", "theirs-bucket"]) {
    expect((await publishedVariables(namespace, name)).AWS_SESSION_TOKEN).toBe(temporary.sessionToken);
    expect(await useAsWorkload(namespace, name, "b")).toEqual({ wrote: true, read: "hello" });
  }
  expect(await publishedVariables(namespace, "late-bucket")).not.toHaveProperty("AWS_SESSION_TOKEN");
  expect((await project.outputs()).env).toContainEqual({
    name: "AWS_SESSION_TOKEN",
    valueFrom: { secretKeyRef: { name: "temporary-bucket", key: "AWS_SESSION_TOKEN" } },
  });
  for (const form of [temporary.sessionToken, btoa(temporary.sessionToken)])
    expect(project.stateText()).not.toContain(form);
});

testAgainstCrds("Rook", async () => [await getObject(API, "ObjectBucketClaim", namespace, "late")]);

test("a new key changes the checksum, and leaves the claims alone", async () => {
  const before = (await project.outputs()).checksum;
  env.SECRET_KEY = "second";
  expect(changes((await project.up({ env })).steps)).toEqual(["update by-name-keys", "update main-keys"]);
  expect((await project.outputs()).checksum).not.toBe(before);
});

test("a claim that stays pending times out with a message", async () => {
  const up = project.up({ env: { ...env, NEVER: "1" }, mayFail: true });
  await setStatus(await eventually(() => getObject(API, "ObjectBucketClaim", namespace, "never")), {
    phase: "Pending",
  });
  const { status, output } = await up;
  expect(status).not.toBe(0);
  expect(output).toMatch(/timed out|Timeout/i);
  expect(output).toMatch(/ObjectBucketClaim.*never/);
  expect(output).toContain("Bound");
  expect(await getObject("v1", "ConfigMap", namespace, "never-bucket")).toBeUndefined();
});
