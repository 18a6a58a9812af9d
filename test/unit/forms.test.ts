// Files as people save them.
import fs from "node:fs";
import path from "node:path";
import { parseAllDocuments, stringify } from "yaml";
import { loadConfig } from "../../components/config/load";
import { platformSchema } from "../../components/config/schema";
import { milliseconds } from "../../components/core/duration";
import { readKubeconfig } from "../../components/core/kubernetes/kubeconfig";
import { parse } from "../../components/core/schema/issues";
import { registry } from "../../components/services/registry";
import { load, mistakes, writeConfig } from "../support/files";

const CONFIG = `name: acme
protect: false
services:
  - type: docker
    name: web
    image: nginx:1
    dataSize: 20
    endpoints:
      - containerPort: 8080
    environmentVars:
      TEXT: |
        größe
        two
`;

const MANIFEST = `kind: S3Connection
metadata:
  name: main
spec:
  host: s3.example
  port: 9000
  accessStyle: VirtualHosted
---
kind: Secret
metadata:
  name: cookie
  annotations:
    generator.secrets.gitlab.com/age: 30d
    generator.secrets.gitlab.com/touch: false
type: kubernetes.io/ssh-auth
stringData:
  note: |
    größe
    two
`;

function withManifest(text: string | Buffer) {
  const file = writeConfig("name: acme\nmanifests: [m.yaml]");
  fs.writeFileSync(path.join(path.dirname(file), "m.yaml"), text);
  return loadConfig(file);
}

const dataOf = (text: string) => parseAllDocuments(text).map((document) => document.toJS() as Record<string, object>);
const utf16 = (text: string) => Buffer.from(text, "utf16le");

test("the clean files are read rightly", () => {
  expect(load(CONFIG)).toMatchObject({
    protect: false,
    services: [{ dataSize: 20, endpoints: [{ containerPort: 8080 }], environmentVars: { TEXT: "größe\ntwo\n" } }],
  });
  expect(withManifest(MANIFEST)).toMatchObject({
    s3: { connections: [{ name: "main", port: 9000, accessStyle: "virtualHosted" }] },
    secrets: [{ type: "kubernetes.io/ssh-auth", age: "30d", touch: false, static: { note: "größe\ntwo\n" } }],
    warnings: [],
  });
});

