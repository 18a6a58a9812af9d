// What importing and using Croft does to the process, seen in one of its own.
import { execFileSync } from "node:child_process";
import { checkout } from "../support/exec";

const SCRIPT = `
const pulumi = require("@pulumi/pulumi");
for (const peer of ["kubernetes", "hcloud", "random", "tls"]) require("@pulumi/" + peer);
// The program has its own use of zod, whose settings are global.
const { z } = require("zod");
z.config(z.locales.de());
z.object({ a: z.string() }).parse({ a: "" });

function globals() {
  const found = new Map(Object.entries(process.env));
  const holders = { globalThis, Error, Promise, Object, Array, JSON, Math, console, zod: z.config() };
  for (const [name, holder] of Object.entries(holders))
    for (const object of [holder, holder.prototype ?? {}])
      for (const key of Reflect.ownKeys(object)) {
        const { value, get } = Object.getOwnPropertyDescriptor(object, key);
        found.set(name + "." + String(key), get ?? value);
      }
  return found;
}

async function main() {
  const newResource = ({ inputs }) => ({ id: "1", state: inputs });
  await pulumi.runtime.setMocks({ newResource, call: ({ inputs }) => inputs }, "p", "s", true, "organization");
  // Node defines some of its globals on first use.
  for (const key of Reflect.ownKeys(globalThis)) globalThis[key];
  const before = globals();
  const loaded = new Set(Object.keys(require.cache));
  const { kubeCaller, loadConfig, Platform } = require("./dist/components");
  const variables = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "key", BACKUP_ACCESS_KEY: "c", BACKUP_SECRET_KEY: "d" };
  const platform = new Platform("p", loadConfig("stacks/cloud.yaml", { environment: "prod", variables }));
  await pulumi.runtime.waitForRPCs();
  const after = globals();
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter((key) => !Object.is(before.get(key), after.get(key)));
  const files = Object.keys(require.cache).filter((file) => !loaded.has(file));
  const kubeconfig = "{ contexts: [{ name: a, context: { cluster: a } }], clusters: [{ name: a, cluster: { server: https://k.example } }] }";
  kubeCaller({ kubeconfig, context: "a" });
  console.log(JSON.stringify({ changed, files, later: Object.keys(require.cache), services: Object.keys(platform.services) }));
}
main();`;

let seen: { changed: string[]; files: string[]; later: string[]; services: string[] };
beforeAll(() => {
  seen = JSON.parse(execFileSync(process.execPath, ["-e", SCRIPT], { cwd: checkout, encoding: "utf8" }));
  expect(seen.services).toEqual(["web"]);
});

test("the library changes no global", () => {
  expect(seen.changed).toEqual([]);
});

test("a program loads no SSH, S3 or PostgreSQL client: only providers do", () => {
  expect(seen.files).toContainEqual(expect.stringMatching(/components\/s3\/bucket\.js$/));
  const clients = /node_modules\/(ssh2|pg|aws4|fast-xml-parser)\/|components\/s3\/api\/(client|http)\.js/;
  expect(seen.files.filter((file) => clients.test(file))).toEqual([]);
});

test("the Kubernetes client is loaded only once a kubeconfig is read", () => {
  const client = expect.stringContaining("node_modules/@kubernetes/client-node/");
  expect(seen.files).toContainEqual(expect.stringMatching(/kubernetes\/kubeconfig\.js$/));
  expect(seen.files).not.toContainEqual(client);
  expect(seen.later).toContainEqual(client);
});
