// The native backend on a real kubelet, in a namespace that enforces the restricted Pod Security level.
import http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { hookJob, parseJob, scanJob } from "../../components/scans/native/jobs";
import { OUTSIDE } from "../../sandbox/boot/addresses";
import { firewallsOf } from "../../sandbox/plugins/hcloud/firewall";
import { changeProject } from "../../sandbox/plugins/hcloud/project";
import { hasUpstream } from "../support/samples";
import { notificationImage, sshAuditImages } from "../support/scan-images";
import { minio, s3Client } from "../support/s3";
import { appImage, applyObject, buildImage, CROFT, createProject, deleteObject, eventually } from "../support/system";
import { getObject, guest, kube, kubectl, sandboxEnv, setRecord } from "../support/system";

const NAMESPACE = "audit";
const program = `
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));`;
const project = createProject({ name: "audit", program });
const web = guest("audit-test-web-0");
const SSHD = "sshd.elsewhere.test";

const croft = (...args: string[]) => project.exec([...CROFT, "scan", ...args], { mayFail: true });

async function scan(...args: string[]) {
  const { status, stdout, stderr } = await croft(...args, "--json");
  return { status, stderr, ...JSON.parse(stdout || "{}") };
}

const list = async (kind: string, selector: string) =>
  JSON.parse((await kubectl(["-n", NAMESPACE, "get", kind, "-l", selector, "-o", "json"])).stdout).items;

const posts: { token?: string; body: { scan; findings } }[] = [];
const slack: string[] = [];
/** The steps that are kept waiting. A scan asks the receiver whether it may go on, and a webhook waits for its answer. */
const held = new Set<string>();
const receiver = http.createServer(async (request, response) => {
  if (request.method === "GET") return response.writeHead(held.has("scan") ? 503 : 200).end();
  if (request.url === "/slack") return response.end(void slack.push(JSON.stringify(await json(request))));
  posts.push({ token: request.headers["x-token"] as string, body: (await json(request)) as never });
  await eventually(() => !held.has("hook"));
  response.end();
});

/** Laid out as secureCodeBox's parser and hook images are. The parser tells what its container could see. */
const MODULES = {
  "/home/app/package.json": '{ "type": "module" }',
  "/home/app/parser-wrapper/parser/parser.js": `export const parse = async (content, scan) => [{
    name: content.trim(), category: "Echo", severity: "LOW",
    attributes: { parameters: scan.spec.parameters, keys: Object.keys(process.env).filter((name) => name.startsWith("AWS")) },
  }];`,
  "/home/app/hook-wrapper/hook/hook.js": `export async function handle({ getFindings, getRawResults, updateFindings }) {
    const raw = await getRawResults();
    await updateFindings((await getFindings()).map((finding) => ({ ...finding, severity: "MEDIUM", description: raw })));
  }`,
};

const onPool = (pool: string) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: "pool", operator: "In", values: [pool] }] }],
      },
    },
  },
  tolerations: [{ key: "pool", value: pool }],
});

const shell = (script: string, more: object = {}) => ({
  scanType: "shell",
  parameters: [script],
  suspend: true,
  ...more,
});
const RESULT = "/home/securecodebox/out";
const FAILURES = {
  exits: [shell("echo no route to it >&2; exit 7"), /scan Job failed: scanner ended with status 7\. no route to it/],
  silent: [shell("true"), /scan Job failed: store .* No out was written/],
  link: [shell(`ln -s /proc/self/environ ${RESULT}`), /out is not a plain file/],
  slow: [shell("sleep 600", { scanType: "hasty" }), /scan Job failed: it ran past its timeout/],
  late: [shell("sleep 600", { timeout: "10s" }), /the run went past its timeout/],
  nowhere: [shell("true", { ...onPool("none"), pendingTimeout: "5s" }), /no node fits it: .*node affinity/],
  absent: [
    shell("true", { scanType: "absent", pendingTimeout: "30s" }),
    /scanner cannot start: (ErrImagePull|ImagePullBackOff)/,
  ],
  root: [shell("true", { scanType: "root", pendingTimeout: "5s" }), /no pod was created\. .*restricted/],
  invalid: [
    shell("true", { volumeMounts: [{ name: "none", mountPath: "/a" }] }),
    /the API server refused it: .*"none"/,
  ],
} as const;