describe.each([
  ["a config", CONFIG, (text: string | Buffer) => load(text)],
  ["a manifest", MANIFEST, withManifest],
])("%s", (_, clean, read) => {
  test.each<[string, (text: string) => string | Buffer]>([
    ["a byte order mark", (text) => `\ufeff${text}`],
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["UTF-16 as PowerShell writes it", (text) => utf16(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
    ["big-endian UTF-16", (text) => utf16(`\ufeff${text}`).swap16()],
    ["tabs after colons", (text) => text.replaceAll(": ", ":\t")],
    ["empty documents", (text) => `%YAML 1.2\n---\n# nothing\n---\n${text}...\n---\n---\n`],
    [
      "anchors and merge keys",
      (text) => text.replace(/( +)name: (web|main)/, "$1<<: [&a { name: $2 }, *a, { name: x }]"),
    ],
    [
      "JSON",
      (text) =>
        dataOf(text)
          .map((data) => JSON.stringify(data, undefined, "\t"))
          .join("\n---\n"),
    ],
    ["quoted numbers", (text) => text.replace(/: (\d+)$/gm, ': "$1"')],
    ["no for false", (text) => text.replace("false", "no")],
    ["a quoted Off for false", (text) => text.replace("false", '"Off"')],
    [
      "other letter case",
      (text) => text.replace(/docker|VirtualHosted|kubernetes.io\/ssh-auth/g, (word) => word.toUpperCase()),
    ],
  ])("is the same with %s", (_, change) => {
    expect(change(clean)).not.toEqual(clean);
    expect(read(change(clean))).toEqual(read(clean));
  });

  const utf32 = (text: string) =>
    Buffer.from(new Uint32Array([...`\ufeff${text}`].map((char) => char.charCodeAt(0))).buffer);

  test.each<[string, (text: string) => string | Buffer, RegExp]>([
    ["tabs as indentation", (text) => text.replace(/^ +/gm, "\t"), /indent with spaces/],
    [
      "no-break spaces as indentation",
      (text) => text.replace(/^ +/gm, (gap) => "\u00a0".repeat(gap.length)),
      /no-break/,
    ],
    ["a no-break space after a colon", (text) => text.replace(": ", ":\u00a0"), /no-break/],
    ["a Markdown fence", (text) => `\`\`\`yaml\n${text}\`\`\`\n`, /remove the ``` lines/],
    ["a key given twice", (text) => text.replace(/^.*\n/, "$&$&"), /:2:1: the key "\w+" is already given on line 1/],
    ["a key given twice in JSON", () => '{"name": "a", "name": "b"}', /the key "name" is already given/],
    ["Latin-1", (text) => Buffer.from(text, "latin1"), /line \d+ has bytes that are not UTF-8.*save it as UTF-8/],
    [
      "UTF-16 that is cut short",
      (text) => utf16(`\ufeff${text}`).subarray(0, -1),
      /bytes that are not UTF-8 or UTF-16/,
    ],
    ["UTF-16 with no mark", utf16, /UTF-16 with no byte order mark.*save it as UTF-8/],
    ["UTF-32", utf32, /save it as UTF-8/],
    ["a Windows path in double quotes", (text) => `a: "C:\\Users\\me"\n${text}`, /in single quotes/],
  ])("names the cause with %s", (_, change, cause) => expect(() => read(change(clean))).toThrow(cause));
});

test("${file:...} takes the same encodings, and never changes a byte in silence", () => {
  const read = (bytes: Buffer) =>
    load(`name: a\nenvironmentVars:\n  A: \${file:${writeConfig(bytes)}}`).environmentVars;
  expect(read(utf16("\ufeffgröße\r\n"))).toEqual({ A: "größe\n" });
  expect(() => read(Buffer.from("a\ngröße", "latin1"))).toThrow("line 2 has bytes that are not UTF-8");
  expect(() => read(utf16("password"))).toThrow("UTF-16 with no byte order mark");
});

describe("a manifest", () => {
  const items = dataOf(MANIFEST);
  const exported = items.map((item) => ({
    ...item,
    metadata: {
      ...item.metadata,
      creationTimestamp: "2026-01-01T00:00:00Z",
      resourceVersion: "7",
      uid: "5b1c",
      managedFields: [{ manager: "kubectl", fieldsV1: { "f:spec": { ".": {} } } }],
    },
    status: {},
  }));

  test.each([
    ["a List", stringify({ kind: "List", items })],
    ["a JSON array", JSON.stringify(items)],
    [
      "kubectl's output",
      stringify({ apiVersion: "v1", items: exported, kind: "List", metadata: { resourceVersion: "" } }),
    ],
    [
      "typed lists",
      items.map(({ kind, ...item }) => stringify({ kind: `${String(kind)}List`, items: [item] })).join("---\n"),
    ],
  ])("is the same as %s", (_, text) => expect(withManifest(text)).toEqual(withManifest(MANIFEST)));

  test.each(["", "kind: List\nitems: []", "kind: List\nitems:"])("with nothing in it is pointed out: %j", (text) => {
    expect(withManifest(text).warnings).toEqual([
      expect.stringMatching(/:2:13: manifests: this file has no documents/),
    ]);
  });

  test("keeps the values of variables as typed", () => {
    const env = ["1.10", "007", "no"].map((value, index) => `{ name: V${index}, value: ${value} }`).join(", ");
    const config = "name: a\nmanifests: [m.yaml]\nscans: { backend: operator, runs: [{ name: s, externalType: yes }] }";
    const files = { "m.yaml": `kind: Scan\nmetadata: { name: s }\nspec: { scanType: zap, env: [${env}] }` };
    expect(load(config, { files }).scans.runs[0].env).toEqual({ V0: "1.10", V1: "007", V2: "no" });
  });
});

test.each(["30d", "720h", "30 days", "30 Days", "4w2d"])("%s is thirty days", (age) => {
  const own = load(`name: a\nsecrets: [{ name: a, keys: [k], age: ${age} }]`).secrets[0];
  const read = withManifest(MANIFEST.replace("30d", age)).secrets[0];
  expect([own, read].map((secret) => milliseconds(String(secret.age)))).toEqual([2_592_000_000, 2_592_000_000]);
});

describe("a volume's size", () => {
  const sized = (size: string) => CONFIG.replace("dataSize: 20", `dataSize: ${size}\n    backupSize: ${size}`);

  test.each([
    ...["16", '"16"', "16GB", "16 GB", "16gb", "16G", "16Gi", "16GiB"].map((size) => [size, 16] as const),
    ["1TB", 1024],
    ["1.5Ti", 1536],
  ])("%s is %d GB", (size, gigabytes) => {
    expect(load(sized(size)).services[0]).toMatchObject({ dataSize: gigabytes, backupSize: gigabytes });
  });

  test.each([
    ["16.5GB", /must be a whole number/],
    ["5Gi", /got 5, but must be at least 10/],
    ["16MB", /got "16MB", but must be a number/],
  ])("%s is refused", (size, message) => {
    expect(mistakes(sized(size)).map((problem) => problem.message)).toEqual(
      Array(2).fill(expect.stringMatching(message)),
    );
  });

  test("is a number in a program, and no other number has a unit", () => {
    const args = (dataSize: unknown) => ({
      name: "a",
      services: [{ type: "docker", name: "a", image: "a", dataSize }],
    });
    expect([20, "20GB"].map((size) => parse(platformSchema(registry([])), args(size)).ok)).toEqual([true, false]);
    expect(mistakes(CONFIG.replace("8080", "80G"))).toMatchObject([{ message: 'got "80G", but must be a number' }]);
  });
});

test("no is false where a name could stand too", () => {
  const config = `${CONFIG}    domains: [{ name: shop.example, zone: no }]`;
  expect(load(config).services[0].domains).toEqual([{ name: "shop.example", zone: false }]);
});

test.each([
  ["false", true],
  ['"false"', true],
  ["no", true],
  ["true", false],
])("a kubeconfig in UTF-16 with insecure-skip-tls-verify: %s", async (value, verifies) => {
  const text = `\ufeffcurrent-context: a\r\ncontexts: [{ name: a, context: { cluster: a } }]
clusters: [{ name: a, cluster: { server: "https://k.example", insecure-skip-tls-verify: ${value} } }]`;
  const { server, options } = readKubeconfig(writeConfig(utf16(text)));
  expect([server, (await options()).rejectUnauthorized]).toEqual(["https://k.example", verifies]);
});
