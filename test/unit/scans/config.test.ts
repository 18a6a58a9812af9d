import { formatProblem } from "../../../components/core/errors";
import { isCron } from "../../../components/scans/native/cron";
import { NO_TOLERATIONS, ruleSpec, scanSpec, scanWarnings } from "../../../components/scans/operator/specs";
import { literal } from "../../../components/scans/pods";
import { load, mistakes } from "../../support/files";
import { configOf } from "./support";

const run = (fields: object) => ({ runs: [{ name: "s", scanType: "nmap", ...fields }] });
const rule = (name: string, spec: object = {}) => ({
  name,
  matches: { anyOf: [{}] },
  scanSpec: { scanType: "nmap", ...spec },
});
const KEY = "scope.cascading.securecodebox.io/cidr";
const limited = { rules: [], scopeLimiter: { allOf: [{ key: KEY, operator: "InCIDR", values: ["{{location}}"] }] } };

test.each([
  [{ ...run({}), bucket: undefined }, "is required, to store the results"],
  [{ ...run({}), bucket: "our" }, 'did you mean "out"'],
  [run({ scanType: "nmpa" }), 'did you mean "nmap"'],
  [run({ scanType: undefined }), "needs one of: scanType, exposureOf"],
  [run({ exposureOf: ["web"] }), 'no service named "web"'],
  [run({ interval: "7h" }), "must divide"],
  [run({ cascades: {} }), "selects no rule"],
  [run({ cascades: { rules: ["shh"] } }), 'no rule named "shh"'],
  [run({ cascades: limited }), "has no annotation"],
  [run({ cascades: limited, annotations: { [KEY]: "10.0.0.0/33" } }), "needs one range"],
  [
    { ...run({ cascades: { matchLabels: {} } }), rules: [rule("web", { scanType: "nikto" })] },
    'for the rule "web", there is no scan type',
  ],
  [{ rules: [rule("web", { parameters: ["{{location"] })] }, "not a valid template"],
  [{ rules: [{ ...rule("web"), scanAnnotations: { [KEY]: "0.0.0.0/0" } }] }, "cannot change the scope"],
  [
    { types: [{ name: "own", image: "a", results: { type: "a", location: "/home/securecodebox/a" } }] },
    "command: is required",
  ],
  [{ types: [{ name: "nmap", results: { type: "a", location: "/home/securecodebox/../a" } }] }, "must be a file in"],
  [
    { ...run({}), types: [{ name: "nmap", results: { type: "a", location: "/home/securecodebox/a" } }] },
    "has no parser",
  ],
  [{ hooks: [{ name: "h", image: "Hook:1" }] }, "must be an image reference"],
  [{ hooks: [{ name: "h", webhook: { url: "https://chat.example:99999" } }] }, "must be an http or https URL"],
  [run({ ipFamilies: ["IPv4"] }), "is only for exposureOf"],
  [{ hooks: [{ name: "h" }] }, "needs one of: image, webhook"],
  [{ ...run({ scanType: "zap" }), backend: "operator" }, "externalType: true"],
])("refuses %j", (scans, words) =>
  expect(mistakes(configOf(scans)).map(formatProblem)).toEqual([expect.stringContaining(words)]),
);

