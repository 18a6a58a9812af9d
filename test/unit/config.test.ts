import { spawnSync } from "node:child_process";
import { loadConfig } from "../../components/config/load";
import { printable } from "../../components/config/print";
import { checkout, CROFT } from "../support/exec";
import { load, mistakes, writeConfig } from "../support/files";

const WEB = "name: acme\nservices:\n  - type: docker\n    name: web\n    image: nginx:1\n";
const web = (config: string, options?: Parameters<typeof load>[1]) => load(WEB + config, options).services[0];

describe("keys", () => {
  test("may be camelCase or snake_case, but a user's own are never touched", () => {
    const snake = load(
      `root_domain: a.example\n${WEB}    data_size: 20\n    environment_vars: { my_var: a, myVar: b }`,
    );
    expect(snake).toEqual(
      load(`rootDomain: a.example\n${WEB}    dataSize: 20\n    environmentVars: { my_var: a, myVar: b }`),
    );
    expect(snake.services[0]).toMatchObject({ dataSize: 20, environmentVars: { my_var: "a", myVar: "b" } });
  });

  test.each([
    ["    dataSize: 20\n    data_size: 30", 7, /are the same key/],
    ["    dataSize: 20\n    dataSize: 30", 7, /already given on line 6/],
  ])("are given once: %j", (text, line, message) => {
    expect(mistakes(WEB + text)).toMatchObject([{ line, message: expect.stringMatching(message) }]);
  });

  test("that are misspelt are one mistake, with a suggestion", () => {
    expect(mistakes(WEB.replace("image", "imgae"))).toMatchObject([{ line: 5, fix: 'did you mean "image"?' }]);
    expect(mistakes("name: a\ns3:\n  connections: [{ name: a, hots: b }]")).toMatchObject([
      { fix: 'did you mean "host"?' },
    ]);
  });

  test("that are misspelt in another environment show too", () => {
    const [problem] = mistakes(`${WEB}environments:\n  prod:\n    services: [{ name: web, instnaces: 2 }]`, {
      environment: "dev",
    });
    expect(problem).toMatchObject({ line: 8, path: ["environments", "prod", "services", 0, "instnaces"] });
  });
});

describe("values", () => {
  test("arrive as typed where text is wanted", () => {
    const { environmentVars } = web(
      "    environmentVars: { A: 1.10, B: 007, C: no, D: true, E: 1e3, F: 2026-01-01, G: , H: 0x1F }",
    );
    expect(environmentVars).toEqual({
      A: "1.10",
      B: "007",
      C: "no",
      D: "true",
      E: "1e3",
      F: "2026-01-01",
      G: "",
      H: "0x1F",
    });
  });

  test("are read as the number, truth or word that is wanted", () => {
    const config = load(`protect: No\n${WEB.replace("docker", "Docker")}    dataSize: "20"\n    hetznerLocation: HEL1`);
    expect(config).toMatchObject({
      protect: false,
      services: [{ type: "docker", dataSize: 20, hetznerLocation: "hel1" }],
    });
  });

  test.each([
    ["a byte order mark and CRLF", Buffer.from(`\ufeff${WEB.replaceAll("\n", "\r\n")}`)],
    ["UTF-16", Buffer.from(`\ufeff${WEB}`, "utf16le")],
    ["empty documents", `---\n---\n${WEB}---\n`],
    ["JSON", '{\n\t"name": "acme",\n\t"services": [{"type": "docker", "name": "web", "image": "nginx:1"}]\n}'],
    [
      "anchors and merge keys",
      "name: acme\nservices:\n  - <<: { type: docker, image: other }\n    name: &n web\n    image: nginx:1",
    ],
  ])("are the same with %s", (_, text) => {
    expect(load(text)).toEqual(load(WEB));
  });

  test("cannot be multiplied without bound by aliases", () => {
    const levels = Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i}, `.repeat(9)}]`);
    expect(() => load(["a0: &a0 x", ...levels].join("\n"))).toThrow(/aliases expand to more than/);
  });
});

