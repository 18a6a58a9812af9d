import { unknownCheckingProxy } from "@pulumi/policy";
import { UNKNOWN } from "../../components/core/pulumi/provider";
import { policiesOf, profileOf } from "../../policy/policies";

interface Given {
  type: string;
  props: object;
  parent?: string;
  name?: string;
  protect?: boolean;
}

/** The last resource's violations. Its inputs are behind the same proxy as in a run, which throws at an unknown value. */
function violations(rule: string, resources: Given | Given[], config: object = {}): string[] {
  const policy = policiesOf("strict").find(({ name }) => name === rule);
  return [resources].flat().reduce<string[]>((_, { type, props, parent, name = "it", protect = false }) => {
    const reported: string[] = [];
    const urn = `urn:pulumi:prod::acme::${parent ? `${parent}$` : ""}${type}::${name}`;
    const args = { type, name, urn, props: unknownCheckingProxy(props), opts: { protect }, getConfig: () => config };
    policy.validateResource(args, (message: string) => reported.push(message));
    return reported;
  }, []);
}

const hcloud = (kind: string, props: object, more = {}) => ({ type: `hcloud:index/x:${kind}`, props, ...more });
const kube = (kind: string, props: object, group = "core/v1") => ({
  type: `kubernetes:${group}:${kind}`,
  props: { kind, ...props },
});
const croft = (kind: string, props: object, more = {}) => ({
  type: `pulumi-nodejs:dynamic/croft:${kind}`,
  props,
  ...more,
});

const firewall = (port: string | undefined, ...sourceIps: string[]) =>
  hcloud("Firewall", {
    rules: [
      { direction: "in", protocol: "tcp", port: "443", sourceIps: UNKNOWN },
      { direction: "in", protocol: "tcp", port, sourceIps },
    ],
  });
const service = (spec: object) => kube("Service", { spec: { ports: [{ port: 5432 }], ...spec } });
const pod = (container: object, spec = {}) => ({
  template: { spec: { ...spec, containers: [{ name: "main", args: UNKNOWN, ...container }] } },
});
const job = (container: object, spec = {}) => kube("Job", { spec: pod(container, spec) }, "batch/v1");
const env = (name: string, value: string) =>
  job({
    env: [
      { name: "OTHER", value: UNKNOWN },
      { name, value },
    ],
  });
const map = (data: object) => kube("ConfigMap", { data });
const server = (userData: string, labels = {}) => hcloud("Server", { userData, labels });
const inStore = { parent: "croft:index:GarageService" };
const host = (release: object) => [
  hcloud("ZoneRrset", { name: "*.store-0", labels: { "croft/service": "store" } }, inStore),
  croft("HostRelease", { data: false, slot: { portOffset: 12000 } }, inStore),
  croft("HostRelease", { data: { service: "web" }, backups: { repositories: [] }, ...release }),
];
const backedUp = (repositories: string[], url = UNKNOWN, tls = UNKNOWN) =>
  host({ backups: { repositories, url, tls } });
const container = (content: string) => host({ image: "a:1", files: { "/etc/croft/container.json": { content } } });
const record = (recipe: object, dueAt?: string, more = {}) =>
  croft(
    "SecretRecord",
    {
      values: UNKNOWN,
      history: { keys: { key: { recipe: JSON.stringify({ format: "hex", ...recipe }), since: "2026-01-01", dueAt } } },
    },
    more,
  );
const password = (props: object) => ({ type: "random:index/randomPassword:RandomPassword", props });
const rsa = (rsaBits: number) => ({ type: "tls:index/privateKey:PrivateKey", props: { algorithm: "RSA", rsaBits } });
const scan = (spec: object, kind = "Scan") => kube(kind, { spec }, "execution.securecodebox.io/v1");
const planMap = (data: object) => ({ ...map(data), name: "ports-plan", parent: "croft:index:Scan" });
const plan = (content: object) => {
  const empty = { target: {}, types: [], parsers: [], hooks: [], rules: [] };
  return planMap({ "plan.json": JSON.stringify({ plan: { ...empty, ...content }, site: { image: "node:24" } }) });
};
const stackable = (tls?: object) => kube("S3Connection", { spec: { host: "s3", tls } }, "s3.stackable.tech/v1alpha1");

