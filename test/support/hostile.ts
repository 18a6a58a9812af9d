// Configs at and past Croft's limits.
import { LIMITS, MIB, TOTALS } from "../../components/core/schema/limits";

export const times = (count: number, item: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => item(index)).join("");

/** As much of `unit` as fits in a file. */
const filled = (unit: string, head = "name: a\nx: ", tail = ""): string =>
  head + unit.repeat(Math.floor((LIMITS.fileBytes - 200) / unit.length)) + tail;

const MARKS = TOTALS["punctuation marks"];

/** As much of `unit` as the parser is ever given, in a file that quoted text fills to its size. */
function parsed(unit: string, head = "x: ", tail = ""): string {
  const body = head + unit.repeat(Math.floor((MARKS - 20) / unit.replace(/[\w ]/g, "").length)) + tail;
  return `name: "${"a".repeat(LIMITS.fileBytes - body.length - 20)}"\n${body}`;
}

export const service = (name: string, rest: string): string =>
  `  - { type: docker, name: ${name}, image: a, ${rest} }\n`;
const secrets = (count: number): string => `secrets:\n${times(count, (i) => `  - { name: secret-${i}, keys: [k] }\n`)}`;
const variable = (value: string): string => `name: a\nenvironmentVars:\n  A: ${value}\n`;
const MANIFEST = "name: a\nmanifests: [m.yaml]";
const DEEP = /:\d+:\d+: .*nested more than 100 deep/;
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
  "a file of brackets": () => ({ config: filled("["), refusal: /more than 200,000 punctuation marks/ }),
  "brackets within brackets": () => ({ config: parsed("["), refusal: DEEP }),
  "maps within maps": () => ({ config: parsed("{ a: "), refusal: DEEP }),
  "indented lists within lists": () => ({ config: parsed("- ", "x:\n", "a\ny: 1"), refusal: DEEP }),
  "aliases within aliases": () => ({
    config: `a0: &a0 x\n${times(200, (i) => `a${i + 1}: &a${i + 1} [*a${i}]\n`)}`,
    refusal: /:101:\d+: .*nested more than 100 deep/,
  }),
  "a flat list": () => ({ config: parsed(" a ,", "x: [", "]"), refusal: /150,000 values/ }),
  "only commas": () => ({ config: parsed(" ,", "x: [", "]"), refusal: /:2:\d+: invalid YAML/ }),
  "only closing brackets": () => ({ config: parsed("] a "), refusal: /:2:\d+: invalid YAML/ }),
  "a long map, of fewer values than may be": () => ({
    config: `name: a\nenvironmentVars:\n${times(70_000, (i) => `  V${i}: x\n`)}`,
    refusal: /:3:3: environmentVars has more than 5,000 entries/,
  }),
  "only line ends": () => ({ config: filled("\r"), refusal: /more than 200,000 punctuation marks/ }),
  "bad escapes": () => ({ config: parsed("\\q", 'x: "', '"'), refusal: /:2:5: invalid YAML/ }),
  "very many documents": () => ({
    config: MANIFEST,
    files: { "m.yaml": parsed("--- a\n", "") },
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
    refusal: /aliases expand to more than 10,000,000 characters/,
  }),
  "one file, many times": () => ({
    config: variable("${file:a}".repeat(4000)),
    files: { a: "x".repeat(MIB) },
    refusal: /:3:6: \$\{...\} expands to more than 10,000,000 characters/,
  }),
  "references without end": () => ({
    config: `${variable(`&a a${"${abc:x}".repeat(40_000)}`)}${times(4, (i) => `  V${i}: *a\n`)}`,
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
  "too many servers": () => ({
    config: `name: a\nservers:\n${times(LIMITS.services + 1, (i) => `  - { name: s${i} }\n`)}`,
    refusal: /servers has more than 500 entries/,
  }),
  "hundreds of wrong servers, each near hundreds of right ones": () => ({
    config: `name: a\nservers:\n${times(200, (i) => `  - { name: main-${i}, privateIp: 10.0.1.${i + 1} }\n`)}services:\n${times(LIMITS.services, (i) => service(`s${i}`, `server: mian-${i}`))}`,
    refusal: /more than 250 references name something that does not exist[^]*did you mean "main-0"/,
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
    config: `name: a\nservices:\n${service("s", `command: &c [${"[],".repeat(4999)}]`)}${times(28, (i) => service(`s${i}`, "command: *c"))}`,
    refusal: MANY,
  }),
  "thousands of wrong names, each near thousands of right ones": () => ({
    config: `name: a\nservices:\n${service("s", `links: [${times(4000, (i) => `secert-${i},`)}]`)}${secrets(1000)}`,
    refusal: /more than 250 references name something that does not exist[^]*did you mean "secret-0"/,
  }),
  "thousands of buckets with no connection": () => ({
    config: `name: a\ns3:\n  connections: [{ name: main, host: a }]\n  buckets:\n${times(2000, (i) => `    - { name: bucket${i}, connection: mian }\n`)}`,
    refusal: /more than 250 references name something that does not exist[^]*did you mean "main"/,
  }),
  "an error after a long line of brackets": () => ({
    config: `name: a\nx: "${"[".repeat(MARKS - 20)}" y`,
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