test("secureCodeBox's manifests are read into the same model, and what is left out is named", () => {
  const manifest = `kind: ScanType
metadata: { name: own, labels: { app.kubernetes.io/managed-by: Helm } }
spec:
  extractResults: { type: own-json, location: /home/securecodebox/out.json }
  jobTemplate:
    spec:
      suspend: false
      backoffLimit: 1
      activeDeadlineSeconds: 90
      template:
        spec:
          restartPolicy: OnFailure
          hostNetwork: true
          affinity: {}
          containers: [{ name: own, image: "own:1", command: [own], env: [{ name: V, value: "1.10" }, { name: S, valueFrom: { secretKeyRef: { name: a, key: b } } }] }]
---
{ kind: ClusterParseDefinition, metadata: { name: own-json }, spec: { image: "parser:1", env: [], tolerations: [] } }
---
{ kind: ScanCompletionHook, metadata: { name: dojo }, spec: { type: ReadAndWrite, priority: 2, image: "hook:1" } }
---
{ kind: Scan, metadata: { name: now }, spec: { scanType: own, parameters: [-p, 80], tolerations: [], cascades: { inheritEnv: true } } }
---
{ kind: ScheduledScan, metadata: { name: daily }, spec: { interval: 24h, scanSpec: { scanType: nmap, parameters: [a.example] } } }`;
  const { scans, warnings } = load(configOf({}, { manifests: ["scb.yaml"] }), { files: { "scb.yaml": manifest } });
  expect(scans).toMatchObject({
    types: [
      {
        name: "own",
        image: "own:1",
        retries: 1,
        timeout: "90s",
        affinity: {},
        env: { V: "1.10", S: { valueFrom: {} } },
      },
    ],
    parsers: [{ name: "own-json", tolerations: [] }],
    hooks: [{ name: "dojo", type: "ReadAndWrite", priority: 2 }],
    runs: [
      { name: "now", parameters: ["-p", "80"], tolerations: [], cascades: { inheritEnv: true, matchLabels: {} } },
      { name: "daily", interval: "24h", scanType: "nmap" },
    ],
  });
  expect(warnings).toEqual([
    expect.stringMatching(/scb\.yaml:13:\d+: ScanType "own": Croft does not support hostNetwork/),
  ]);
});

describe("the operator's resources", () => {
  const scan = { name: "s", scanType: "nmap" };
  const spot = { tolerations: [{ key: "spot" }] };

  test("clear tolerations in a way that the operator does not lose", () => {
    const bare = { scanType: "nmap", parameters: [] };
    expect(scanSpec({ ...scan, tolerations: [], affinity: {} })).toEqual({
      ...bare,
      affinity: {},
      tolerations: NO_TOLERATIONS,
    });
    expect(scanSpec(scan)).toEqual(bare);
  });

  test("make a rule's tolerations replace its parent's where that can be done, and else warn", () => {
    const parent = { ...scan, ...spot, cascades: { matchLabels: {} } };
    const [all, some] = [
      [rule("a", spot), rule("b", { tolerations: [] })],
      [rule("a", spot), rule("b")],
    ];
    expect([all, some].map((rules) => scanSpec(parent, rules).cascades.inheritTolerations)).toEqual([false, undefined]);
    expect(
      [all, some].map((rules) => scanWarnings(parent, rules).join().includes('adds the tolerations of "a"')),
    ).toEqual([false, true]);
  });

  test("warn of a hook selector that turns cascades off, and of what only the native backend has", () => {
    const warnings = scanWarnings(
      { ...scan, hookSelector: { matchLabels: { a: "b" } }, cascades: { rules: [], maxDepth: 1 } },
      [],
    );
    expect(warnings.join()).toMatch(/native backend has maxDepth.*no rule will fire/);
  });

  test("keep a template from corrupting a URL", () => {
    const parameters = ["{{location}}/{{{a}}}", "{{#b}}{{$.hostOrIP}}{{/b}}"];
    expect(ruleSpec(rule("a", { parameters })).scanSpec.parameters).toEqual([
      "{{{location}}}/{{{a}}}",
      "{{#b}}{{{$.hostOrIP}}}{{/b}}",
    ]);
  });

  test("give an interval in Go's form", () =>
    expect(scanSpec({ ...scan, interval: "1d" })).toMatchObject({ interval: "86400s" }));
});

test("a parameter is expanded only by its own container's variables", () => {
  expect(literal("$(HOME) $$ $x $(TOKEN) $(a b)", { TOKEN: "" })).toBe("$$(HOME) $$$ $x $(TOKEN) $$(a b)");
});

test.each([
  ["0 3 * * *", true],
  ["*/15 0-6,22 1 JAN-mar mon-fri", true],
  ["@daily", true],
  ["0 24 * * *", false],
  ["0 3 * *", false],
  ["5-1 * * * *", false],
  ["*/0 * * * *", false],
])("isCron(%j) is %s", (text, valid) => expect(isCron(text)).toBe(valid));
