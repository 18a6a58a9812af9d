// Configs at and past Croft's limits.
import { LIMITS, MIB, TOTALS } from "../../components/core/schema/limits";

export const times = (count: number, item: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => item(index)).join("");

/** As much of `unit` as fits in a file. */
const filled = (unit: string, head = "name: a\nx: ", tail = ""): string =>
  head + unit.repeat(Math.floor((LIMITS.fileBytes - 200) / unit.length)) + tail;

export const service = (name: string, rest: string): string =>
  `  - { type: docker, name: ${name}, image: a, ${rest} }\n`;
const secrets = (count: number): string => `secrets:\n${times(count, (i) => `  - { name: secret-${i}, keys: [k] }\n`)}`;
const variable = (value: string): string => `name: a\nenvironmentVars:\n  A: ${value}\n`;
const MANIFEST = "name: a\nmanifests: [m.yaml]";
const MANY = /has too many mistakes to list/;

export interface Hostile {
  config: string;
  files?: Record<string, string>;
  refusal: RegExp;
}

/** Each is made on use, as together they are large. */
export const HOSTILE: Record<string, () => Hostile> = {
  "a file past its size": () => ({ config: "#".repeat(LIMITS.fileBytes + 1), refusal: /larger than 8 MiB/ }),
  "a manifest past its size": () => ({
    config: MANIFEST,
    files: { "m.yaml": "#".repeat(LIMITS.fileBytes + 1) },
    refusal: /cloud.yaml:2:13: .*m.yaml: it is larger than 8 MiB/,
  }),
  "a device without end": () => ({ config: variable("${file:/dev/zero}"), refusal: /:3:6: .*larger than 8 MiB/ }),
  "brackets within brackets": () => ({ config: filled("["), refusal: /:2:\d+: .*nested more than 100 deep/ }),
  "aliases within aliases": () => ({
    config: `a0: &a0 x\n${times(200, (i) => `a${i + 1}: &a${i + 1} [*a${i}]\n`)}`,
    refusal: /:101:\d+: .*nested more than 100 deep/,
  }),
  "a flat list": () => ({ config: filled("1,", "x: [", "]"), refusal: /:1:4: x has more than 5,000 entries/ }),
  "only commas": () => ({ config: filled(",", "x: [", "]"), refusal: /:1:4: x has more than 5,000 entries/ }),
  "many flat lists": () => ({ config: filled(`[${"1,".repeat(999)}],`, "x: [", "]"), refusal: /150,000 values/ }),
  "many lists of commas": () => ({ config: filled(`[${",".repeat(999)}],`, "x: [", "]"), refusal: /150,000 values/ }),
  "a long map, of fewer values than may be": () => ({
    config: `name: a\nenvironmentVars:\n${times(74_000, (i) => `  V${i}: x\n`)}`,
    refusal: /:3:3: environmentVars has more than 5,000 entries/,
  }),
  "the same, as JSON": () => ({
    config: `{ "name": "a", "environmentVars": {${times(74_000, (i) => `"V${i}": "x",\n`)} "V": "x" } }`,
    refusal: /:1:35: "environmentVars" has more than 5,000 entries/,
  }),
  "only line ends": () => ({ config: filled("\r"), refusal: /more than 200,000 lines/ }),
  "bad escapes": () => ({ config: filled("\\q", 'x: "', '"'), refusal: /:1:5: invalid YAML/ }),
  "empty documents": () => ({
    config: MANIFEST,
    files: { "m.yaml": "---\n".repeat(TOTALS.documents + 1) },
    refusal: /more than 10,000 documents/,
  }),
  "aliases that multiply, a little in each document": () => ({
    config: MANIFEST,
    files: {
      "m.yaml": `---\na0: &a0 x\n${times(5, (i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]\n`)}`.repeat(999),
    },
    refusal: /m.yaml:\d+:\d+: aliases expand to more than 150,000 values/,
  }),
  "aliases of long text": () => ({
    config: `a: &a ${"x".repeat(MIB)}\nb: [${"*a,".repeat(4000)}]`,
    refusal: /aliases expand to more than 16,777,216 characters/,
  }),
  "one file, many times": () => ({
    config: variable("${file:a}".repeat(4000)),
    files: { a: "x".repeat(MIB) },
    refusal: /:3:6: \$\{...\} expands to more than 16,777,216 characters/,
  }),
  "references without end": () => ({
    config: filled("${abc:x}", variable("").trimEnd() + " "),
    refusal: /150,000 values/,
  }),
  "a long key": () => ({ config: `{ "${"k".repeat(MIB)}": 1 }`, refusal: /a key has more than 1,024 characters/ }),
  "too many secrets": () => ({
    config: `name: a\n${secrets(LIMITS.entries + 1)}`,
    refusal: /secrets has more than 5,000 entries/,
  }),
  "too many services": () => ({
    config: `name: a\nservices:\n${times(LIMITS.services + 1, (i) => service(`s${i}`, ""))}`,
    refusal: /services has more than 500 entries/,
  }),
  "too many environments": () => ({
    config: `name: a\nenvironments:\n${times(LIMITS.environments + 1, (i) => `  e${i}: {}\n`)}`,
    refusal: /more than 100 environments/,
  }),
  "a long template": () => ({
    config: `name: a\nnamespace: a\nscans:\n  rules: [{ name: r, matches: { anyOf: [{ category: a }] }, scanSpec: { scanType: nmap, parameters: ["${"{{a}}".repeat(20_000)}"] } }]`,
    refusal: /more than 65,536 characters/,
  }),
  "thousands of unknown keys": () => ({ config: times(LIMITS.entries, (i) => `servcies${i}: 1\n`), refusal: MANY }),
  "thousands of wrong values": () => ({
    config: `name: a\nservices:\n${service("s", `command: &c [${"[],".repeat(4999)}]`)}${times(7, (i) => service(`s${i}`, "command: *c"))}`,
    refusal: MANY,
  }),
  "thousands of wrong names, each near thousands of right ones": () => ({
    config: `name: a\nservices:\n${service("s", `links: [${times(4000, (i) => `secert-${i},`)}]`)}${secrets(1000)}`,
    refusal: /more than 250 references lead nowhere[^]*did you mean "secret-0"/,
  }),
  "thousands of buckets with no connection": () => ({
    config: `name: a\ns3:\n  connections: [{ name: main, host: a }]\n  buckets:\n${times(2000, (i) => `    - { name: bucket${i}, connection: mian }\n`)}`,
    refusal: /more than 250 references lead nowhere[^]*did you mean "main"/,
  }),
  "a slip after a long line of brackets": () => ({
    config: `name: a\nx: "${"[".repeat(MIB)}" y`,
    refusal: /:2:\d+: invalid YAML/,
  }),
};

/** 200 services, 1,000 buckets and 1,000 secrets. */
export const LARGE = `name: acme
namespace: acme
services:
${times(200, (i) => service(`web${i}`, `links: [bucket-${i}, secret-${i}], env: { ${times(20, (j) => `V${j}: x, `)} }`))}
s3:
  connections: [{ name: main, host: s3.example, credentials: { accessKey: a, secretKey: b } }]
  buckets:
${times(1000, (i) => `    - { name: bucket-${i}, connection: main, expiry: [{ prefix: tmp/, after: 7d }] }\n`)}
${secrets(1000)}
environments:
${times(20, (i) => `  e${i}: { services: [{ name: web0, instances: 2 }] }\n`)}`;
