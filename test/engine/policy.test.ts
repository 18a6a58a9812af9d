import path from "node:path";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { checkout, createProject, type RunOptions, sandboxEnv, uniqueName } from "../support";
import { minio } from "../support/s3";

const PACK = ["--policy-pack", path.join(checkout, "policy")];
const platform = `
const pulumi = require("@pulumi/pulumi");
const { loadConfig, Platform } = require("pulumi-croft");
const platform = new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
`;

const { url, ca, accessKey, secretKey } = minio;
const connection = { name: "main", url, tls: { ca }, credentials: { accessKey, secretKey } };
const rule = {
  name: "again",
  matches: { anyOf: [{ category: "Open Port" }] },
  scanSpec: { scanType: "nmap", parameters: ["{{$.hostOrIP}}"] },
};
const run = { name: "ports", scanType: "nmap", parameters: ["127.0.0.1"], schedule: "0 3 * * *" };

/** Each violation as "level rule resource". */
function violations(output: string): string[] {
  return [...output.matchAll(/- \[(\w+)\] +(?:\[.*?\] +)?(\S+) +\(\S+ (\S+)\)/g)]
    .map(([, ...parts]) => parts.join(" "))
    .sort();
}

describe("a bad stack", () => {
  const name = uniqueName("bad");
  const config = {
    name,
    namespace: name,
    protect: false,
    hosts: { renderTo: "hosts" },
    services: [{ type: "docker", name: "web", image: "shop:latest", backup: { enabled: false } }],
    s3: {
      connections: [{ ...connection, tls: "unverified" }],
      buckets: [{ name: "findings", connection: "main" }],
    },
    secrets: [{ name: "pin", keys: ["key"], length: 8 }],
    scans: {
      bucket: "findings",
      types: [{ name: "nmap", securityContext: { capabilities: { add: ["NET_RAW"] } } }],
      rules: [rule],
      runs: [{ ...run, cascades: { rules: ["again"] } }],
    },
  };
  // The firewall's own name and one of its ranges are unknown in a first preview.
  const program = `${platform}
    const unknown = new (require("@pulumi/random").RandomId)("id", { byteLength: 1 }).dec;
    const sourceIps = [unknown.apply((last) => "192.0.2." + last + "/32"), "0.0.0.0/0"];
    new (require("@pulumi/hcloud").Firewall)("plain", { name: unknown, rules: [{ direction: "in", protocol: "tcp", port: "5432", sourceIps }] });
    new (require("@pulumi/kubernetes").core.v1.ConfigMap)("settings", { data: { colour: pulumi.secret("hush-hush") } });`;
  const project = createProject({ name, program, files: { "cloud.yaml": JSON.stringify(config) } });
  const preview = ({ args = [], ...options }: RunOptions = {}) =>
    project.preview({ mayFail: true, args: [...PACK, ...args], ...options });

  test("is blocked at its first preview by every rule, and nothing is made", async () => {
    const { status, output } = await project.run(["up", "--yes", ...PACK], { mayFail: true });
    expect(status).not.toBe(0);
    expect(violations(output)).toEqual(
      expect.arrayContaining(
        [
          ...["no-open-admin-ports plain", "ssh-from-known-ranges p-web-firewall", "protected-volumes p-web-0-data"],
          ...["backups p-web-0-release", "off-site-backups p-web-0-release", "pinned-images p-web-0-release"],
          ...["s3-verified-tls p-findings-bucket", "no-plain-secrets settings", "names-and-labels plain"],
          ...["strong-secrets p-pin-record", "secret-max-age p-pin-record"],
          ...["unprivileged-scans p-ports-plan", "scoped-cascades p-ports-plan"],
        ].map((violation) => `mandatory ${violation}`),
      ),
    );
    expect(output).not.toMatch(/can't run policy|hush-hush/);
    expect(JSON.stringify(readProject(sandboxEnv.CROFT_SANDBOX_DIR))).not.toContain(name);
  });

  test("passes the lenient profile with warnings, once its worst has exemptions, which need a reason", async () => {
    const lenient = (reason: string) => {
      const exempt = (resource: string) => ({ exemptions: [{ resource, reason }] });
      const settings = {
        "no-open-admin-ports": exempt("plain"),
        "no-plain-secrets": exempt("settings"),
        "scoped-cascades": exempt("p-ports-plan"),
        "guid-names": "advisory",
      };
      project.write({ "policy.json": JSON.stringify(settings) });
      return preview({ args: ["--policy-pack-config", "policy.json"], env: { CROFT_POLICY_PROFILE: "lenient" } });
    };
    const { status, output } = await lenient("a test");
    expect([status, output]).toEqual([0, expect.not.stringContaining("off-site")]);
    expect(violations(output)).toEqual(
      expect.arrayContaining(["advisory pinned-images p-web-0-release", "advisory guid-names settings"]),
    );
    const blank = await lenient(" ");
    // CLI 3.125 exits with 255, and newer ones with 1.
    expect([255, 1]).toContain(blank.status);
    expect(blank.output).toContain("reason");
  });
});

test("on a shared server, each service is judged by its own backups, and a neighbour's store is not off-site", async () => {
  const name = uniqueName("shared");
  const on = { server: "main", rotation: { age: "90d" } };
  const app = { type: "docker", server: "main", image: "shop:1.4" };
  const config = {
    ...{ name, rootDomain: `${name}.acme.example`, dnsZone: "acme.example", hosts: { renderTo: "hosts" } },
    providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
    servers: [{ name: "main", protect: false }],
    services: [
      { ...on, type: "s3", name: "store" },
      { ...on, type: "postgresql", name: "db" },
      { ...app, name: "bare", backup: { enabled: false } },
      { ...app, name: "worker", stateless: true },
    ],
    s3: { buckets: [{ name: "backups", connection: "store" }] },
  };
  const project = createProject({ name, program: platform, files: { "cloud.yaml": JSON.stringify(config) } });
  // At this level no violation keeps a later resource from being judged.
  project.write({ "policy.json": JSON.stringify({ all: "advisory", "guid-names": "disabled" }) });
  const { output } = await project.up({ args: [...PACK, "--policy-pack-config", "policy.json"] });
  expect([...new Set(violations(output))]).toEqual(
    [
      "alerts p-main-0-base",
      "backups p-bare-0-release",
      ...["bare", "db", "store"].map((service) => `off-site-backups p-${service}-0-release`),
      ...["protected-volumes p-main-0-backup", "protected-volumes p-main-0-data"],
      "ssh-from-known-ranges p-main-firewall",
    ].map((violation) => `advisory ${violation}`),
  );
  expect(output).toContain('Its backup bucket is in the service "store" of the same stack.');
});

test("a platform with every kind of entry deploys under the strict profile, where a secret that was unknown is refused", async () => {
  const name = uniqueName("good");
  const rotation = { age: "90d" };
  const allOf = [{ key: "scope.cascading.securecodebox.io/range", operator: "InCIDR", values: ["{{$.hostOrIP}}"] }];
  const scope = {
    annotations: { [allOf[0].key]: "127.0.0.0/8" },
    cascades: { rules: ["again"], scopeLimiter: { allOf } },
  };
  const config = {
    name,
    namespace: name,
    rootDomain: `${name}.acme.example`,
    dnsZone: "acme.example",
    hosts: {
      renderTo: "hosts",
      sshAllowFrom: ["192.0.2.0/24"],
      alerts: { heartbeatUrl: "https://monitor.example/{server}" },
    },
    providers: [{ type: "backup_s3", bucket: "backups" }],
    servers: [{ name: "main" }],
    services: [
      { type: "postgresql", name: "db", rotation, databases: [{ name: "shop" }] },
      { type: "s3", name: "files", server: "main", rotation, buckets: [{ name: "media" }] },
      { type: "docker", name: "site", server: "main", image: "site:2", stateless: true, links: ["media"] },
      { type: "s3", name: "store", rotation, buckets: [{ name: "uploads" }] },
      { type: "docker", name: "web", image: "shop:1.4", release: ["migrate"], links: ["db", "uploads", "cookie"] },
    ],
    s3: {
      stackable: true,
      connections: [connection],
      buckets: [
        { name: "findings", connection: "main" },
        {
          name: "backups",
          connection: {
            ...connection,
            name: undefined,
            credentials: { accessKey: sandboxEnv.BACKUP_ACCESS_KEY, secretKey: sandboxEnv.BACKUP_SECRET_KEY },
          },
        },
      ],
    },
    secrets: [{ name: "cookie", keys: ["key"], ...rotation }],
    scans: {
      bucket: "findings",
      rules: [rule],
      runs: [{ ...run, ...scope, env: { API_TOKEN: "${secret:cookie/key}" } }],
    },
  };
  const program = `${platform}
    const labels = { "croft/cloud": "a", "croft/environment": "b" };
    const data = { colour: platform.secrets.cookie.value("key") };
    new (require("@pulumi/kubernetes").core.v1.ConfigMap)("leak", { metadata: { labels }, data }, { dependsOn: platform });`;
  const project = createProject({ name, program, files: { "cloud.yaml": JSON.stringify(config) } });
  const { output } = await project.up({ args: PACK, mayFail: true });
  expect(violations(output)).toEqual(["mandatory no-plain-secrets leak"]);
  const made = (await project.resources()).map((resource) => resource.name);
  expect(made).toEqual(
    expect.arrayContaining(["p-web-0-release", "p-store-0-release", "p-site-0-release", "p-ports-cronjob"]),
  );
  expect(made).not.toContain("leak");
});
