import fs from "node:fs";
import { resolveBucket } from "../../components/s3/references";
import { load, mistakes } from "../support/files";
import { fixture, sample, testWithSamples } from "../support/samples";

const read = (manifest: string, config = "") =>
  load(`name: acme\nmanifests: [m.yaml]\n${config}`, { files: { "m.yaml": manifest } });
const documents = (...list: [string, string, object][]) =>
  list
    .map(([kind, name, data]) => JSON.stringify({ apiVersion: "v1", kind, metadata: { name }, data }))
    .join("\n---\n");

/** The first bucket, with its connection written out. */
function inlined(manifest: string, config?: string) {
  const { s3 } = read(manifest, config);
  return resolveBucket(s3.buckets[0], s3.connections);
}

describe("the forms that Stackable's ADR 16 drafts", () => {
  const store = { host: "minio", port: 9000, tls: { verification: { server: { caCert: { secretClass: "ca" } } } } };
  const keys = { secretClass: "keys" };
  const bucket = { bucketName: "data-1" };
  const expected = {
    ...bucket,
    connection: { host: "minio", port: 9000, accessStyle: "path", tls: { secretClass: "ca" }, credentials: keys },
  };

  test.each([
    ["the decision", documents(["S3Bucket", "b", { ...bucket, ...keys, s3Connection: { inline: store } }])],
    ["option 1", documents(["S3Connection", "c", store], ["S3Bucket", "b", { ...bucket, ...keys, s3Connection: "c" }])],
    [
      "option 4",
      documents(["S3Connection", "c", { ...store, ...keys }], ["S3Bucket", "b", { ...bucket, s3Connection: "c" }]),
    ],
    ["option 5, inline", documents(["S3Bucket", "b", { ...bucket, s3Connection: { inline: { ...store, ...keys } } }])],
    [
      "option 5, by reference",
      documents(
        ["S3Connection", "c", { ...store, ...keys }],
        ["S3Bucket", "b", { ...bucket, s3Connection: { reference: { s3endpoint: "c" } } }],
      ),
    ],
    [
      "option 5, with an override",
      documents(
        ["S3Connection", "c", { ...store, secretClass: "other" }],
        ["S3Bucket", "b", { ...bucket, ...keys, s3Connection: { reference: { s3endpoint: "c" } } }],
      ),
    ],
  ])("%s", (_, manifest) => {
    expect(inlined(manifest)).toMatchObject(expected);
    expect(read(manifest)).toMatchObject({
      namespace: "default",
      warnings: [],
      s3: { buckets: [{ mode: "reference" }] },
    });
  });

  test("option 2 is read, and named as ambiguous", () => {
    const manifest = documents(["S3Connection", "c", { ...store, ...keys, ...bucket }]);
    expect(inlined(manifest)).toMatchObject(expected);
    expect(read(manifest).warnings).toEqual([
      expect.stringMatching(/m\.yaml:1:\d+: S3Connection "c": it is ambiguous/),
    ]);
  });

  test("option 3 gives its bucket, and the product is named as not deployed", () => {
    const product = {
      kind: "ProductCluster",
      metadata: { name: "p" },
      spec: { version: "1", s3config: { ...bucket, ...keys, s3Connection: "c" } },
    };
    const manifest = `${documents(["S3Connection", "c", store])}\n---\n${JSON.stringify(product)}`;
    expect(inlined(manifest)).toMatchObject(expected);
    expect(read(manifest).warnings).toEqual([expect.stringMatching(/ProductCluster "p".*not deployed/)]);
  });
});

describe("Rook's format", () => {
  const data = {
    BUCKET_HOST: "192.0.2.5",
    BUCKET_NAME: "obc-1",
    BUCKET_PORT: "31242",
    BUCKET_REGION: "",
    BUCKET_SUBREGION: "",
  };
  const keys = { AWS_ACCESS_KEY_ID: btoa("id"), AWS_SECRET_ACCESS_KEY: btoa("${env:KEY}") };

  test("alone is anonymous and plain, and says so", () => {
    const manifest = documents(["ConfigMap", "b", data]);
    expect(inlined(manifest)).toEqual({
      bucketName: "obc-1",
      connection: { host: "192.0.2.5", port: 31242, tls: "none", credentials: "anonymous" },
    });
    expect(read(manifest).warnings).toEqual([
      expect.stringContaining("plain HTTP is assumed"),
      expect.stringContaining("anonymous"),
    ]);
  });

  test("takes its keys from the Secret beside it, and its TLS from the config", () => {
    const manifest = documents(["Secret", "b", keys], ["ConfigMap", "b", data]);
    const config = "s3: { buckets: [{ name: b, connection: { tls: webPki } }] }";
    expect(inlined(manifest, config).connection).toMatchObject({
      tls: "webPki",
      credentials: { accessKey: "id", secretKey: "${env:KEY}" },
    });
    expect(read(manifest, config).warnings).toEqual([]);
  });

  test("takes a session token from that Secret, as a secret class does from its own", () => {
    const manifest = documents(
      ["Secret", "b", { ...keys, AWS_SESSION_TOKEN: btoa("token") }],
      ["ConfigMap", "b", data],
    );
    expect(inlined(manifest).connection.credentials).toMatchObject({ sessionToken: "token" });
    const stringData = { accessKey: "a", secretKey: "b", sessionToken: "token" };
    const metadata = { name: "keys", labels: { "secrets.stackable.tech/class": "keys" } };
    const { s3, warnings } = read(JSON.stringify({ apiVersion: "v1", kind: "Secret", metadata, stringData }));
    expect([s3.secretClasses, warnings]).toMatchObject([[stringData], []]);
  });

  test("a claim is declared", () => {
    const claim = {
      kind: "ObjectBucketClaim",
      metadata: { name: "b" },
      spec: { storageClassName: "rook", generateBucketName: "logs" },
    };
    expect(read(JSON.stringify({ kind: "List", items: [claim] })).s3.buckets).toEqual([
      { name: "b", bucketName: "logs", generateName: true, claim: { storageClass: "rook", tls: "none" } },
    ]);
  });
});

