import fc from "fast-check";
import { explainJobs } from "../../../components/scans/commands";
import { hookJob, parseJob, scanJob } from "../../../components/scans/native/jobs";
import { planScan } from "../../../components/scans/plan";
import { resolveScheduling } from "../../../components/scans/scheduling";
import { hookGroups } from "../../../components/scans/cascades/selectors";
import { contextOf, follow, planFrom, port } from "./support";

describe("resolveScheduling", () => {
  const general = { affinity: { nodeAffinity: { a: 1 } }, tolerations: [{ key: "a" }] };
  const specific = { affinity: { podAffinity: { b: 2 } }, tolerations: [{ key: "b" }] };

  test.each([
    ["omitted keeps", {}, general],
    ["set replaces, and nothing merges", specific, specific],
    ["empty clears", { affinity: {}, tolerations: [] }, { affinity: {}, tolerations: [] }],
    ["each is decided alone", { tolerations: [] }, { affinity: general.affinity, tolerations: [] }],
  ])("%s", (_, layer, expected) => expect(resolveScheduling<object>(general, layer)).toStrictEqual(expected));

  test("leaves out what no layer sets", () => expect(resolveScheduling({}, undefined)).toStrictEqual({}));

  test("gives the same whether layers are resolved at once or in steps", () => {
    const layer = fc.record({ affinity: fc.object(), tolerations: fc.array(fc.object()) }, { requiredKeys: [] });
    const property = fc.property(layer, layer, layer, (a, b, c) => {
      expect(resolveScheduling(resolveScheduling(a, b), c)).toEqual(resolveScheduling(a, resolveScheduling(b, c)));
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("the whole table, three rules deep", () => {
  const STATES = ["omitted", "empty", "set"] as const;
  const cases = STATES.flatMap((template) =>
    STATES.flatMap((scan) =>
      [true, false].flatMap((inheritAffinity) =>
        [true, false].map((inheritTolerations) => ({ template, scan, inheritAffinity, inheritTolerations })),
      ),
    ),
  );
  const layer = (state: string, who: string) =>
    ({
      omitted: {},
      empty: { affinity: {}, tolerations: [] },
      set: { affinity: { nodeAffinity: { who } }, tolerations: [{ key: who }] },
    })[state];

  /** The decision in its own words: the most specific that is given wins, and a parent's counts only if it is inherited. */
  function winner(template: [string, string], chain: [string, string][], inherits: boolean) {
    const [own, ...parents] = chain.toReversed();
    const [state, who] = [own, ...(inherits ? parents : []), template].find(([given]) => given !== "omitted") ?? [];
    return { value: state === "set" ? who : undefined, source: who };
  }

  test.each(cases)(
    "template $template, scan $scan, inherit $inheritAffinity and $inheritTolerations",
    ({ template, scan, ...flags }) => {
      for (const states of STATES.flatMap((a) => STATES.flatMap((b) => STATES.map((c) => [a, b, c])))) {
        const rules = states.map((state, level) => ({
          name: `r${level}`,
          matches: { anyOf: [{ attributes: { port: level } }] },
          scanSpec: { scanType: "nmap", parameters: [`${level}`], ...layer(state, `rule r${level}`) },
        }));
        const plan = planScan(
          { name: "s", scanType: "nmap", ...layer(scan, "scan s"), cascades: { matchLabels: {}, ...flags } },
          {
            types: [{ name: "nmap", ...layer(template, "scan type nmap") }],
            parsers: [{ name: "nmap-xml", ...layer(template, "parser nmap-xml") }],
            hooks: [{ name: "h", image: "hook", ...layer(template, "hook h") }],
            rules,
          },
        );
        let record = {};
        for (let depth = 0; depth <= 3; depth++) {
          const context = contextOf(plan, record);
          const chain = [
            [scan, "scan s"],
            ...states.slice(0, depth).map((state, level) => [state, `rule r${level}`]),
          ] as [string, string][];
          const explained = explainJobs(plan, plan.rules.slice(0, depth));
          const actual = [scanJob(context), parseJob(context), hookJob(context, plan.hooks[0])].map(
            ({ spec }, index) => {
              const { affinity, tolerations } = spec.template.spec;
              const { affinity: why, tolerations: whyToo } = explained[index];
              return [
                { value: affinity?.nodeAffinity.who, source: why.source },
                { value: tolerations?.map(({ key }) => key).join(), source: whyToo.source },
              ];
            },
          );
          expect(actual).toEqual(
            ["scan type nmap", "parser nmap-xml", "hook h"].map((who) =>
              Object.values(flags).map((inherits) => winner([template, who], chain, inherits)),
            ),
          );
          [record] = follow(plan, [port(depth, "x")], record).children;
        }
      }
    },
  );
});

test("labels, variables and node selectors merge, and a rule's variables end with its own scan", () => {
  const rule = (name: string, level: number) => ({
    name,
    matches: { anyOf: [{ attributes: { port: level } }] },
    scanLabels: { [name]: "{{attributes.service}}" },
    scanSpec: {
      scanType: "nmap",
      parameters: [name],
      env: { [name]: "1", BOTH: name },
      nodeSelector: { [name]: "yes" },
    },
  });
  const plan = planFrom({
    types: [{ name: "nmap", env: { TYPE: "1", BOTH: "type" }, nodeSelector: { type: "yes" } }],
    rules: [rule("one", 1), rule("two", 2)],
    runs: [
      {
        name: "s",
        scanType: "nmap",
        labels: { team: "a" },
        env: { SCAN: "1" },
        cascades: { rules: ["one", "two"], inheritEnv: true },
      },
    ],
  });
  const [first] = follow(plan, [port(1, "ssh")]).children;
  const { metadata, spec } = scanJob(contextOf(plan, follow(plan, [port(2, "http")], first).children[0]));
  expect(metadata.labels).toMatchObject({ team: "a", one: "ssh", two: "http" });
  expect(spec.template.spec.nodeSelector).toEqual({ type: "yes", one: "yes", two: "yes" });
  expect(spec.template.spec.initContainers[0].env.map(({ name, value }) => `${name}=${value}`).sort()).toEqual([
    "BOTH=two",
    "HOME=/tmp",
    "SCAN=1",
    "TYPE=1",
    "two=1",
  ]);
});

test("hooks run by falling priority: each that writes alone, and then those that read together", () => {
  const writes = "ReadAndWrite" as const;
  const hooks = [
    { name: "a" },
    { name: "b", type: writes },
    { name: "c", priority: 5 },
    { name: "d" },
    { name: "e", type: writes },
    { name: "f", priority: -1, type: writes },
  ];
  expect(hookGroups(hooks).map((group) => group.map(({ name }) => name).join(""))).toEqual(["c", "b", "e", "ad", "f"]);
});
