import fs from "node:fs";
import path from "node:path";
import Ajv from "ajv";
import { checkout } from "../support/exec";
import { readArguments } from "../support/undocumented";

const { all, undocumented, withExample, classesWithoutExample } = readArguments(
  path.join(checkout, "components/index.ts"),
);

test("every public argument has a description", () => {
  expect(undocumented).toEqual([]);
  expect(all).toEqual(
    expect.arrayContaining([
      "DockerServiceArgs.hosts.jumpHost.hostKey",
      "DockerServiceArgs.transform.server",
      "PlatformArgs.scans.runs[].exposureOf",
      "DockerServiceArgs.links[].to",
      "PlatformArgs.scans.coordinator.tolerations[].effect",
      "LoadOptions.variables",
    ]),
  );
});

const MOST_USED = {
  DockerServiceArgs: "image command release registry resources jobs endpoints domains access healthCheck links backup",
  "DockerServiceArgs.hosts": "sshAllowFrom alerts metrics trustedProxies",
  PostgresqlServiceArgs: "majorVersion databases packages settings rotation allowFrom",
  ValkeyServiceArgs: "maxMemory settings",
  GarageServiceArgs: "buckets",
  ServerArgs: "hetznerLocation hetznerInstanceType dataSize rootDomain",
  S3ConnectionArgs: "url region credentials",
  S3BucketArgs: "bucketName expiry cors onDelete",
  GeneratedSecretArgs: "keys age overlap static templates",
  ScanArgs: "scanType parameters schedule tolerations",
};

test("every component, and each of the most used arguments, has an example", () => {
  const paths = Object.entries(MOST_USED).flatMap(([type, keys]) => keys.split(" ").map((key) => `${type}.${key}`));
  expect(paths.filter((it) => !withExample.includes(it))).toEqual([]);
  expect(classesWithoutExample).toEqual([]);
});

// `npm run generate` also refuses an example that its key's zod schema does not accept.
test("the JSON Schema accepts the example of each config key, and keeps it out of the description", () => {
  const schema = JSON.parse(fs.readFileSync(path.join(checkout, "cloud.schema.json"), "utf8")) as {
    definitions: Record<string, { properties?: Record<string, { description?: string; examples?: unknown[] }> }>;
  };
  const ajv = new Ajv({ inlineRefs: false }).addSchema(schema, "config");
  const examples = Object.entries(schema.definitions).flatMap(([id, { properties = {} }]) =>
    Object.entries(properties).flatMap(([key, { description, examples = [] }]) =>
      examples.map((value) => ({ pointer: `config#/definitions/${id}/properties/${key}`, description, value })),
    ),
  );
  expect(examples.length).toBeGreaterThan(60);
  expect(examples.filter(({ pointer, value }) => !ajv.validate(pointer, value))).toEqual([]);
  expect(examples.filter(({ description }) => description?.includes("@example"))).toEqual([]);
});