beforeAll(async () => {
  await new Promise((resolve) => receiver.listen(0, OUTSIDE, () => resolve(0)).unref());
  const receiverUrl = `http://${OUTSIDE}:${(receiver.address() as AddressInfo).port}/`;
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await applyObject({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE, labels } });
  const node = { "/usr/local/bin/node": { program: process.execPath } };
  const modules = await buildImage("modules:1", { files: { ...node, ...MODULES }, command: ["node"] });
  await sshAuditImages();
  const type = {
    image: appImage("v1"),
    command: ["sh", "-c"],
    results: { type: "echo", location: RESULT },
    retries: 0,
  };
  const { url, ca, accessKey, secretKey } = minio;
  const scope = "scope.cascading.securecodebox.io/cidr";
  const noHooks = { hookSelector: { matchLabels: { for: "nothing" } } };
  const scans = {
    bucket: "findings",
    types: [
      { name: "ssh-audit", retries: 0 },
      { name: "shell", ...type },
      { name: "hasty", ...type, timeout: "5s" },
      { name: "absent", ...type, image: "registry.sandbox.test/absent:1" },
      { name: "root", ...type, securityContext: { runAsUser: 0, runAsNonRoot: false } },
      { name: "placed", ...type, results: { type: "placed", location: RESULT }, ...onPool("general") },
    ],
    parsers: [
      { name: "echo", image: modules },
      { name: "placed", image: modules, ...onPool("general") },
    ],
    hooks: [
      {
        name: "chat",
        labels: { for: "all" },
        webhook: {
          url: receiverUrl,
          header: { name: "X-Token", value: "hush" },
        },
      },
      ...(hasUpstream
        ? [
            {
              name: "slack",
              labels: { for: "slack" },
              image: await notificationImage(),
              env: { SLACK_URL: `${receiverUrl}slack` },
            },
          ]
        : []),
      { name: "triage", labels: { for: "echo" }, image: modules, type: "ReadAndWrite" },
      { name: "placed", labels: { for: "placed" }, image: modules, ...onPool("general") },
    ],
    rules: [
      {
        name: "ssh",
        matches: { anyOf: [{ category: "Open Port", attributes: { service: "ssh", state: "open" } }] },
        scanSpec: {
          scanType: "ssh-audit",
          parameters: ["{{$.hostOrIP}}", "--port={{attributes.port}}"],
          hookSelector: { matchLabels: { for: "all" } },
        },
      },
      { name: "unchosen", matches: { anyOf: [{ category: "*" }] }, scanSpec: { scanType: "shell" } },
    ],
    runs: [
      {
        name: "perimeter",
        exposureOf: ["web"],
        parameters: ["-p", "22,80,443,9999"],
        suspend: true,
        hookSelector: { matchExpressions: [{ key: "for", operator: "In", values: ["all", "slack"] }] },
        annotations: { [scope]: "203.0.113.0/24" },
        cascades: {
          rules: ["ssh"],
          scopeLimiter: {
            allOf: [{ key: scope, operator: "InCIDR", values: ["{{#asList}}attributes.ip_addresses{{/asList}}"] }],
          },
        },
      },
      { name: "sshd.example", scanType: "ssh-audit", parameters: [SSHD], suspend: true, ...noHooks },
      { name: "gone", scanType: "nmap", parameters: ["-n", "-p22", "203.0.113.250"], suspend: true, ...noHooks },
      {
        name: "once",
        ...shell(`echo "$0 $(TOKEN)" >${RESULT}`, { env: { TOKEN: "t0ken" }, suspend: false, ...noHooks }),
      },
      {
        name: "steady",
        ...shell(`until wget -qO- ${receiverUrl}; do sleep 0.2; done; cat /proc/sys/kernel/random/uuid >${RESULT}`),
        hookSelector: { matchExpressions: [{ key: "for", operator: "In", values: ["all", "echo"] }] },
      },
      ...Object.entries(FAILURES).map(([name, [run]]) => ({ name, ...run })),
      { name: "kept", ...shell("true", { scanType: "placed" }) },
      { name: "moved", ...shell("true", { scanType: "placed", ...onPool("scans") }) },
      { name: "cleared", ...shell("true", { scanType: "placed", affinity: {}, tolerations: [] }) },
    ],
  };
  const config = {
    ...{ name: "audit", namespace: NAMESPACE, createNamespace: false, protect: false, scans },
    services: [
      { type: "docker", name: "web", image: appImage("v1"), endpoints: [{ containerPort: 8080 }], stateless: true },
    ],
    s3: { buckets: [{ name: "findings", connection: { url, tls: { ca }, credentials: { accessKey, secretKey } } }] },
  };
  project.write({ "cloud.yaml": JSON.stringify(config) });
  await project.up();
}, 600_000);

