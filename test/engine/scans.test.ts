import { createNamespace, createProject, getObject, secretData } from "../support";
import { validateStrictly } from "../support/crds";
import { testWithSamples } from "../support/files";

const KINDS = { ScanType: "nmap", ParseDefinition: "nmap-xml", Scan: "once", ScheduledScan: "often" };
let objects: Record<string, Awaited<ReturnType<typeof getObject>>>;
let namespace: string;
const project = createProject({
  program: `
    const random = require("@pulumi/random");
    const { ParseDefinition, Scan, ScanType } = require("pulumi-croft");
    const shared = { backend: "operator", namespace: process.env.NAMESPACE };
    const term = { matchExpressions: [{ key: "pool", operator: "In", values: ["scans"] }] };
    const scheduling = {
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
      tolerations: [{ key: "spot", operator: "Exists" }],
    };
    const results = { type: "nmap-xml", location: "/home/securecodebox/result.xml" };
    const scanType = new ScanType("nmap", { ...shared, ...scheduling, image: "nmap", command: ["nmap"], results });
    new ParseDefinition("nmap-xml", { ...shared, ...scheduling, image: "parser", resources: { limits: { memory: "200Mi" } } });
    const token = new random.RandomPassword("token", { length: 20, special: false }).result;
    new Scan("once", { ...shared, scanType, parameters: ["host.example"], env: { TOKEN: token }, affinity: {}, tolerations: [] });
    new Scan("often", { ...shared, ...scheduling, scanType: "nmap", interval: "1d" });`,
});

beforeAll(async () => {
  namespace = await createNamespace();
  await project.up({ env: { NAMESPACE: namespace } });
  const read = async ([kind, name]: string[]) => [
    kind,
    await getObject("execution.securecodebox.io/v1", kind, namespace, name),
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
    scanSpec: { tolerations: [{ key: "spot" }] },
  });
  const { name, key } = objects.Scan.spec.env[0].valueFrom.secretKeyRef;
  const token = (await secretData(namespace, name))[key];
  expect(token).toHaveLength(20);
  expect(JSON.stringify(objects) + project.stateText()).not.toContain(token);
});

testWithSamples("secureCodeBox's real CRDs accept them", async () => {
  for (const object of Object.values(objects)) await validateStrictly(object);
});