describe("environments", () => {
  const config = `${WEB}    data_size: 20
    environmentVars: { A: base, B: base, C: base }
    command: [a, b]
namespace: acme
scans:
  backend: operator
  runs:
    - name: scan
      scanType: nmap
      externalType: true
      affinity: { nodeAffinity: { a: 1 } }
      tolerations: [{ key: a }]
environments:
  prod:
    services:
      - { type: docker, name: extra, image: x }
      - { name: web, dataSize: 30, command: [c], environmentVars: { B: prod, C: null } }
    scans: { runs: [{ name: scan, affinity: { podAffinity: { b: 2 } }, tolerations: [] }] }
  bare:
    services: []
`;

  test("merge named entries and maps, and replace all else", () => {
    const prod = load(config, { environment: "prod" });
    expect(prod.services.map(({ name }) => name)).toEqual(["web", "extra"]);
    expect(prod.services[0]).toMatchObject({ image: "nginx:1", dataSize: 30, command: ["c"] });
    expect(prod.services[0].environmentVars).toEqual({ A: "base", B: "prod" });
    expect(prod.scans.runs[0].affinity).toEqual({ podAffinity: { b: 2 } });
    expect(prod.scans.runs[0].tolerations).toEqual([]);
    expect(load(config, { environment: "bare" }).services).toEqual([]);
  });

  test("with no entry are the base, and a near miss is pointed out", () => {
    expect(load(config, { environment: "Team_A" })).toEqual({ ...load(config), environment: "team-a" });
    expect(load(config, { environment: "prd" }).warnings).toEqual([expect.stringContaining('did you mean "prod"?')]);
  });

  test("have their mistakes placed in the override", () => {
    expect(mistakes(config.replace("dataSize: 30", "dataSize: 3"), { environment: "prod" })).toMatchObject([
      { line: 22 },
    ]);
  });
});

describe("interpolation", () => {
  const value = (text: string) => {
    const variables = { SET: "yes", EMPTY: "", NESTED: "${env:SET}" };
    return (
      web(`    environmentVars:\n      A: '${text}'`, { variables, files: { "a.txt": "text" } }).environmentVars as {
        A: unknown;
      }
    ).A;
  };

  test.each([
    ["a-${env:SET}-${env:SET}", "a-yes-yes"],
    ["${env:UNSET:http://x:1}", "http://x:1"],
    ["${env:EMPTY:fallback}", "fallback"],
    ["${env:UNSET:}", ""],
    ["${env:NESTED}", "${env:SET}"],
    ["$${env:SET}", "${env:SET}"],
    ["${HOME} ${env:-shell} $$", "${HOME} ${env:-shell} $$"],
    ["${file:a.txt}", "text"],
  ])("turns %s into %j", (text, expected) => expect(value(text)).toBe(expected));

  test("feeds numbers too", () => expect(web("    instances: ${env:N}", { variables: { N: "3" } }).instances).toBe(3));

  test.each([
    ["    dataSize: ${env:SIZE}", /SIZE is not set/],
    ["    dataSize: ${evn:SIZE}", /is not known/],
    ["    instances: ${secret:count}", /decides which resources exist/],
    ["    command: [${env:A}]", /invalid YAML/],
  ])("refuses %s, once", (text, message) => {
    expect(mistakes(WEB + text)).toMatchObject([{ line: 6, message: expect.stringMatching(message) }]);
  });

  test("is not needed for an environment that is not in use", () => {
    expect(mistakes("name: a\nenvironments:\n  prod:\n    namespace: ${env:UNSET}")).toEqual([]);
  });

  test("knows the keys of generated secrets", () => {
    const config = `${WEB}    env: { A: "\${secret:db/pasword}" }\nsecrets: [{ name: db, keys: [password] }]`;
    expect(mistakes(config)).toMatchObject([{ line: 6, fix: 'did you mean "password"?' }]);
  });
});

