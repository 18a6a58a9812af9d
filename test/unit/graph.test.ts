import { spawnSync } from "node:child_process";
import { graphOf } from "../../cli/graph/graph";
import { toMermaid } from "../../cli/graph/mermaid";
import { textsOf } from "../support/docs";
import { checkout } from "../support/exec";
import { load, writeConfig } from "../support/files";

/** Runs the command, and tells on standard error how many of Pulumi's modules it loaded. */
function croftGraph(...words: string[]) {
  const script = `process.on("exit", () => console.error(Object.keys(require.cache).filter((f) => f.includes("@pulumi")).length));
    require("./bin/croft.js");`;
  return spawnSync(process.execPath, ["-e", script, "graph", ...words], { cwd: checkout, encoding: "utf8" });
}

const CONFIG = `
name: acme
namespace: acme
rootDomain: acme.example
environmentVars: { A: "hunter2-\${secret:end/key}", B: "\${secret:not/generated}" }
providers: [{ type: backup_local }, { type: backup_s3, bucket: backups }]
services:
  - { type: postgresql, name: db, databases: [{ name: my_shop }], allowFrom: [10.9.0.0/24], backup: { enabled: false } }
  - { type: s3, name: store }
  - { type: docker, name: end, image: "app:1", instances: 2, links: [db, crm, "bucket:end"] }
  - { type: docker, name: worker, from: end, stateless: true, env: { A: own } }
externalDatabases: [{ name: crm, url: "postgresql://crm:hunter2@crm.example/crm" }]
databaseSecrets: [{ name: login, service: db }]
s3:
  connections:
    - { name: end, host: a.example, credentials: { accessKey: hunter2, secretKey: hunter2 } }
    - { name: end, host: b.example, namespace: other }
  buckets:
    - { name: end, connection: end }
    - { name: end, connection: end, namespace: other }
    - { name: backups, connection: store }
  templates: [{ name: logs, each: [a], connection: "https://c.example" }]
secrets: [{ name: end, keys: [key], static: { pin: hunter2 } }]
scans: { bucket: end, runs: [{ name: end, namespace: other, exposureOf: [end] }] }
`;

test("each edge joins the right two of the entries that share a name", () => {
  const { nodes, edges } = graphOf(load(CONFIG));
  expect(edges.map(({ from, label, to }) => `${from} (${label}) ${to}`)).toEqual([
    "service:end (link to database my_shop) service:db",
    "service:end (link) database:crm",
    "service:end (link) bucket:end",
    "service:end (reads) secret:end",
    "service:worker (shares) service:end",
    "service:end (backups) bucket:backups",
    "bucket:end (in) connection:end",
    "bucket:other/end (in) connection:other/end",
    "bucket:backups (in) service:store",
    "secret:login (login) service:db",
    "scan:other/end (scans) service:end",
    "scan:other/end (results) bucket:other/end",
  ]);
  expect(nodes.map(({ id }) => id)).toContain("bucket:logs-a");
  expect(new Set(toMermaid({ nodes, edges: [] }).match(/^ +\w+/gm)).size).toBe(nodes.length);
});

test("names stand only in labels, as text, and no secret shows", () => {
  const graph = graphOf(load(CONFIG));
  expect(toMermaid(graph)).toContain('service3["end<br>2 x docker"]');
  expect(toMermaid(graph).replace(/"[^"]*"/g, "")).not.toContain("end");
  expect(JSON.stringify(graph)).not.toContain("hunter2");
  const nodes = [{ id: "a", kind: "service" as const, name: '"]<b>`*_#;\n', detail: "direction TB" }];
  expect(toMermaid({ nodes, edges: [] })).toBe(
    'flowchart LR\n  service1["#34;#93;#60;b#62;#96;#42;#95;#35;#59;#10;<br>direction#32;TB"]',
  );
});

test("a server is a box around its services, and what is not enabled is left out", () => {
  const graph = graphOf(
    load(`name: acme
servers: [{ name: end }, { name: spare, enabled: false }, { name: empty }]
services:
  - { type: docker, name: alone, image: "app:1", links: [db] }
  - { type: postgresql, name: db, server: end, databases: [{ name: shop }] }
  - { type: docker, name: admin, server: spare, image: "app:1", links: [db], enabled: false }
  - { type: docker, name: web, server: end, image: "app:1" }`),
  );
  expect(graph.edges).toContainEqual({ from: "service:web", to: "server:end", label: "on" });
  expect(toMermaid(graph)).toBe(`flowchart LR
  subgraph server1["server end"]
    service4["db<br>postgresql"]
    service5["web<br>docker"]
  end
  subgraph server2["server empty"]
  end
  service3["alone<br>docker"]
  service3 -->|"link to database shop"| service4`);
});

test("the README shows the sample's diagram, which takes no Pulumi SDK to print", () => {
  const { status, stdout, stderr } = croftGraph("stacks/cloud.yaml");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "0\n" });
  expect(textsOf("README.md", "mermaid")).toEqual([stdout]);
});

test("--env picks the environment, and its mistakes give 1 and no diagram", () => {
  const file = writeConfig(`name: acme
services: [{ type: docker, name: web, image: "app:1" }]
environments:
  prod: { providers: [{ type: backup_aws_s3 }] }
  bad: { services: [{ name: web, links: [nothing] }] }`);
  expect(JSON.parse(croftGraph(file, "--env", "prod", "--json").stdout).edges).toEqual([
    { from: "service:web", to: "bucket:backup at AWS", label: "backups" },
  ]);
  expect(croftGraph(file, "--env", "bad")).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining('"nothing"'),
  });
});
