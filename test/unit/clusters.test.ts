// How components find each other by name, in a program with several clusters or with awaits.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { setImmediate as tick } from "node:timers/promises";
import type * as croft from "../../components";

// A native scan needs the runtime that the build bundles.
const { CascadingRule, ParseDefinition, S3Bucket, S3Connection, Scan, ScanCompletionHook, ScanType } =
  require("../../bin/load")("components/index.js") as typeof croft;

const namespace = "scans";
const webhook = { url: "https://chat.example" };
const rule = { matches: { anyOf: [{ category: "Open Port" }] }, scanSpec: { scanType: "nmap", parameters: ["a"] } };
const valueOf = <T>(output: pulumi.Output<T>): Promise<T> => new Promise((resolve) => output.apply(resolve));

// As Pulumi's testing guide has it, with no organization.
beforeEach(() =>
  pulumi.runtime.setMocks(
    { newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) },
    "p",
    "s",
  ),
);
afterEach(() => pulumi.runtime.waitForRPCs());

function scanIn(opts: pulumi.ComponentResourceOptions = {}, args = {}): croft.Scan {
  const bucket = new S3Bucket("findings", { namespace, connection: "https://s3.example", onDelete: "retain" }, opts);
  return new Scan("scan", { namespace, bucket, scanType: "nmap", parameters: ["a.example"], ...args }, opts);
}

const planOf = async ({ nodes }: croft.Scan) => JSON.parse((await valueOf(nodes.plan.data))["plan.json"]).plan;

test("a bucket needs no organization", async () => {
  expect(await valueOf(new S3Bucket("media", { connection: "https://s3.example" }).bucketName)).toBe("p-s-media");
});

describe.each<[string, (provider: k8s.Provider) => pulumi.ComponentResourceOptions]>([
  ["provider", (provider) => ({ provider })],
  ["providers", (provider) => ({ providers: [provider] })],
  [
    "a parent",
    (provider) => ({ parent: new pulumi.ComponentResource("a:b:Team", "team", {}, { providers: [provider] }) }),
  ],
])("with clusters given through %s", (_, optionsOf) => {
  const cluster = (name: string) => optionsOf(new k8s.Provider(name, { context: name }));
  const connect = (name: string, opts = {}, args = {}) =>
    new S3Connection(name, { name: "main", namespace, url: `https://s3.${name}.example`, ...args }, opts);

  test("a bucket gets the connection of its own cluster, and no other", async () => {
    const [prod, other] = [cluster("prod"), cluster("other")];
    connect("prod", prod);
    connect("other", other);
    connect("default");
    const bucket = (opts, args = {}) => new S3Bucket("logs", { connection: "main", ...args }, opts);
    const urls = [bucket(prod, { namespace }), bucket(prod), bucket(other), bucket({})].map(({ url }) => valueOf(url));
    expect(await Promise.all(urls)).toEqual(
      ["prod", "prod", "other", "default"].map((it) => `https://s3.${it}.example`),
    );
    expect(() => bucket(cluster("third"), { namespace })).toThrow('"main" has another Kubernetes provider');
  });

  test("a connection that is in no cluster serves all that lack their own", async () => {
    const [prod, other] = [cluster("prod"), cluster("other")];
    connect("prod", prod, { namespace: undefined });
    connect("common", {}, { namespace: undefined });
    const urls = [prod, other].map((opts) => valueOf(new S3Bucket("logs", { connection: "main" }, opts).url));
    expect(await Promise.all(urls)).toEqual(["https://s3.prod.example", "https://s3.common.example"]);
  });

  test("another cluster's S3Connection is written out for Stackable, and its secret class is refused", async () => {
    const [prod, other] = [cluster("prod"), cluster("other")];
    const connection = connect("other", other, { stackable: true });
    const { stackable } = new S3Bucket("logs", { connection, stackable: true }, prod).nodes;
    expect(await valueOf(stackable["spec"])).toMatchObject({ connection: { inline: { host: "s3.other.example" } } });
    const classed = connect("classed", other, { credentials: { secretClass: "keys" }, stackable: true });
    expect(() => new S3Bucket("more", { connection: classed }, prod)).toThrow('secret class "keys" is in that cluster');
  });

  test("a scan gets the types, parsers, hooks and rules of its own cluster", async () => {
    const clusters = { prod: cluster("prod"), other: cluster("other"), default: {} };
    for (const [name, opts] of Object.entries(clusters).reverse()) {
      new ScanType("nmap", { namespace, image: `${name}:1` }, opts);
      new ParseDefinition("nmap-xml", { namespace, image: `${name}:2` }, opts);
      new ScanCompletionHook(name, { namespace, webhook }, opts);
      new CascadingRule(name, { namespace, labels: { kind: "any" }, ...rule }, opts);
    }
    expect(await planOf(scanIn(clusters.prod, { cascades: { matchLabels: { kind: "any" } } }))).toMatchObject({
      types: [{ image: "prod:1" }],
      parsers: [{ image: "prod:2" }],
      hooks: [{ name: "prod" }],
      rules: [{ name: "prod" }],
    });
  });

  test("a scan refuses a bucket or a type of another cluster", () => {
    const [prod, other] = [cluster("prod"), cluster("other")];
    const bucket = new S3Bucket("far", { namespace, connection: "https://s3.example", onDelete: "retain" }, other);
    expect(() => scanIn(prod, { bucket })).toThrow("bucket: has another Kubernetes provider");
    const scanType = new ScanType("nmap", { namespace }, other);
    expect(() => scanIn(prod, { scanType })).toThrow("scanType: has another Kubernetes provider");
  });
});

describe("what is declared after a scan", () => {
  test("is included after an await or in an apply that waits for nothing outside", async () => {
    const scan = scanIn();
    pulumi.output(webhook).apply((known) => void new ScanCompletionHook("applied", { namespace, webhook: known }));
    new ScanCompletionHook("awaited", { namespace, webhook: await Promise.resolve(webhook) });
    expect((await planOf(scan)).hooks.map(({ name }) => name).sort()).toEqual(["applied", "awaited"]);
  });

  test.each(["native", "operator"] as const)(
    "is refused where a hook comes too late for the %s backend",
    async (backend) => {
      scanIn({}, { backend, ...(backend === "operator" && { bucket: undefined }) });
      await tick();
      expect(() => new ScanCompletionHook("pager", { namespace, backend, webhook })).toThrow(
        'ScanCompletionHook "pager" is declared too late for Scan "scan"',
      );
    },
  );

  test("is no mistake where it is elsewhere, or the scan has no use for it", async () => {
    scanIn();
    await tick();
    new ScanCompletionHook("pager", { namespace: "other", webhook });
    new ScanCompletionHook("far", { namespace, webhook }, { provider: new k8s.Provider("far") });
    new CascadingRule("again", { namespace, ...rule });
    new ScanType("sslyze", { namespace, image: "mine:1" });
    expect((await planOf(scanIn({}, { scanType: "sslyze" }))).types).toMatchObject([{ image: "mine:1" }]);
  });
});