const labels = { "croft/cloud": "acme", "croft/environment": "prod" };
const KEY = "ssh_keys:\n  ed25519_private: |\n    -----BEGIN OPENSSH PRIVATE KEY-----\n";
const ours = { "croft/generation": "1" };
const limits = { resources: { limits: { cpu: "1", memory: "1Gi" } } };
const safe = {
  image: "instrumentisto/nmap:7",
  ...limits,
  securityContext: { runAsNonRoot: true, allowPrivilegeEscalation: false },
};
const scope = { scopeLimiter: { allOf: [{}] } };

/** By rule: what passes, what fails, and a part of the violation. */
const CASES: Record<string, [pass: Given | Given[], fail: Given | Given[], says: string][]> = {
  "no-open-admin-ports": [
    [firewall("5432", "203.0.113.0/24", "10.0.0.0/8"), firewall("5432", UNKNOWN, "0.0.0.0/0"), "5432 (PostgreSQL)"],
    [firewall("8000-8100", "::/0"), firewall("6000-6400", "::/0"), "Redis"],
    [firewall("any", "fd00::/8"), firewall("any", "0.0.0.0/1", "128.0.0.0/1"), "MySQL"],
    [firewall(UNKNOWN, "0.0.0.0/0"), firewall(undefined, "0.0.0.0/0"), "etcd"],
    [hcloud("Server", { firewallIds: [UNKNOWN] }), hcloud("Server", { firewallIds: [] }), "no firewall"],
    [hcloud("LoadBalancerService", { listenPort: 443 }), hcloud("LoadBalancerService", { listenPort: 3306 }), "MySQL"],
    [service({}), service({ type: "NodePort" }), "PostgreSQL"],
    [
      service({ type: "LoadBalancer", loadBalancerSourceRanges: ["192.0.2.0/24"] }),
      service({ type: "LoadBalancer" }),
      "PostgreSQL",
    ],
    [job({ ports: [{ containerPort: 6379 }] }), job({ ports: [{ containerPort: 6379, hostPort: 1 }] }), "Redis"],
  ],
  "ssh-from-known-ranges": [
    [firewall("22", "192.0.2.7/32", "2001:db8::/48"), firewall("22", "192.0.2.7/32", "::/0"), "opens SSH"],
    [firewall("80", "0.0.0.0/0"), firewall("1-1024", "8.0.0.0/8"), "opens SSH"],
  ],
  "protected-volumes": [
    [hcloud("Volume", { deleteProtection: true }), hcloud("Volume", { size: UNKNOWN }), "deleteProtection"],
    [{ ...kube("PersistentVolumeClaim", {}), protect: true }, kube("PersistentVolumeClaim", {}), "protect: true"],
    [
      kube("StatefulSet", {}),
      kube("StatefulSet", { spec: { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } } }),
      "Retain",
    ],
  ],
  backups: [
    [backedUp(["local"]), host({}), "has no backups"],
    [host({ data: false, backups: undefined }), host({ data: undefined }), "Its data has no backups"],
    [backedUp(["s3"]), host({ backups: undefined }), "does not state its backups"],
    [hcloud("Volume", { labels: { "croft/backup": "local" } }), hcloud("Volume", {}), "croft/backup"],
    [kube("StatefulSet", {}), kube("StatefulSet", { spec: { volumeClaimTemplates: [{}] } }), "croft/backup"],
  ],
  "off-site-backups": [
    [backedUp(["local", "s3"]), backedUp(["local"]), "backup_s3"],
    [host({ data: false }), host({}), "no backup outside"],
    [
      backedUp(["s3"], "https://s3.far.example"),
      backedUp(["s3"], "https://s3.store-0.acme.example"),
      '"store" of the same stack',
    ],
    [
      hcloud("Volume", { labels: { "croft/backup": "off-site" } }),
      hcloud("Volume", { labels: { "croft/backup": "local" } }),
      "off-site",
    ],
  ],
  "s3-verified-tls": [
    [croft("Bucket", { endpoint: { tls: "ca" } }), croft("Bucket", { endpoint: { tls: "unverified" } }), "tls.ca"],
    [env("S3_ENDPOINT", "https://s3"), env("S3_ENDPOINT", "http://s3"), "by S3_ENDPOINT"],
    [map({ BUCKET_TLS: "webPki" }), map({ BUCKET_TLS: "unverified" }), "by BUCKET_TLS"],
    [
      { ...map({ BUCKET_TLS: "unverified" }), parent: "croft:index:S3Bucket" },
      { ...kube("ConfigMapPatch", { data: { BUCKET_TLS: "unverified" } }), parent: "croft:index:S3Bucket" },
      "by BUCKET_TLS",
    ],
    [stackable({ verification: { server: {} } }), stackable({ verification: { none: {} } }), "without verified TLS"],
    [
      container('{"Env":["AWS_ENDPOINT_URL=http://10.0.1.1:3900"]}'),
      container('{"Env":["LOGS_AWS_ENDPOINT_URL=http://10.0.1.1:9000"]}'),
      "LOGS_AWS",
    ],
    [
      container('{"Env":["S3_ENDPOINT=http://10.0.1.1:15900"]}'),
      container('{"Env":["S3_ENDPOINT=http://10.0.1.1:19000"]}'),
      "by S3_ENDPOINT",
    ],
    [backedUp(["s3"], "https://s3", "ca"), backedUp(["s3"], "https://s3", "unverified"), "without verified TLS"],
    [container(UNKNOWN), host({ image: "a:1", files: {} }), "does not state its container's variables"],
  ],
  "no-plain-secrets": [
    [server(KEY, ours), server(KEY), "a private key"],
    [
      server("ssh_pwauth: false\n", ours),
      server(`${KEY}runcmd: ["API_TOKEN=hush run"]\n`, ours),
      "a value for API_TOKEN",
    ],
    [map({ password_file: "hush", token: "/run/token" }), map({ "db.password": "hush" }), "Its key db.password"],
    [map({ url: "postgres://shop:${PASSWORD}@db" }), map({ url: "postgres://shop:hush@db" }), "a URL with a password"],
    [map({ config: '{"secretName": "db"}' }), map({ config: '{"secretKey": "hush"}' }), "a value for secretKey"],
    [env("DB_PASSWORD", "$(OTHER)"), env("AWS_SECRET_ACCESS_KEY", "hush"), "secretKeyRef"],
    [env("AWS_SESSION_TOKEN", "$(OTHER)"), env("AWS_SESSION_TOKEN", "hush"), "AWS_SESSION_TOKEN"],
  ],
  "strong-secrets": [
    [record({ format: "alphanumeric", length: 19 }), record({ format: "alphanumeric", length: 18 }), "length of 19"],
    [record({ format: "uuid" }), record({ format: "alphabet", alphabet: "01", length: 64 }), "at most 64 bits"],
    [password({ length: 18 }), password({ length: 18, special: false }), "length of 19"],
    [rsa(2048), rsa(1024), "short RSA key"],
    [
      kube("Secret", { stringData: { user: "hush" } }),
      kube("Secret", { data: { password: btoa("hush") } }),
      "too short",
    ],
  ],
  "secret-max-age": [
    [record({}, "2026-12-31"), record({}), "never rotates"],
    [record({ format: "certificate" }, "2031-01-01"), record({}, "2028-01-01"), "after 730 days"],
    [
      record({}, undefined, {
        name: "db-backup-key-record",
        parent: "croft:index:PostgresqlService$croft:index:GeneratedSecret",
      }),
      record({}, undefined, {
        name: "db-backup-key-record",
        parent: "croft:index:Platform$croft:index:GeneratedSecret",
      }),
      "its age",
    ],
    [password({ keepers: { month: "1" } }), password({}), "It is never rotated"],
  ],
  "unprivileged-scans": [
    [job(safe), job(safe, { hostNetwork: true }), "hostNetwork"],
    [job({ image: "shop:1" }), job({ ...safe, resources: {} }), "no limit"],
    [job(safe), job({ ...safe, securityContext: { allowPrivilegeEscalation: false } }), "may run as root"],
    [scan({ jobTemplate: { spec: pod(safe) } }, "ScanType"), scan({ resources: { requests: {} } }), "lack a limit"],
    [
      plan({ types: [limits] }),
      plan({ types: [{ securityContext: { capabilities: { add: ["NET_RAW"] } } }] }),
      "NET_RAW",
    ],
  ],
  "scoped-cascades": [
    [scan({ cascades: scope }), scan({ cascades: {} }), "no scope"],
    [
      scan({ scanSpec: {} }, "ScheduledScan"),
      scan({ scanSpec: { cascades: { scopeLimiter: { noneOf: [{}] } } } }, "ScheduledScan"),
      "no scope",
    ],
    [plan({ cascades: scope }), plan({ cascades: { rules: ["ssh"] } }), "no scope"],
  ],
  "pinned-images": [
    [job({ image: "host:5000/shop:1.4" }), job({ image: "host:5000/shop" }), "host:5000/shop is not pinned"],
    [croft("HostRelease", { image: "shop:deadbeef" }), croft("HostRelease", { image: "shop:latest" }), "shop:latest"],
    [
      plan({ hooks: [{ image: `hook@sha256:${"0".repeat(64)}` }] }),
      plan({ hooks: [{ image: "hook:alpine" }] }),
      "hook:alpine",
    ],
  ],
  "names-and-labels": [
    [
      hcloud("Network", { name: "acme-prod", labels }),
      hcloud("Network", { name: "acme-production", labels }),
      "name it acme-prod-it",
    ],
    [
      hcloud("Server", { name: UNKNOWN, labels }),
      hcloud("Server", { name: "acme-prod-x" }),
      "croft/cloud and croft/environment",
    ],
    [
      kube("Job", { metadata: { labels } }),
      kube("Job", { metadata: { labels: { "croft/cloud": "a" } } }),
      "croft/environment",
    ],
  ],
  alerts: [
    [
      croft("HostBase", { files: { "/etc/croft/alerts.env": UNKNOWN } }),
      croft("HostBase", { files: { "/etc/croft/Caddyfile": UNKNOWN } }),
      "No one would hear",
    ],
  ],
  "guid-names": [
    [
      kube("App", { metadata: { name: "6ba7b810-9dad-11d1-80b4-00c04fd430c8" } }),
      kube("App", { metadata: { name: "shop" } }),
      "not a GUID",
    ],
  ],
};

