// What makes a preview slow, counted and not timed.
import * as pulumi from "@pulumi/pulumi";
import { Platform } from "../../components/platform";
import { GeneratedSecret, type GeneratedSecretArgs } from "../../components/secrets/generated-secret";
import { load } from "../support/files";

let types: string[];
beforeEach(async () => {
  types = [];
  const newResource = ({ type, inputs }) => ({ id: String(types.push(type.split(":").at(-1))), state: inputs });
  await pulumi.runtime.setMocks({ newResource, call: ({ inputs }) => inputs }, "p", "s", true, "organization");
});

const CLUSTER = ["Secret", "SecretPatch"];

test.each<[GeneratedSecretArgs, string[]]>([
  [{ keys: ["a"] }, ["RandomPassword"]],
  [{ keys: ["a"], namespace: "n" }, ["RandomPassword", ...CLUSTER]],
  [{ keys: ["a"], namespace: "n", age: "30d" }, ["RandomPassword", "RotationClock", ...CLUSTER]],
  [{ keys: [{ name: "a", overlap: "1d" }, "b"], age: "30d" }, ["RandomPassword", "RandomPassword", "RotationClock"]],
  [{ keys: ["a"], age: "30d", touch: false }, []],
  [{ static: { a: "b" }, templates: [{ name: "t", text: "{{a}}" }], namespace: "n" }, CLUSTER],
])("the secret %j declares its record and %j", async (args, more) => {
  new GeneratedSecret("s", args);
  await pulumi.runtime.waitForRPCs();
  expect(types.sort()).toEqual(["GeneratedSecret", "SecretRecord", ...more].sort());
});

test("a platform's secrets share one clock, but for those with a certificate", async () => {
  const secrets = ["a", "b", "c"].map((name) => `{ name: ${name}, keys: [password], age: 30d }`);
  new Platform("p", load(`name: acme\nnamespace: n\nsecrets: [${secrets}, { name: tls, type: kubernetes.io/tls }]`));
  await pulumi.runtime.waitForRPCs();
  const count = (wanted: string) => types.filter((type) => type === wanted).length;
  expect([count("RotationClock"), count("RandomPassword"), count("SecretRecord")]).toEqual([2, 3, 4]);
});

// The SDK walks an output's whole value in search of unknowns, and a resource leads to every other.
test("no output holds the resources that a release waits for", async () => {
  const releases: unknown[] = [];
  const note = ({ type, opts }: pulumi.ResourceTransformationArgs) =>
    void (type.endsWith(":HostRelease") && releases.push(opts.dependsOn));
  const web = "{ type: docker, name: web, image: a:1, instances: 2, release: [migrate], stateless: true }";
  new Platform("p", load(`name: acme\nservices: [${web}]`), { transformations: [note] });
  await pulumi.runtime.waitForRPCs();
  expect(releases.map(pulumi.Output.isInstance)).toEqual([false, false]);
  const lists = (await Promise.all(releases)) as pulumi.Resource[][];
  expect(lists.map((list) => [...new Set(list)].map((resource) => resource.constructor.name))).toEqual([
    ["ReleaseCommand", "Release", "ServerNetwork"],
    ["Release", "Release", "ServerNetwork"],
  ]);
});

test("nor those that a volume waits for", async () => {
  const volumes: unknown[] = [];
  const note = ({ type, opts }: pulumi.ResourceTransformationArgs) =>
    void (type.endsWith(":Volume") && volumes.push(opts.dependsOn));
  new Platform("p", load("name: acme\nservices: [{ type: docker, name: web, image: a:1 }]"), {
    transformations: [note],
  });
  await pulumi.runtime.waitForRPCs();
  expect(volumes.map((dependsOn) => dependsOn instanceof Promise)).toEqual([true, true]);
});
