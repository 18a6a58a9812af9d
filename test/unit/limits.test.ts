import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { loadConfig } from "../../components/config/load";
import { formatBytes, formatCount, LIMITS, TOTALS } from "../../components/core/schema/limits";
import { storeFiles } from "../../components/scans/runtime/transfer";
import { checkout, CROFT } from "../support/exec";
import { load, mistakes, writeConfig } from "../support/files";
import { LARGE, service, times } from "../support/hostile";

test("a scanner's output past the limit is not stored", async () => {
  const folder = path.dirname(writeConfig("", { raw: "" }));
  fs.truncateSync(path.join(folder, "raw"), LIMITS.scanResultBytes + 1);
  const stored = storeFiles({ action: "store", folder, prefix: "", files: { raw: "raw" } });
  await expect(stored).rejects.toThrow("raw is larger than 64 MiB. Split the scan.");
});

test("a config far larger than a small team's loads", () => {
  const { services, s3, secrets } = load(LARGE);
  expect([services.length, s3.buckets.length, secrets.length]).toEqual([200, 1000, 1000]);
});

test("a config may come through a pipe from a slow writer", () => {
  const script = `"$0" "$1" validate <(sleep 1; echo "name: acme") --json`;
  expect(JSON.parse(execFileSync("bash", ["-c", script, ...CROFT]).toString())).toMatchObject({
    name: "acme",
  });
});

test("input exactly at a limit is taken", () => {
  expect(load("name: a\n#".padEnd(LIMITS.fileBytes, "x")).name).toBe("a");
  const variables = times(LIMITS.entries, (i) => `  V${i}: x\n`);
  expect(Object.keys(load(`name: a\nenvironmentVars:\n${variables}`).environmentVars ?? {})).toHaveLength(
    LIMITS.entries,
  );
  const nested = (depth: number) => `name: a\nx: ${"[".repeat(depth - 1)}1${"]".repeat(depth - 1)}`;
  expect(mistakes(nested(LIMITS.depth))).toMatchObject([{ message: 'unknown key "x"' }]);
  expect(() => load(nested(LIMITS.depth + 1))).toThrow("nested more than 100 deep");
  expect(mistakes(`name: a\n${times(LIMITS.mistakes, (i) => `x${i}: 1\n`)}`)).toHaveLength(LIMITS.mistakes);
});

test("the manual states every limit", () => {
  const [, table = ""] =
    /## Limits\n(.*?)\n## /s.exec(fs.readFileSync(path.join(checkout, "docs/config.md"), "utf8")) ?? [];
  const stated = [...table.matchAll(/\| ([\d,]+(?: MiB)?) +\|$/gm)].map(([, amount]) => amount);
  const amounts = Object.entries({ ...LIMITS, ...TOTALS }).map(([key, amount]) =>
    key.endsWith("Bytes") ? formatBytes(amount) : formatCount(amount),
  );
  expect(stated.sort()).toEqual(amounts.sort());
});

test("values count once and in all, over a manifest's documents", () => {
  const manifest = (documents: number) => ({ "m.yaml": `---\nx: [${"1,".repeat(997)}]\n`.repeat(documents) });
  const config = "name: a\nmanifests: [m.yaml]";
  expect(() => loadConfig(writeConfig(config, manifest(149)))).toThrow("too many mistakes to list");
  expect(() => loadConfig(writeConfig(config, manifest(150)))).toThrow(/m.yaml:300:\d+: .*more than 150,000 values/);
});

test("among thousands of wrong values the first are listed, and the next config is checked in full", () => {
  const many = mistakes(`name: a\nservices:\n${times(3, (i) => service(`s${i}`, `command: [${"[],".repeat(3000)}]`))}`);
  expect(many.map(({ path }) => path.join("."))).toEqual(
    Array.from({ length: LIMITS.mistakes }, (_, index) => `services.0.command.${index}`),
  );
  const few = `name: a\nservices:\n${service("s", `command: [${"[],".repeat(20)}]`)}`;
  expect(mistakes(few)).toHaveLength(20);
});

test("a list's entries are counted, but a manifest's List may hold as many as there may be documents", () => {
  const command = (words: number) => `name: a\nservices:\n${service("s", `command: [${"x,".repeat(words)}]`)}`;
  expect(load(command(LIMITS.entries)).services[0].command).toHaveLength(LIMITS.entries);
  expect(() => load(command(LIMITS.entries + 1))).toThrow(/:3:\d+: services\[0\].command has more than 5,000 entries/);

  const list = (items: number) => () =>
    load("name: a\nmanifests: [m.yaml]", { files: { "m.yaml": `kind: List\nitems:\n${"- x\n".repeat(items)}` } });
  expect(list(TOTALS.documents)).toThrow("this is not a Kubernetes document");
  expect(list(TOTALS.documents + 1)).toThrow("more than 10,000 documents");
});

test("punctuation counts in all, up to its limit", () => {
  const config = "name: a\nmanifests: [m.yaml]";
  const withLines = (more: number) => () =>
    load(config, { files: { "m.yaml": "\n".repeat(TOTALS["punctuation marks"] - ":\n:[]".length + more) } });
  expect(withLines(0)).not.toThrow();
  expect(withLines(1)).toThrow(/m.yaml:1:1: .* more than 200,000 punctuation marks/);
});
