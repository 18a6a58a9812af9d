import fc from "fast-check";
import { isCron } from "../../components/scans/cron-resolve";
import { literal, NO_TOLERATIONS, scanSpec } from "../../components/scans/operator-resolve";
import { resolveScheduling } from "../../components/scans/resolve";
import { mistakes } from "../support/files";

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

describe("the operator's resources", () => {
  const scan = { backend: "operator", namespace: "a", scanType: "nmap" } as const;

  test("clear tolerations in a way that the operator does not lose", () => {
    expect(scanSpec({ ...scan, tolerations: [], affinity: {} })).toEqual({
      scanType: "nmap",
      parameters: [],
      affinity: {},
      tolerations: NO_TOLERATIONS,
    });
    expect(scanSpec(scan)).toEqual({ scanType: "nmap", parameters: [] });
  });

  test("give an interval in Go's form", () =>
    expect(scanSpec({ ...scan, interval: "1d" })).toMatchObject({ interval: "86400s" }));

  test("keep a parameter from being expanded", () => expect(literal("$(HOME) $$ $x")).toBe("$$(HOME) $$$ $x"));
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

test("a scan needs a backend, a namespace and a known type", () => {
  expect(mistakes("name: a\nscans:\n  runs: [{ name: a, scanType: nmap }]").map(({ path }) => path.join("."))).toEqual([
    "scans.backend",
    "scans",
    "scans.runs.0.scanType",
  ]);
});