describe.each(policiesOf("strict").map(({ name }) => name))("%s", (rule) => {
  test.each(CASES[rule].map(([pass, fail, says]) => [says, pass, fail] as const))(
    "says %s, and how to fix it",
    (says, pass, fail) => {
      expect(violations(rule, pass)).toEqual([]);
      const found = violations(rule, fail);
      expect(found).toEqual([expect.stringMatching(/\n {4}fix: \w/)]);
      expect(found[0]).toContain(says);
      expect(found[0]).not.toContain("hush");
    },
  );
});

describe("one of Croft's own resources", () => {
  const secret = (history: unknown) => croft("SecretRecord", { label: "pin", history });
  const key = (fields: object) => secret({ keys: { key: { since: "2026-01-01", dueAt: "2026-02-01", ...fields } } });
  const plans = ["unprivileged-scans", "scoped-cascades", "pinned-images"];
  const records = ["strong-secrets", "secret-max-age"];

  test.each([
    ["a plan under another key", plans, planMap({ "run.json": "{}" })],
    ["a plan that is no JSON", plans, planMap({ "plan.json": "plan: {}" })],
    ["a plan without its types", plans, plan({ types: undefined })],
    ["a record without a history", records, secret(undefined)],
    ["a key without a recipe", records, key({})],
    ["a recipe without a format", records, key({ recipe: "{}" })],
    ["a key without an age", records, key({ recipe: '{"format":"uuid"}', since: undefined })],
  ])("fails each rule that cannot read it: %s", (_, rules, resource) => {
    for (const rule of rules) expect(violations(rule, resource)).toEqual([expect.stringContaining("cannot check it")]);
  });

  test.each([
    ["a plan", plans, planMap({ "plan.json": UNKNOWN })],
    ["a plan's data", plans, planMap(UNKNOWN as never)],
    ["a history", records, secret(UNKNOWN)],
    ["a recipe", records, key({ recipe: UNKNOWN })],
  ])("passes while a preview does not know %s", (_, rules, resource) => {
    for (const rule of rules) expect(violations(rule, resource)).toEqual([]);
  });

  test("passes where --target leaves it out, and Pulumi shows no inputs", () => {
    for (const rule of records) expect(violations(rule, { ...secret({}), props: {} })).toEqual([]);
    for (const rule of plans) expect(violations(rule, { ...plan({}), props: {} })).toEqual([]);
  });
});

