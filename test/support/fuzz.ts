// Odd input for each of Croft's parsers. A test checks what they do with it, and the benchmark how long they take.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { parse, stringify } from "yaml";
import { Splitter } from "../../cli/db/statements";
import { parseTime } from "../../cli/hosts/backup";
import { Budget } from "../../components/config/budget";
import { interpolate } from "../../components/config/interpolate";
import { loadConfig } from "../../components/config/load";
import { printable } from "../../components/config/print";
import { parseDuration } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { readKubeconfig } from "../../components/core/kubernetes/kubeconfig";
import { mapLeaves } from "../../components/core/values";
import { isPrivateRange, isRange } from "../../components/core/ranges";
import { isCron } from "../../components/scans/native/cron";
import { parseNmap } from "../../components/scans/reports/nmap";
import { domainOf, rangeOf } from "../../components/scans/cascades/scope-limiter";
import { render, renderScope, Unusable } from "../../components/scans/cascades/mustache";
import { templateError } from "../../components/scans/cascades/syntax";
import { render as renderSecret } from "../../components/secrets/template";
import { checkExternal } from "../../components/services/databases/external-variables";
import { splitImage } from "../../components/services/docker/image";
import { registryOf } from "../../components/services/docker/workload";
import { checkout } from "./exec";
import { writeConfig } from "./files";

const seed = 1;
const file = writeConfig("", { "a.txt": "text" });

/** Gets each call of a parser. */
type Survives = (work: () => unknown) => void;

/** Throws unless the parser gives an answer, or an error that is meant for the user. */
export function answersOrRefuses(work: () => unknown): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof CroftError || error instanceof Unusable)) throw error;
  }
}

export const CASES: [string, (survives: Survives) => void][] = [];
const add = (name: string, run: (survives: Survives) => void) => CASES.push([name, run]);

const FINDING = {
  name: "n",
  category: "c",
  severity: "LOW",
  attributes: { hostname: "h", list: [1, { a: 2 }] },
} as const;
const sources = () => ({ variables: { A: "x" }, budget: new Budget(), files: new Map<string, string>() });

/** Each parser, with the pieces that its language is made of, separated by bars. */
const PARSERS: [string, string, (text: string) => unknown][] = [
  ["durations", "1|30|.|5| |d|h|m|days|-|e9", parseDuration],
  ["times", "2026-|01-|13-|31|00|T| |14:05|24:00|:60|.5|Z|UTC|+|-|99|20m| ago", (text) => parseTime(text, 2e12)],
  ["schedules", "*| |/|-|,|0|7|mon|@daily", isCron],
  ["ranges", "10.|0.|0|255|256|/|8|33|:|::|ffff|%eth0", (text) => [isRange(text), isPrivateRange(text), rangeOf(text)]],
  ["domains", "a|.|://|http|:|80|[|]|%|xn--", domainOf],
  ["images", "a|A|.|/|:|5000|@sha256:|0123456789abcdef", (text) => [splitImage(text), registryOf(text)]],
  ["database URLs", "u|:|@|h|/|%|%41|[::1]|?|&|sslmode=|#|,", (text) => checkExternal({ url: `postgres://${text}` })],
  [
    "interpolation",
    "$|${|}|env:|${env:|${file:|${secret:|A|a.txt|:|/|..|\0|constructor",
    (text) => interpolate(text, sources(), { file, line: 1, column: 1 }),
  ],
  [
    "templates of secrets",
    "{{|}}|{{a}}| |a|constructor|$&",
    (text) => renderSecret({ name: "t", url: text }, { a: "$& /" }),
  ],
  [
    "templates of scans",
    "{{|}}|{{#|{{/|{{>|{{=|{{name}}|name|.|attributes|list|{{#asList}}|{{/asList}}|{{name.repeat}}|{{constructor.keys}}|$(|$.hostOrIP",
    (text) => templateError(text) ?? [render(text, FINDING, undefined, "argument"), renderScope(text, FINDING)],
  ],
  [
    "nmap's XML",
    '<host>|</host>|<ports>|<port portid="1">|</port>|<address addr="|&#xd800;|&#999999;|"|<|>|/>|<!--|-->|<![CDATA[|<!DOCTYPE |<?|<__proto__>|<finished |<a>',
    (text) => [parseNmap(`<nmaprun>${text}`), parseNmap(`<nmaprun><host>${text}</host>`)],
  ],
  [
    "dumps",
    "COPY a FROM stdin;|\n|\\.|\\|'|E'|\"|$$|$a|/*|*/|--|(|)|;| |CREATE FUNCTION |BEGIN ATOMIC |END",
    (text) => [...new Splitter().split(`${text}\n`)],
  ],
  [
    "YAML",
    "name: a|\n| |- |: |? |[|]|{|}|,|&a |*a|<<|!|!!set |'|\"|\\|#|>|---|...|%YAML |services|environments|manifests|constructor",
    (text) => (fs.writeFileSync(file, text), loadConfig(file)),
  ],
];

for (const [name, language, read] of PARSERS) {
  const pieces = language.split("|");

  add(`the parser of ${name} survives any mix of its pieces`, (survives) => {
    const piece = fc.oneof(
      { arbitrary: fc.constantFrom(...pieces), weight: 9 },
      fc.string({ unit: "binary", maxLength: 2 }),
    );
    const property = fc.property(fc.array(piece, { maxLength: 14, size: "max" }), (parts) =>
      survives(() => read(parts.join(""))),
    );
    fc.assert(property, { seed, numRuns: 300 });
  });

  add(`the parser of ${name} survives long runs of each piece`, (survives) => {
    for (const piece of pieces) survives(() => read(`${piece.repeat(40_000 / piece.length)}!`));
  });
}