afterAll(() => void receiver.close());

test("a scan with no schedule runs once, through a parser's own image, which gets no keys", async () => {
  const { run, findings } = await eventually(async () => {
    const result = await scan("results", "once");
    return result.run && result;
  });
  expect(run).toMatchObject({ state: "done" });
  expect(findings).toMatchObject([
    { name: "sh t0ken", change: "new", attributes: { keys: [] }, scan: { scan_type: "shell" } },
  ]);
  expect(JSON.stringify(await list("jobs,pods,cronjobs,configmaps", "!none"))).not.toMatch(/t0ken|hush/);
});

test("nmap scans a host's two addresses, a rule starts ssh-audit, and the bucket and a webhook get the findings", async () => {
  const { status, stderr, run, findings } = await scan("run", "perimeter");
  expect({ status, stderr, state: run?.state }).toMatchObject({ status: 0, state: "done" });
  const open = findings.filter(({ attributes }) => attributes.state === "open");
  expect(open.map(({ location }) => location).sort()).toEqual(
    [web.address(), `[${web.address("ipv6")}]`].flatMap((host) => [22, 80].map((port) => `tcp://${host}:${port}`)),
  );
  expect(findings.find(({ category }) => category === "SSH Service")).toMatchObject({
    location: `ssh://${web.address()}`,
    attributes: { server_banner: expect.stringContaining("OpenSSH") },
  });

  const [ipv4, ipv6, audit] = run.scans;
  expect(ipv4.decisions).toEqual([{ rule: "ssh", started: [audit.id], skipped: {} }]);
  expect(ipv6.decisions).toMatchObject([{ rule: "ssh", started: [] }]);
  expect(Object.keys(ipv6.decisions[0].skipped)).toEqual([expect.stringContaining("scope")]);
  const hosts = posts.find(({ body }) => body.scan.metadata.uid === run.id).body;
  const ports = hosts.findings.length - 1;
  expect(hosts.scan.status.findings).toMatchObject({ count: ports + 1, categories: { Host: 1, "Open Port": ports } });
  if (hasUpstream) {
    const report = slack.find((text) => text.includes("Scan: perimeter\\n"));
    for (const count of [`informational: ${ports + 1}`, "high: 0", "Host: 1", `Open Port: ${ports}`])
      expect(report).toContain(count);
  }
  expect(posts.map(({ token, body }) => [token, body.scan.metadata.uid, body.findings.length]).sort()).toEqual(
    run.scans.map(({ id, findings }) => ["hush", id, findings]).sort(),
  );
  const Key = `scans/audit-test/perimeter/${run.id}/${run.id}/raw`;
  const raw = await s3Client(minio).getObject({ Bucket: "audit-test-findings", Key });
  expect(await raw.Body?.transformToString()).toContain('<nmaprun scanner="nmap"');

  const jobs = await list("jobs", `croft/run=${run.id}`);
  expect(jobs.map(({ metadata }) => metadata.ownerReferences[0].uid)).toEqual(Array(hasUpstream ? 11 : 9).fill(run.id));
  const [coordinator] = await list("pods", `batch.kubernetes.io/controller-uid=${run.id}`);
  expect(coordinator.spec.serviceAccountName).toBe("perimeter-scan");
  const may = async (...what: string[]) =>
    (
      await kubectl(["auth", "can-i", `--as=system:serviceaccount:${NAMESPACE}:perimeter-scan`, ...what], {
        mayFail: true,
      })
    ).status === 0;
  expect([await may("-n", NAMESPACE, "get", "secrets"), await may("-n", "default", "create", "jobs")]).toEqual([
    false,
    false,
  ]);
});