test("a production stack with no alerts is advised once, and not stopped", () => {
  const levels = (["strict", "lenient"] as const).map(
    (it) => policiesOf(it).find(({ name }) => name === "alerts")?.enforcementLevel,
  );
  expect(levels).toEqual(["advisory", "disabled"]);
  expect(violations("alerts", Array(2).fill(croft("HostBase", { files: {} })))).toEqual([]);
});

test("an exemption covers the resource that it names, and no other", () => {
  const volume = hcloud("Volume", { name: "scratch" });
  const exempt = (resource: string) => violations("protected-volumes", volume, { exemptions: [{ resource }] }).length;
  expect(["it", "scratch", `urn:pulumi:prod::acme::${volume.type}::it`, "scr"].map(exempt)).toEqual([0, 0, 0, 1]);
});

test("settings move a rule's threshold", () => {
  expect(violations("strong-secrets", password({ length: 32 }), { minBits: 256 })).toHaveLength(1);
  expect(violations("secret-max-age", record({}, "2026-03-01"), { maxDays: 30 })).toHaveLength(1);
  expect(violations("pinned-images", job({ image: "shop:1.4" }), { digests: true })).toHaveLength(1);
  expect(violations("guid-names", kube("Job", { metadata: { name: "shop" } }), { kinds: ["App"] })).toEqual([]);
});

test("only a stack that is named for development is judged leniently", () => {
  const stacks = ["dev", "dev-2", "local", "prod", "devices", "staging"];
  expect(stacks.map((stack) => profileOf(undefined, stack))).toEqual([
    ...Array(3).fill("lenient"),
    ...Array(3).fill("strict"),
  ]);
  expect(profileOf("strict", "dev")).toBe("strict");
  expect(() => profileOf("loose", "dev")).toThrow("must be strict or lenient");
});

test("a database's port behind a public port of another number is open too, unless access.from limits it", () => {
  const release = (keys: object) =>
    croft("HostRelease", { published: [{ publicPort: 15432, containerPort: 5432, ...keys }] });
  expect(violations("no-open-admin-ports", release({}))).toEqual([
    expect.stringMatching(/5432 \(PostgreSQL\).*publicPort: 15432/s),
  ]);
  expect(violations("no-open-admin-ports", release({ from: ["0.0.0.0/0"] }))).toHaveLength(1);
  expect(violations("no-open-admin-ports", release({ from: ["192.0.2.0/24"] }))).toEqual([]);
  expect(violations("no-open-admin-ports", release({ containerPort: 1883 }))).toEqual([]);
});