const ODD: unknown[] = [null, "", 0, -1, 1.5, 1e21, true, [], {}, [null], [[]], [{}], { name: null }, { type: 1 }];
const WORDS = ["constructor", "${secret:a}", "${env:UNSET}", "a/b", "://", "{{", "\ud800"];

/** The data with one of its values, at any level, replaced. */
export function mutations(data: unknown): fc.Arbitrary<unknown> {
  const ways = new Map<string, (string | number)[]>();
  mapLeaves(data, (_, way) =>
    way.forEach((_, index) => ways.set(way.slice(0, index + 1).join("\n"), way.slice(0, index + 1))),
  );
  const put = (node: unknown, [key, ...rest]: (string | number)[], value: unknown): unknown => {
    if (key === undefined) return value;
    const copy = (Array.isArray(node) ? [...node] : { ...(node as object) }) as Record<string | number, unknown>;
    return Object.assign(copy, { [key]: put(copy[key], rest, value) });
  };
  const long = fc.constantFrom("a", "a.", "/a", "1", " ", "-").map((piece) => `${piece.repeat(30_000)}!`);
  const value = fc.oneof({ arbitrary: fc.constantFrom(...ODD, ...WORDS), weight: 6 }, long);
  return fc.tuple(fc.noBias(fc.constantFrom(...ways.values())), value).map(([way, value]) => put(data, way, value));
}

const RUNS = 100;

for (const name of ["stacks/cloud.yaml", "examples/gitlab.yaml"]) {
  add(`the loader survives any one wrong value in ${name}`, (survives) => {
    const variables = {
      AWS_ACCESS_KEY_ID: "a",
      AWS_SECRET_ACCESS_KEY: "b",
      BACKUP_ACCESS_KEY: "c",
      BACKUP_SECRET_KEY: "d",
    };
    const property = fc.property(mutations(parse(fs.readFileSync(path.join(checkout, name), "utf8"))), (data) => {
      fs.writeFileSync(file, JSON.stringify(data));
      survives(() => printable(loadConfig(file, { environment: "prod", variables })));
    });
    fc.assert(property, { seed, numRuns: RUNS });
  });
}

add("the loader survives any one wrong value in a config with shared servers", (survives) => {
  const config = parse(`
name: a
rootDomain: a.example
servers: [{ name: main, renamedFrom: first, dataSize: 40, privateIp: 10.0.1.1 }, { name: spare, stateless: true, enabled: false }]
services:
  - { type: postgresql, name: db, server: main, movedFrom: db, portOffset: 10000, databases: [{ name: shop }] }
  - { type: docker, name: web, server: main, image: a, links: [db], enabled: true }
environments: { prod: { servers: [{ name: spare, enabled: true }], services: [{ name: web, server: spare, enabled: false }] } }`) as unknown;
  const read = (data: unknown) => {
    fs.writeFileSync(file, JSON.stringify(data));
    return loadConfig(file, { environment: "prod", variables: {} });
  };
  assert.equal(read(config).servers.length, 2);
  const property = fc.property(mutations(config), (data) => survives(() => printable(read(data))));
  fc.assert(property, { seed, numRuns: 3 * RUNS });
});

add("the loader survives any one wrong value in a manifest", (survives) => {
  const items = parse(`
- { kind: S3Connection, metadata: { name: main }, spec: { host: h, port: 1, tls: { verification: { server: { caCert: { webPki: {} } } } }, credentials: { secretClass: keys } } }
- { kind: S3Bucket, metadata: { name: one }, spec: { bucketName: one, connection: { reference: main } } }
- { kind: SecretClass, metadata: { name: keys }, spec: { backend: { k8sSearch: { searchNamespace: { pod: {} } } } } }
- { kind: Secret, metadata: { name: keys, labels: { secrets.stackable.tech/class: keys } }, stringData: { accessKey: a, secretKey: b } }
- { kind: ConfigMap, metadata: { name: two }, data: { BUCKET_HOST: h, BUCKET_NAME: two, BUCKET_PORT: "80" } }
- { kind: Secret, metadata: { name: s, annotations: { generator.secrets.gitlab.com/keys: k } }, type: Opaque, data: { a: YQ== } }
- { kind: Scan, metadata: { name: s }, spec: { scanType: nmap, parameters: [h], env: [{ name: A, value: b }] } }`) as unknown;
  const config = writeConfig("name: a\nmanifests: [m.yaml]\nscans: { bucket: one }");
  const read = (data: unknown) => {
    fs.writeFileSync(path.join(path.dirname(config), "m.yaml"), JSON.stringify(data));
    return loadConfig(config);
  };
  assert.equal(read(items).s3.buckets.length, 2);
  fc.assert(
    fc.property(mutations(items), (data) => survives(() => printable(read(data)))),
    { seed, numRuns: RUNS },
  );
});

add("a kubeconfig survives any one wrong value", (survives) => {
  const config = {
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a", namespace: "n" } }],
    clusters: [{ name: "a", cluster: { server: "https://k.example", "certificate-authority-data": "YQ==" } }],
    users: [{ name: "a", user: { "client-key": path.join(path.dirname(file), "a.txt"), token: "t" } }],
  };
  assert.equal(readKubeconfig(stringify(config)).server, "https://k.example");
  const property = fc.property(mutations(config), (data) => survives(() => readKubeconfig(JSON.stringify(data))));
  fc.assert(property, { seed, numRuns: 3 * RUNS });
});
