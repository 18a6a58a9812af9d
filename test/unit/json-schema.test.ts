import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import Ajv from "ajv";
import { parse } from "yaml";
import { projectFiles } from "../../cli/init/files";
import { examplesIn } from "../support/docs";
import { checkout } from "../support/exec";
import { load, mistakes } from "../support/files";
import { fixture, sample, testWithSamples } from "../support/samples";

const read = (file: string) => fs.readFileSync(path.resolve(checkout, file), "utf8");
const filesIn = (folder: string, pattern: RegExp) =>
  fs.readdirSync(path.resolve(checkout, folder)).flatMap((name) => (pattern.test(name) ? path.join(folder, name) : []));

const validate = new Ajv({ allErrors: true, inlineRefs: false }).compile(JSON.parse(read("cloud.schema.json")));

/** The places that an editor would flag. */
function flagged(config: string): string[] {
  validate(parse(config, { merge: true }));
  return (validate.errors ?? []).map(({ dataPath, params }) =>
    "additionalProperty" in params ? `${dataPath}.${params.additionalProperty}` : dataPath,
  );
}

test("the JSON Schema and the reference are current", () => {
  const check = spawnSync(process.execPath, ["scripts/generate.js", "--check"], { cwd: checkout, encoding: "utf8" });
  expect(check).toMatchObject({ stderr: "", status: 0 });
});

test("the sample names the schema", () => {
  const [, file] = /^# yaml-language-server: \$schema=(.*)/.exec(read("stacks/cloud.yaml")) ?? [];
  expect(path.join("stacks", file)).toBe("cloud.schema.json");
});

const configs = [
  ["stacks/cloud.yaml", read("stacks/cloud.yaml")],
  ["a file in Solidblocks' spelling", read(fixture("solidblocks.yaml"))],
  ["a new project", projectFiles("shop")["cloud.yaml"]],
  ...filesIn("examples", /\.yaml$/).map((file) => [file, read(file)]),
  ...examplesIn("yaml")
    .filter(({ partOf, text }) => !partOf && /^name: /m.test(text))
    .map(({ where, text }) => [where, text]),
];

test.each(configs)("it accepts %s", (_, text) => expect(flagged(text)).toEqual([]));

testWithSamples("it accepts Solidblocks' files", () => {
  const files = filesIn(sample("solidblocks"), /\.yaml$/);
  expect(files).not.toEqual([]);
  expect(files.flatMap((file) => flagged(read(file)))).toEqual([]);
});

const WEB = "name: acme\nservices:\n  - type: docker\n    name: web\n    image: nginx:1.29\n";
const prod = (override: string) => `${WEB}environments:\n  prod: ${override}`;

test.each([
  `${WEB}    instances: \${env:COUNT:2}\n    stateless: \${env:X:no}\n    hetznerLocation: \${env:AT:hel1}`,
  `${WEB}    instances: "2"\n    stateless: off\n    hetzner_location: HEL1\n    data_size: 1TB\n    backupSize: 20 Gi`,
  `${WEB}    env: { A: 1.10, B: true, snake_case: x }\n    healthCheck:\n    domains: []`,
  WEB.replace("docker", "Docker"),
  WEB.replace("docker", "${env:TYPE:docker}"),
  prod("{ services: [{ name: web, instances: 2, healthCheck: null, env: { A: null } }] }"),
  prod(""),
  `${prod("{ providers: [{ name: cloud, default_location: hel1 }] }")}\nproviders: [{ type: hcloud, name: cloud }]`,
  `name: acme\ns3: { connections: [{ name: a, host: s3, port: "\${secret:port}", tls: web_pki }] }`,
  "name: acme\nnamespace: acme\nguids: [{ name: a, resource: { apiVersion: v1, kind: ConfigMap, data: { a: b } } }]",
])("like the loader, it accepts %j", (config) => {
  expect(mistakes(config, { environment: "prod" })).toEqual([]);
  expect(flagged(config)).toEqual([]);
});

test("it accepts what manifests and plugins complete", () => {
  const files = {
    "m.yaml":
      "{ apiVersion: s3.stackable.tech/v1alpha1, kind: S3Connection, metadata: { name: a }, spec: { host: s3 } }",
    "queue.js": `const { z } = require(${JSON.stringify(require.resolve("zod"))});
      const schema = z.object({ type: z.literal("queue"), name: z.string(), depth: z.number() });
      exports.services = [{ type: "queue", schema, build() {} }];`,
  };
  const config = `${WEB}  - { type: queue, name: jobs, depth: 1 }
manifests: [m.yaml]
plugins: [./queue.js]
s3: { connections: [{ name: a, region: eu }] }
environments: { prod: { services: [{ name: jobs, depth: 2 }] } }`;
  expect(load(config, { files, environment: "prod" }).services[1]).toMatchObject({ depth: 2 });
  expect(flagged(config)).toEqual([]);
  expect(flagged(config.replace("image:", "imgae:"))).toContain(".services[0].imgae");
});

test.each([
  ["namespace: acme", ""],
  ["name: acme\nservcies: []", ".servcies"],
  ["name: acme\nsecrets: { name: db }", ".secrets"],
  ["name: acme\nsecrets: [{ name: db, keys: [{ name: a, lenght: 3 }] }]", ".secrets[0].keys[0].lenght"],
  ["name: acme\nservices: [{ name: web }]", ".services[0]"],
  [WEB.replace("docker", "dokcer"), ".services[0].type"],
  [`${WEB}    databases: []`, ".services[0].databases"],
  [`${WEB}    instances: two`, ".services[0].instances"],
  [`${WEB}    instances: 0`, ".services[0].instances"],
  [`${WEB}    stateless: maybe`, ".services[0].stateless"],
  [`${WEB}    dataSize: 500MB`, ".services[0].dataSize"],
  [`${WEB}    hetznerLocation: mars`, ".services[0].hetznerLocation"],
  [`${WEB}    endpoints: [{ container_port: http }]`, ".services[0].endpoints[0]['container_port']"],
  [`${WEB}    env: { A: [1] }`, ".services[0]['env']['A']"],
  [prod("{ services: [{ name: web, instnaces: 2 }] }"), ".environments['prod'].services[0].instnaces"],
  [prod("{ services: [{ name: web, instances: two }] }"), ".environments['prod'].services[0].instances"],
  [prod("{ s3: { bukets: [] } }"), ".environments['prod'].s3.bukets"],
  [prod("{ environments: { a: {} } }"), ".environments['prod'].environments"],
])("like the loader, it flags %j", (config, place) => {
  expect(mistakes(config, { environment: "prod" })).not.toEqual([]);
  expect(flagged(config)).toContain(place);
});
