import { changes, createNamespace, createProject, getObject, secretData } from "../support";
import { testAgainstCrds } from "../support/crds";
import { minio } from "../support/s3";

const KINDS = {
  ScanType: "nmap",
  ParseDefinition: "nmap-xml",
  Scan: "once",
  ScheduledScan: "often",
  ScanCompletionHook: "chat",
  CascadingRule: "ssh",
};
let objects: Record<string, Awaited<ReturnType<typeof getObject>>>;
let namespace: string;
const project = createProject({
  program: `
    const random = require("@pulumi/random");
    const { CascadingRule, ParseDefinition, Scan, ScanCompletionHook, ScanType } = require("pulumi-croft");
    const shared = { backend: "operator", namespace: process.env.NAMESPACE };
    const term = { matchExpressions: [{ key: "pool", operator: "In", values: ["scans"] }] };
    const scheduling = {
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
      tolerations: [{ key: "spot", operator: "Exists" }],
    };
    const results = { type: "nmap-xml", location: "/home/securecodebox/result.xml" };
    const scanType = new ScanType("nmap", { ...shared, ...scheduling, image: "nmap", command: ["nmap"], results });
    new ParseDefinition("nmap-xml", { ...shared, ...scheduling, image: "parser", resources: { limits: { memory: "200Mi" } } });
    const key = "scope.cascading.securecodebox.io/domain";
    const annotations = { [key]: "acme.example" };
    const scopeLimiter = { allOf: [{ key, operator: "SubdomainOf", values: ["{{attributes.hostname}}"] }] };
    const token = new random.RandomPassword("token", { length: 20, special: false }).result;
    new Scan("once", { ...shared, scanType, parameters: ["host.example"], env: { TOKEN: token }, affinity: {}, tolerations: [] });
    new Scan("often", { ...shared, ...scheduling, scanType: "nmap", interval: "1d", cascades: { rules: ["ssh"], scopeLimiter }, annotations });
    new ScanCompletionHook("chat", { ...shared, ...scheduling, webhook: { url: "https://chat.example/path" } });
    new CascadingRule("ssh", {
      ...shared,
      matches: { anyOf: [{ category: "Open Port", osi_layer: "NETWORK", attributes: { port: 22 } }] },
      scanSpec: { scanType: "ssh-audit", parameters: ["{{$.hostOrIP}}"], tolerations: [], env: { PORT: "{{attributes.port}}" } },
    });`,
});

beforeAll(async () => {
  namespace = await createNamespace();
  await project.up({ env: { NAMESPACE: namespace } });
  const read = async ([kind, name]: string[]) => [
    kind,
    await getObject(
      `${kind === "CascadingRule" ? "cascading" : "execution"}.securecodebox.io/v1`,
      kind,
      namespace,
      name,
    ),
  ];
  objects = Object.fromEntries(await Promise.all(Object.entries(KINDS).map(read)));
});

test("a scan's scheduling reaches the API server, and its variables only through a Secret", async () => {
  expect(objects.ScanType.spec.jobTemplate.spec.template.spec.tolerations).toEqual([
    { key: "spot", operator: "Exists" },
  ]);
  expect(objects.Scan.spec.affinity).toEqual({});
  expect(objects.Scan.spec.tolerations).toMatchObject([{ key: "croft/no-tolerations" }]);
  expect(objects.ScheduledScan.spec).toMatchObject({
    interval: "86400s",
    scanSpec: {
      tolerations: [{ key: "spot" }],
      cascades: { inheritTolerations: false, matchExpressions: [{ values: ["ssh"] }] },
    },
  });
  const { name, key } = objects.Scan.spec.env[0].valueFrom.secretKeyRef;
  const token = (await secretData(namespace, name))[key];
  expect(token).toHaveLength(20);
  expect(JSON.stringify(objects) + project.stateText()).not.toContain(token);
});

testAgainstCrds("secureCodeBox", () => Object.values(objects));

test("natively, a scan takes in a hook that is declared after it, and runs again only for other parameters", async () => {
  const { url, ca, accessKey, secretKey } = minio;
  const native = createProject({
    env: {
      NAMESPACE: await createNamespace(),
      STORE: JSON.stringify({ url, tls: { ca }, credentials: { accessKey, secretKey } }),
    },
    program: `
      const random = require("@pulumi/random");
      const { S3Bucket, Scan, ScanCompletionHook, ScanType } = require("pulumi-croft");
      const { NAMESPACE: namespace, STORE, HOST, TIMEOUT, ON_DELETE = "retain" } = process.env;
      const bucket = new S3Bucket("findings", { namespace, connection: JSON.parse(STORE), onDelete: ON_DELETE });
      const unknown = new random.RandomId("id", { byteLength: 2 }).hex;
      new Scan("once", { namespace, bucket, scanType: "nmap", parameters: [HOST === "secret" ? require("@pulumi/pulumi").secret("a") : HOST, unknown], timeout: TIMEOUT });
      new ScanCompletionHook("chat", { namespace, webhook: { url: "https://chat.example/hush" } });
      if (process.env.LATE) bucket.urn.apply(() => new ScanType("nmap", { namespace, image: "mine:1" }));`,
  });
  const refused = await native.preview({ env: { HOST: "a", ON_DELETE: "delete" }, mayFail: true });
  expect(refused.output).toContain('give it onDelete: "retain"');
  expect((await native.preview({ env: { HOST: "secret" }, mayFail: true })).output).toContain(
    "parameters: holds a secret",
  );
  await native.preview({ env: { HOST: "a" } });
  await native.up({ env: { HOST: "a" } });
  const { inputs } = (await native.resources()).find(({ name }) => name === "once-plan");
  expect(JSON.parse(inputs.data["plan.json"]).plan.hooks).toMatchObject([{ env: { WEBHOOK_URL: { valueFrom: {} } } }]);
  for (const secret of ["hush", secretKey]) expect(native.stateText()).not.toContain(secret);

  const after = async (env: object) => changes((await native.up({ env })).steps);
  expect(await after({ HOST: "a", TIMEOUT: "1h" })).toEqual(["replace once-plan", "update once-cronjob"]);
  expect(await after({ HOST: "b", TIMEOUT: "1h" })).toEqual(["replace once-job", "replace once-plan"]);

  const late = await native.preview({ env: { HOST: "b", TIMEOUT: "1h", LATE: "1" }, mayFail: true });
  expect(late.status).not.toBe(0);
  expect(late.output).toContain('ScanType "nmap" is declared too late for Scan "once"');
});