test("an undeclared port that is opened is reported as new, and fails the gate", async () => {
  await web.sh("systemd-run --unit stray python3 -m http.server --bind :: --directory /run/lock 9999");
  await web.sh("nft insert rule inet croft input tcp dport 9999 accept");
  const rule = {
    direction: "in",
    protocol: "tcp",
    port: "9999",
    sourceIps: ["::/0"],
    destinationIps: [],
    description: "",
  } as const;
  await changeProject(
    (records) => firewallsOf(records, web.server())[0]?.rules.push(rule as never),
    sandboxEnv.CROFT_SANDBOX_DIR,
  );

  const { status, findings } = await scan("run", "perimeter", "--fail-on", "HIGH");
  expect(status).toBe(2);
  // It is open over IPv6 alone.
  expect(findings[0]).toMatchObject({
    change: "new",
    severity: "HIGH",
    location: `tcp://[${web.address("ipv6")}]:9999`,
  });
  const changed = findings.filter(({ change }) => change !== "unchanged");
  expect(changed.map(({ change, attributes }) => `${change} ${attributes.port} ${attributes.state}`).sort()).toEqual([
    "fixed 9999 filtered",
    "new 9999 open",
    "new 9999 undefined",
  ]);
  if (hasUpstream)
    expect(slack.findLast((text) => text.includes("perimeter-ipv6"))).toMatch(/high: 1.*Undeclared Port: 1/);
  const sarif = JSON.parse((await croft("results", "perimeter", "--format", "sarif")).stdout);
  expect(sarif.runs[0].results[0]).toMatchObject({
    ruleId: "nmap/undeclared-port",
    level: "error",
    baselineState: "new",
  });
  expect((await croft("results", "perimeter")).stdout).toMatch(/^new +HIGH +nmap +Undeclared open port: 9999\/tcp/m);
});

test("a stopped sshd and a host that is down have nothing fixed, and fail the gate", async () => {
  await setRecord(SSHD, "A", [web.address()]);
  const [before, gone] = await Promise.all([scan("run", "sshd.example"), scan("run", "gone", "--fail-on", "low")]);
  expect(before).toMatchObject({ status: 0, run: { state: "done" } });
  expect(before.findings.map(({ category }) => category)).toContain("SSH Service");
  expect(gone).toMatchObject({ status: 3, findings: [{ category: "Incomplete Result", location: "203.0.113.250" }] });
  expect((await croft("list", "gone")).stdout).toMatch(/^gone .* incomplete /m);

  await web.sh("systemctl stop ssh.service");
  const after = await scan("run", "sshd.example", "--fail-on", "high");
  await web.sh("systemctl start ssh.service");
  expect(after).toMatchObject({ status: 3, previousRun: before.run.id, findings: [] });
  expect(after.stderr).toContain("Connection refused");
});

