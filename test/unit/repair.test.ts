import { locksIn } from "../../cli/repair/lock";
import { repairState } from "../../cli/repair/snapshot";
import type { StackResource } from "../../components/core/stack";

const entry = (urn: string, more: Partial<StackResource> = {}): StackResource => ({ urn, type: "a:b:C", ...more });

test("a sound state stays as it is", () => {
  const state = [
    entry("root"),
    entry("key", { id: "new", parent: "root" }),
    entry("user", { dependencies: ["key"], propertyDependencies: { a: ["key"], b: null }, deletedWith: "key" }),
    entry("key", { id: "old", delete: true }),
  ];
  expect(repairState(state, [])).toEqual(state);
});

test("a replaced resource goes, and what referred to it follows its successor or forgets it", () => {
  const state = [
    entry("root"),
    entry("server", { id: "1", pendingReplacement: true }),
    entry("setup", { parent: "root", pendingReplacement: true }),
    entry("release", {
      ...{ parent: "setup", deletedWith: "setup" },
      ...{ dependencies: ["server", "setup"], propertyDependencies: { id: ["setup"] } },
    }),
  ];
  expect(repairState(state, [entry("server", { id: "2" })])).toEqual([
    entry("root"),
    entry("server", { id: "2" }),
    entry("release", { parent: "root", dependencies: ["server"], propertyDependencies: { id: [] } }),
  ]);
});

test("a replacement that was made beside its forerunner is left for the next update to delete", () => {
  expect(repairState([entry("job", { id: "a" })], [entry("job", { id: "b" })])).toEqual([
    entry("job", { id: "a" }),
    entry("job", { id: "b", delete: true }),
  ]);
});

test("a record set that was stored without its id among its outputs gets it", () => {
  const records = entry("www", { type: "hcloud:index/zoneRrset:ZoneRrset", id: "www/A", outputs: { zone: "a.test" } });
  expect(repairState([records], [])).toEqual([{ ...records, outputs: { zone: "a.test", id: "www/A" } }]);
});

test("each lock in the CLI's refusal is read", () => {
  const line = (user: string) => `\n  s3://b/x.json: created by ${user}@host-1 (pid 7) at 2026-01-02T03:04:05+01:00`;
  const lock = { host: "host-1", pid: 7, since: "2026-01-02T03:04:05+01:00" };
  expect(locksIn(`error: the stack is currently locked by 2 lock(s).${line("ann")}${line("bo@acme")}`)).toEqual([
    { user: "ann", ...lock },
    { user: "bo@acme", ...lock },
  ]);
});
