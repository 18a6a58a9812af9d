// Names, ready-made types, and what a run begins with.
import { formatProblem } from "../../../components/core/errors";
import { parseJob, scanJob } from "../../../components/scans/native/jobs";
import { scanTypeSpec } from "../../../components/scans/operator/specs";
import { checkNative, planScan } from "../../../components/scans/plan";
import { mistakes } from "../../support/files";
import { runStep } from "../../support/scan-runtime";
import { configOf, contextOf, planFrom } from "./support";

const scannerOf = (plan) => scanJob(contextOf(plan)).spec.template.spec.initContainers[0];
const homeOf = ({ env }) => env.find(({ name }) => name === "HOME").value;

test("each entry may have any name that Kubernetes allows", () => {
  const name = `nmap-${"shop.".repeat(20)}example`;
  const plan = planFrom({
    types: [{ name: "own.v2", preset: "nmap", results: { type: "own.xml", location: "/home/securecodebox/a" } }],
    parsers: [{ name: "own.xml", image: "parser:1" }],
    hooks: [{ name: "chat.example", image: "hook:1" }],
    rules: [{ name: "ssh.deep", matches: { anyOf: [{}] }, scanSpec: { scanType: "own.v2" } }],
    runs: [{ name, scanType: "own.v2", cascades: { rules: ["ssh.deep"] } }],
  });
  expect(plan).toMatchObject({ name, hooks: [{ name: "chat.example" }], rules: [{ name: "ssh.deep" }] });
  expect(scanJob(contextOf(plan)).metadata.labels["croft/scan"]).toMatch(/^nmap-shop\.[a-z.]{1,44}-[\da-f]{8}$/);
  expect(scanTypeSpec(plan.types[0]).jobTemplate.spec.template.spec.containers[0].name).toBe("own-v2");
});

test("a name with a dot may not stand for one in another namespace", () => {
  const hooks = [{ name: "a.b" }, { name: "b", namespace: "a" }].map((hook) => ({ ...hook, image: "hook:1" }));
  expect(mistakes(configOf({ hooks })).map(formatProblem)).toEqual([expect.stringContaining('as "a/b"')]);
});

test.each([
  ["trivy", "image"],
  ["trivy-image", "image"],
  ["trivy-filesystem", "filesystem"],
  ["trivy-repo", "repo"],
  ["trivy-k8s", "k8s"],
])("%s is ready-made", (scanType, verb) => {
  const plan = planFrom({ runs: [{ name: "s", scanType }] });
  expect(scannerOf(plan).command.slice(0, 2)).toEqual(["trivy", verb]);
  expect([scannerOf(plan).image, plan.parsers[0].image]).toEqual([
    "docker.io/aquasec/trivy:0.72.0",
    "docker.io/securecodebox/parser-trivy:5.8.0",
  ]);
});

test("a scanner finds a volume at /root in its home, and is root only if its type allows that", () => {
  const volumeMounts = [{ name: "templates", mountPath: "/root" }];
  const capabilities = { drop: ["all"] };
  const users = [{}, { volumeMounts }, { volumeMounts, securityContext: { runAsNonRoot: false, capabilities } }].map(
    (type) => {
      const plan = planFrom({ types: [{ name: "nuclei", ...type }], runs: [{ name: "s", scanType: "nuclei" }] });
      const [native, operator] = [
        scannerOf(plan),
        scanTypeSpec(plan.types[0]).jobTemplate.spec.template.spec.containers[0],
      ];
      expect([homeOf(operator), operator.securityContext]).toEqual([homeOf(native), native.securityContext]);
      expect(native.securityContext.capabilities).toEqual({ drop: ["ALL"] });
      return [homeOf(native), native.securityContext.runAsUser];
    },
  );
  expect(users).toEqual([
    ["/tmp", undefined],
    ["/root", undefined],
    ["/root", 0],
  ]);
});

describe("exposure", () => {
  const catalog = { types: [], parsers: [], hooks: [], rules: [] };
  const scan = (addresses: string[], more: object = {}) => ({
    ...{ name: "s", parameters: ["-p22"], exposureOf: [{ addresses, ports: [22] }] },
    ...more,
  });
  const scansOf = (...args: Parameters<typeof scan>) => {
    const { target, ipv6Target } = planScan(scan(...args), catalog);
    return [target, ipv6Target].flatMap((it) => it?.parameters.join(" ") ?? []);
  };
  const both = ["192.0.2.7", "2001:DB8:0::1"];

  test("has a scan for each family of addresses", () => {
    expect(scansOf(both)).toEqual(["-Pn -n -p22 192.0.2.7", "-6 -Pn -n -p22 2001:db8::1"]);
    expect(scansOf(both, { ipFamilies: ["IPv4"] })).toEqual(["-Pn -n -p22 192.0.2.7"]);
    expect(scansOf(["2001:db8::1"])).toEqual(["-6 -Pn -n -p22 2001:db8::1"]);
    expect(checkNative(scan(["192.0.2.7"], { ipFamilies: ["IPv6"] }), catalog)).toMatchObject([
      { path: ["exposureOf"] },
    ]);
  });

  test("expects of each scan only its own addresses", () => {
    const plan = planScan(scan(both), catalog);
    const { env } = parseJob(contextOf(plan, { target: plan.ipv6Target })).spec.template.spec.initContainers[1];
    expect(JSON.parse(env.at(-1).value).exposure).toEqual([{ addresses: ["2001:db8::1"], ports: [22] }]);
  });
});

test.each([
  [{ command: ["trivy", "image", "--format", "table"] }, ["a table"]],
  [{}, ["a table", "The result could not be read"]],
])("a parser of the user's own reads what is not JSON, from a type with %j", async (command, names) => {
  const plan = planFrom({
    types: [{ name: "ours", preset: "trivy", ...command }],
    parsers: [{ name: "trivy-json", image: "our-parser:1" }],
    runs: [{ name: "images", scanType: "ours" }],
  });
  const { env } = parseJob(contextOf(plan)).spec.template.spec.initContainers[1];
  const parser = 'export const parse = (name) => [{ name, category: "Table", severity: "LOW" }];';
  const task = { ...JSON.parse(env.at(-1).value), module: "parser.mjs" };
  const { files } = await runStep(task, { raw: "a table", "parser.mjs": parser });
  expect(JSON.parse(files["findings.json"]).map(({ name }) => name)).toEqual(names);
});