test("a coordinator that is killed in mid-run loses and repeats nothing", async () => {
  held.add("scan").add("hook");
  const id = (await croft("run", "steady", "--no-wait")).stdout.trim();
  const leaders = () => list("pods", `batch.kubernetes.io/controller-uid=${id}`);
  for (const step of ["scan", "hook"]) {
    await eventually(async () => (await list("jobs", `croft/run=${id},croft/job-type=${step}`)).length > 0);
    const { metadata } = await eventually(async () =>
      (await leaders()).find(({ status }) => status.phase === "Running"),
    );
    await kubectl(["-n", NAMESPACE, "delete", "pod", metadata.name, "--grace-period=1"]);
    held.delete(step);
  }
  const { run, findings } = await eventually(async () => {
    const result = await scan("results", "steady");
    return result.run && result;
  });
  expect(run).toMatchObject({ id, state: "done" });
  expect((await kubectl(["-n", NAMESPACE, "logs", (await leaders())[0].metadata.name])).stdout).toContain("Resuming");
  const pods = await list("pods", `croft/run=${id}`);
  expect(pods.map(({ metadata }) => metadata.labels["croft/job-type"]).sort()).toEqual([
    "hook",
    "hook",
    "parse",
    "scan",
  ]);
  // The hook that writes ran before the one that reads.
  expect(findings).toMatchObject([{ severity: "MEDIUM", description: `${findings[0].name}\n` }]);
  expect(posts.filter(({ body }) => body.scan.metadata.uid === id)).toMatchObject([
    { body: { findings: [{ severity: "MEDIUM" }] } },
  ]);
});

test("every kind of failure ends its run with a reason", async () => {
  const outcomes = await Promise.all(Object.keys(FAILURES).map((name) => scan("run", name)));
  expect(outcomes.map(({ status, run, stderr }) => [status, run?.reason ?? stderr])).toEqual(
    Object.values(FAILURES).map(([, reason]) => [3, expect.stringMatching(reason)]),
  );
  // No coordinator is tried again after that, and nothing that was given up on is left to start later.
  expect(await list("pods", `batch.kubernetes.io/controller-uid=${outcomes[0].run.id}`)).toHaveLength(1);
  expect(await list("jobs", "croft/scan in (nowhere, absent, root, late),croft/job-type=scan")).toEqual([]);
});

test("the scheduler puts all three Jobs where the scan says, and elsewhere once it clears its values", async () => {
  const nodes = ["general", "scans"].map((pool) => ({
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: pool, labels: { pool } },
    spec: { taints: [{ key: "pool", value: pool, effect: "NoSchedule" }] },
    status: {
      allocatable: { cpu: "8", memory: "16Gi", pods: "20" },
      capacity: { cpu: "8", memory: "16Gi", pods: "20" },
    },
  }));
  for (const body of nodes) await kube().call("POST", body, { body });
  // These nodes have no kubelet, so no coordinator would get past its first Job. All three are made as it would make them.
  async function placesOf(name: string): Promise<string[]> {
    const { plan, site } = JSON.parse(
      (await getObject("v1", "ConfigMap", NAMESPACE, `${name}-scan`)).data["plan.json"],
    );
    const owner = { name, uid: crypto.randomUUID() };
    const context = {
      plan,
      site,
      owner,
      record: { id: owner.uid, name, createdAt: "", chain: [], target: plan.target },
    };
    const hook = plan.hooks.find((it) => it.name === "placed");
    for (const job of [scanJob(context), parseJob(context), hookJob(context, hook)]) {
      await applyObject({ ...job, metadata: { ...job.metadata, ownerReferences: [] } } as never);
    }
    return eventually(async () => {
      const places = (await list("pods", `croft/run=${owner.uid}`)).flatMap(({ spec }) => spec.nodeName ?? []);
      return places.length >= 3 && [...new Set<string>(places)];
    });
  }
  expect([await placesOf("kept"), await placesOf("moved"), await placesOf("cleared")]).toEqual([
    ["general"],
    ["scans"],
    ["sandbox"],
  ]);
  await kubectl(["-n", NAMESPACE, "delete", "jobs", "-l", "croft/scan in (kept, moved, cleared)"]);
  for (const node of nodes) await deleteObject(node);
});

test("results outlive their Jobs and pulumi destroy", async () => {
  const before = await scan("results", "perimeter");
  await project.destroy();
  await eventually(async () => (await list("jobs", "croft/scan")).length === 0);
  expect(await scan("results", "perimeter", "--from", "s3://audit-test-findings/scans/audit-test")).toEqual(before);
  expect((await croft("list", "--from", "s3://audit-test-findings/scans/audit-test")).stdout).toMatch(
    /^exits .* failed /m,
  );
});