describe("mistakes", () => {
  test.each([
    ["type: postgresql, databases: [{ name: 'No Good' }]", ["services", 0, "databases", 0, "name"]],
    ["type: s3, buckets: [{ name: 'No Good' }]", ["services", 0, "buckets", 0, "name"]],
    ["type: docker, image: a:1, endpoints: [{ containerPort: 0 }]", ["services", 0, "endpoints", 0, "containerPort"]],
  ])("in what a service offers are not blamed on a link to it too: %s", (keys, path) => {
    const config = `name: a\nrootDomain: a.example\nservices:\n- { name: x, ${keys} }\n- { type: docker, name: web, image: a:1, links: [x] }`;
    expect(mistakes(config).map((mistake) => mistake.path)).toEqual([path]);
  });

  test("come all at once, those across entries too, and none as an echo of another", () => {
    const found = mistakes(`name: Acme
s3:
  connections:
    - { name: broken, url: "ftp://x" }
    - { name: main, host: a }
  buckets:
    - { name: one, connection: broken }
    - { name: two }
    - { name: three, connection: mian, expiry: [{ after: soon }] }
secrets:
  - { name: a, keys: [k], length: many }
  - { name: a, keys: [k] }`);
    expect(found.map(({ line, path }) => [line, path.join(".")])).toEqual([
      [1, "name"],
      [4, "s3.connections.0.url"],
      [8, "s3.buckets.1"],
      [9, "s3.buckets.2.connection"],
      [9, "s3.buckets.2.expiry.0.after"],
      [11, "secrets.0.length"],
      [12, "secrets.1.name"],
    ]);
    expect(found.filter(({ fix }) => !fix)).toEqual([]);
  });

  test.each([
    "s3: { connections: [{ name: a, url: 'https://key:hunter2@host' }] }",
    "s3: { connections: [{ name: a, host: b, credentials: [hunter2] }] }",
    "s3: { connections: [{ name: a, host: b, credentials: 'key:hunter2' }] }",
    "secrets: [{ name: a, static: hunter2 }]",
    'secrets:\n  - static:\n      password: "hunter2',
    "secrets:\n  - static:\n      password: !hunter2",
    "secrets:\n  - name: a\n    static:\n      password: *hunter2",
    "secrets:\n  - static:\n      password: |hunter2",
    'secrets:\n  - static:\n      password: "a" hunter2',
  ])("never repeat a secret: %j", (text) => {
    const found = mistakes(`name: a\n${text}`);
    expect(found).not.toEqual([]);
    expect(JSON.stringify(found)).not.toContain("hunter2");
  });

  test("name a file that is missing, empty or no config", () => {
    expect(() => loadConfig("/no/such.yaml")).toThrow("cannot read /no/such.yaml: there is no such file");
    expect(() => load("# nothing\n")).toThrow(/is empty/);
    expect(() => load("apiVersion: v1\nkind: Secret")).toThrow(/not a Croft config/);
    expect(mistakes("name: a\ns3:\n\tbuckets: []")).toMatchObject([{ line: 3, fix: "indent with spaces" }]);
  });
});

describe("plugins", () => {
  const plugin = `const { z } = require(${JSON.stringify(require.resolve("zod"))});
    exports.services = [{ type: "queue", build() {}, schema: z.strictObject({ type: z.literal("queue"), name: z.string(), maxSize: z.number() }) }];`;
  const config = "name: a\nplugins: [./queue.js]\nservices: [{ type: queue, name: jobs, max_size: '5' }]";

  test("register types that load as the built-in ones do", () => {
    expect(load(config, { files: { "queue.js": plugin } }).services).toEqual([
      { type: "queue", name: "jobs", maxSize: 5 },
    ]);
  });

  test("that cannot be loaded are named", () => {
    expect(mistakes(config)[0]).toMatchObject({
      line: 2,
      message: expect.stringContaining('cannot load "./queue.js"'),
    });
  });
});

describe("croft validate", () => {
  const croft = (...args: string[]) => spawnSync(CROFT[0], [CROFT[1], "validate", ...args], { encoding: "utf8" });

  test("gives three located messages for three mistakes, and no stack trace", () => {
    const file = writeConfig(
      `${WEB}    dataSzie: 20\nsecrets: [{ name: a, keys: [k], age: 30 }]\ns3: { buckets: [{ name: abc, connection: main }] }`,
    );
    const { status, stdout, stderr } = croft(file);
    expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
    expect(stderr.match(/cloud\.yaml:\d+:\d+/g)).toEqual(["cloud.yaml:6:5", "cloud.yaml:7:38", "cloud.yaml:8:42"]);
    expect(stderr.match(/fix: /g)).toHaveLength(3);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test("prints the normalised config with no secret and no path", () => {
    const file = writeConfig(
      `${WEB}    environmentVars: { A: "x\${secret:a/b}" }
hosts: { renderTo: out }
s3: { connections: [{ name: a, host: b, credentials: { accessKey: hunter1, secretKey: hunter2 } }] }
secrets: [{ name: c, static: { k: hunter3 } }]
guids: [{ name: g, namespace: ns, resource: { apiVersion: v1, kind: Secret, stringData: { k: hunter4 } } }]`,
    );
    const { status, stdout } = croft(file, "--json", "--env", "dev");
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toEqual(printable(loadConfig(file, { environment: "dev" })));
    expect(JSON.parse(stdout)).toMatchObject({
      environment: "dev",
      services: [{ dataSize: 16, environmentVars: { A: "x${secret:a/b}" } }],
    });
    expect(stdout).not.toMatch(/hunter|croft-config/);
  });

  test("accepts the shipped config, without loading the Pulumi SDK", () => {
    const script = `process.on("exit", () => console.log(Object.keys(require.cache).filter((file) => file.includes("@pulumi")).length));
      process.argv = ["node", "validate", "stacks/cloud.yaml"];
      require("./bin/croft.js");`;
    const { stdout } = spawnSync(process.execPath, ["-e", script], { cwd: checkout, encoding: "utf8" });
    expect(stdout).toBe("stacks/cloud.yaml is valid.\n0\n");
  });
});
