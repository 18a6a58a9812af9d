import { scanObject } from "../../../components/scans/operator/scan-object";
import { runStep, scanOf } from "../../support/scan-runtime";
import { contextOf, planFrom } from "./support";

const FINDINGS = [
  { name: "a", category: "FTP", severity: "MEDIUM" },
  { name: "b", category: "SMB", severity: "HIGH" },
  { name: "c", category: "SMB", severity: "HIGH" },
  { name: "d", category: "Incomplete Result", severity: "MEDIUM" },
];

const runHook = (body: string) =>
  runStep(
    { action: "hook", scan: scanOf("nmap"), module: "hook.mjs", writes: true },
    {
      "findings.json": JSON.stringify(FINDINGS),
      "hook.mjs": `export async function handle({ scan, getFindings, updateFindings }) { ${body} }`,
    },
  );

test("a hook gets the scan's status, with the counts of its findings", async () => {
  const { stdout } = await runHook("console.log(JSON.stringify(scan.status));");
  expect(JSON.parse(stdout)).toEqual({
    ...{ state: "HookProcessing", rawResultType: "nmap-xml", rawResultFile: "nmap-results.xml" },
    findings: {
      count: 4,
      severities: { informational: 0, low: 0, medium: 2, high: 2 },
      categories: { FTP: 1, SMB: 2, "Incomplete Result": 1 },
    },
  });
});

test("a hook cannot make an incomplete result look whole", async () => {
  const { files } = await runHook(
    'await updateFindings((await getFindings()).filter((it) => it.severity === "HIGH"));',
  );
  expect(JSON.parse(files["changed-findings.json"]).map(({ name }) => name)).toEqual(["b", "c", "d"]);
});

test("a cascaded scan has its whole spec, and says what led to it", () => {
  const tolerations = [{ key: "spot" }];
  const plan = planFrom({
    runs: [{ name: "s", scanType: "nmap", env: { A: "b" }, tolerations, cascades: { rules: [] } }],
  });
  expect(scanObject({ ...contextOf(plan, { chain: ["ssh", "deep"] }), parentName: "s-ssh" })).toMatchObject({
    ...{ apiVersion: "execution.securecodebox.io/v1", kind: "Scan" },
    metadata: {
      annotations: {
        "cascading.securecodebox.io/chain": "ssh,deep",
        "cascading.securecodebox.io/parent-scan": "s-ssh",
      },
    },
    spec: { scanType: "nmap", env: [{ name: "A", value: "b" }], tolerations, cascades: {} },
  });
});