test("a document of another kind is named, never dropped silently", () => {
  expect(read(documents(["Deployment", "app", {}], ["ConfigMap", "plain", { a: "b" }])).warnings).toEqual([
    expect.stringMatching(/m\.yaml:1:1: Deployment "app": Croft does not support the kind Deployment/),
    expect.stringMatching(/m\.yaml:3:1: ConfigMap "plain"/),
  ]);
});

test("a manifest's mistakes are placed in the manifest", () => {
  const manifest = `kind: S3Connection
metadata: { name: c }
spec:
  host: minio
  port: 99999
  acessStyle: Path
---
kind: S3Bucket
metadata: { name: b, namespace: other }
spec:
  bucketName: data
  connection: { reference: c }`;
  const found = mistakes("name: acme\nmanifests: [m.yaml, gone.yaml]", { files: { "m.yaml": manifest } });
  expect(found.map(({ location }) => `${location?.file.split("/").at(-1)}:${location?.line}`)).toEqual([
    "cloud.yaml:2",
    "m.yaml:5",
    "m.yaml:6",
    "m.yaml:12",
  ]);
});

test("a file of Stackable's kinds loads", () => {
  const { s3, warnings } = read(fs.readFileSync(fixture("stackable.yaml"), "utf8"));
  expect(s3).toMatchObject({
    connections: [
      { host: "lake.storage.svc.cluster.local", accessStyle: "path", tls: { secretClass: "lake-ca" } },
      { tls: "none", port: 3900 },
      { tls: "webPki", region: "hel1", credentials: { secretClass: "kept-elsewhere" } },
    ],
    secretClasses: [{ name: "lake-keys", accessKey: "analyst", secretKey: "not-a-real-key" }],
  });
  expect(resolveBucket(s3.buckets[0], s3.connections)).toMatchObject({
    bucketName: "old-invoices",
    connection: { host: "objects.acme.example" },
  });
  expect(warnings).toEqual([]);
});

testWithSamples("Stackable's own samples load", () => {
  const [airflow, jupyter, trino, spark, hive] = fs
    .readdirSync(sample("stackable"))
    .sort()
    .map((file) => read(fs.readFileSync(sample("stackable", file), "utf8").replace(/\{\{.*?\}\}/g, "filled")));
  expect(airflow.s3).toMatchObject({
    connections: [{ host: "minio.filled.svc.cluster.local", accessStyle: "path", tls: { secretClass: "tls" } }],
    secretClasses: [{ name: "minio-s3-credentials", accessKey: "admin", secretKey: "filled" }],
  });
  expect(jupyter.s3.connections).toMatchObject([{ tls: "none", port: 9000 }]);
  expect(trino.s3.connections).toMatchObject([{ tls: "webPki", region: "eu-central-1" }]);
  expect(resolveBucket(spark.s3.buckets[0], spark.s3.connections)).toMatchObject({
    bucketName: "spark-logs",
    connection: { host: "eventlog-minio" },
  });
  expect(hive.s3.connections).toMatchObject([{ credentials: { secretClass: "hive-s3-secret-class" } }]);
  expect([airflow, jupyter, trino, spark, hive].flatMap(({ warnings }) => warnings)).toEqual([]);
});

test.each([
  ['accessKey: a, secretKey: b, sessionToken: "${secret:token}"', undefined],
  ['accessKey: a, secretKey: b, sessionToken: ""', undefined],
  ["sessionToken: hush", "works only together with accessKey and secretKey"],
  ["secretClass: keys, sessionToken: hush", "works only together with accessKey and secretKey"],
  ['accessKey: a, secretKey: b, sessionToken: "hush\\nx: y"', "must be one line"],
])("a config with the credentials { %s } has the mistake %s", (keys, words) => {
  const found = mistakes(
    `name: acme\nnamespace: acme\ns3: { connections: [{ name: main, host: s3.example, credentials: { ${keys} } }] }`,
  );
  const path = ["s3", "connections", 0, "credentials", "sessionToken"];
  expect(found).toMatchObject(words ? [{ path, message: expect.stringContaining(words) }] : []);
  expect(JSON.stringify(found)).not.toContain("hush");
});
