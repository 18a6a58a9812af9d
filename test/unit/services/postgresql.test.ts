// The rules of a PostgreSQL service that need no server.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { ReleaseProps } from "../../../components/hosts/release/props";
import { checkMembers } from "../../../components/services/holdings";
import { restartNotice } from "../../../components/services/postgresql/restarts";
import { checkout } from "../../support/exec";

const script = (name: string) => path.join(checkout, "components/services/postgresql/scripts", name);

function sizes(...args: number[]): Record<string, string> {
  const text = execFileSync("bash", [script("sizes.sh"), ...args.map(String)], { encoding: "utf8" });
  return Object.fromEntries([...text.matchAll(/(.*) = (.*)/g)].map(([, name, value]) => [name, value]));
}

test("the sizes follow the memory and the volume", () => {
  expect(sizes(4000, 20_000)).toEqual({
    shared_buffers: "1000MB",
    effective_cache_size: "3000MB",
    work_mem: "10MB",
    maintenance_work_mem: "250MB",
    max_connections: "100",
    max_locks_per_transaction: "2000",
    max_wal_size: "2000MB",
    min_wal_size: "250MB",
  });
  expect(sizes(32_000, 1_000_000)).toMatchObject({ max_connections: "500", max_wal_size: "16384MB" });
  expect(sizes(4000, 20_000, 1000)).toMatchObject({ work_mem: "4MB", max_locks_per_transaction: "200" });
});

test.each([256, 950, 1900, 3800, 7700, 15_600, 64_000, 192_000])(
  "with %d MB, there are as many connections as in stock, and locks to replace 3,000 tables",
  (memory) => {
    const { max_connections, max_locks_per_transaction } = sizes(memory, 2500);
    expect(Number(max_connections)).toBeGreaterThanOrEqual(100);
    expect(Number(max_connections) * Number(max_locks_per_transaction)).toBeGreaterThan(75_000);
  },
);

test("a streamed segment is found by its exact name, also once it has become whole", () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-wal-"));
  const at = (name: string) => path.join(folder, name);
  // As numbers, these are all equal.
  const names = ["17", "18", "19"].map((end) => `0000000700000000000000${end}`);
  const listed = [names[0], `${names[1]}.partial`, `${names[2]}.partial`];
  const fetch = (name: string) =>
    spawnSync("bash", [at("fetch-wal.sh"), name, at("got")]).status || fs.readFileSync(at("got"), "utf8");
  try {
    fs.copyFileSync(script("fetch-wal.sh"), at("fetch-wal.sh"));
    fs.mkdirSync(at("socket"));
    fs.writeFileSync(at("readable"), "");
    fs.writeFileSync(at("streamed"), listed.map((file, i) => `17\t${names[i]}\t0\t${at(file)}\n`).join(""));
    for (const file of [names[0], names[1], listed[2]]) fs.writeFileSync(at(file), file);
    expect([...names, "000000070000000000000020"].map(fetch)).toEqual([names[0], names[1], listed[2], 1]);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
});

describe("a release", () => {
  const unit = "croft-postgresql.service";
  const files = {
    "/etc/croft/postgresql/postgresql.conf": { content: "a", mode: "644", restarts: unit },
    "/etc/croft/postgresql/server.crt": { content: "a", mode: "644", restarts: unit },
    "/etc/croft/postgresql/pg_hba.conf": { content: "a", mode: "644" },
  };
  const olds = { server: "db-0", serverId: "1", setupId: "s", units: [unit], files } as unknown as ReleaseProps;
  const edited = (name: string) => {
    const file = `/etc/croft/postgresql/${name}`;
    return { files: { ...files, [file]: { ...files[file], content: "b" } } };
  };

  test.each([
    [edited("postgresql.conf"), "its settings change"],
    [edited("server.crt"), "its certificate is renewed"],
    [{ stoppedAt: "now" }, "its server is resized"],
    [{ serverId: "2" }, "its server is rebuilt"],
  ])("says that it restarts PostgreSQL: %#", (change, cause) => {
    expect(restartNotice(olds, { ...olds, ...change })).toBe(
      `db-0: This update restarts PostgreSQL and closes its connections, because ${cause}.`,
    );
  });

  test("says so too where it puts back a file that was changed by hand", () => {
    const drift = "/etc/croft/postgresql/postgresql.conf differs";
    expect(restartNotice({ ...olds, drift }, olds)).toContain("postgresql.conf was changed by hand");
  });

  test("says nothing of other changes, or of another service", () => {
    expect(restartNotice(olds, { ...olds, ...edited("pg_hba.conf") })).toBeUndefined();
    expect(restartNotice({ ...olds, units: [] }, { ...olds, units: [], serverId: "2" })).toBeUndefined();
  });
});

test("a database keeps its locale through a rename", () => {
  const old = { kind: "database" as const, service: "db", name: "a", locale: "de-DE" };
  const renamed = (locale?: string) => checkMembers({ a: old }, { b: { ...old, name: "b", renamedFrom: "a", locale } });
  expect(renamed("de-DE")).toEqual([]);
  expect(renamed(undefined)).toMatchObject([{ fix: expect.stringContaining("set locale back to de-DE") }]);
});
