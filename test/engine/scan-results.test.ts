// `croft scan` on results in a real bucket, in today's format and in that of the first release.
import fs from "node:fs";
import { CROFT, exec, uniqueName } from "../support";
import { minio, s3Client } from "../support/s3";
import { fixture } from "../support/samples";
import { parsed } from "../support/scan-runtime";

const Bucket = uniqueName("results");
const s3 = s3Client(minio);
beforeAll(() => s3.createBucket({ Bucket }));

let runs = 0;

async function store(scan: string, format: number, scanType: string, raw: string, findings: object[]) {
  const id = crypto.randomUUID();
  const startedAt = `2026-01-01T00:00:${String(runs++).padStart(2, "0")}Z`;
  const type = { nmap: "nmap-xml" }[scanType] ?? `${scanType}-json`;
  const record = { id, name: scan, createdAt: startedAt, chain: [], target: { scanType }, state: "done" };
  const scans = [{ ...record, jobs: { parse: { state: "done" } } }];
  const objects = {
    [`runs/${startedAt.replace(/[-:]/g, "")}_${id}.json`]: { format, id, scan, state: "done", startedAt, scans },
    [`${id}/plan.json`]: { types: [{ name: scanType, results: { type } }], parsers: [{ name: type }] },
    [`${id}/${id}/findings.json`]: findings,
    [`${id}/${id}/raw`]: raw,
  };
  for (const [key, value] of Object.entries(objects)) {
    const Body = typeof value === "string" ? value : JSON.stringify(value);
    await s3.putObject({ Bucket, Key: `scans/acme-prod/${scan}/${key}`, Body });
  }
}

async function results(scan: string, ...args: string[]) {
  const command = [...CROFT, "scan", "results", scan, "--from", `s3://${Bucket}/scans/acme-prod`, ...args];
  const { status, stdout, stderr } = await exec(command, { mayFail: true });
  return { status, stderr, stdout };
}

const changesOf = async (scan: string) =>
  JSON.parse((await results(scan, "--json")).stdout).findings.map(({ change, name }) => `${change} ${name}`);

const found = (scan_type: string, fields: object) => ({ scan: { scan_type, namespace: "n" }, ...fields });

test.each([1, 2])(
  "in format %i, an unreached target has nothing fixed, and exits with 3 at any gate",
  async (format) => {
    const scan = `tls.${format}`;
    const server = { server_location: { hostname: "shop.example", port: 443 } };
    const [up, down] = [server, { ...server, connectivity_status: "ERROR" }].map((result) =>
      JSON.stringify({ server_scan_results: [result] }),
    );
    const expired = found("sslyze", { name: "Expired Certificate", category: "Certificate", severity: "MEDIUM" });
    await store(scan, format, "sslyze", up, [expired]);
    await store(scan, format, "sslyze", down, format === 1 ? [] : await parsed("sslyze", down));

    expect(await changesOf(scan)).toEqual(["new A target was not reached"]);
    const gates = await Promise.all(
      [[], ["--fail-on", "low"], ["--fail-on", "high"]].map((it) => results(scan, ...it)),
    );
    expect(gates.map(({ status }) => status)).toEqual([0, 3, 3]);
    expect(gates[0].stderr).toBe("The result is incomplete. shop.example:443: sslyze could not connect.\n");
    const sarif = JSON.parse((await results(scan, "--format", "sarif")).stdout);
    expect(sarif.runs[0].invocations[0].executionSuccessful).toBe(false);

    // The next run is compared with the last one that saw the target.
    await store(scan, 2, "sslyze", up, [expired]);
    expect(await changesOf(scan)).toEqual(["unchanged Expired Certificate"]);
  },
);

test("nmap's findings in format 1 lose their closed ports and gain those of scripts, so nothing seems to change", async () => {
  const raw = fs.readFileSync(fixture("nmap", "scripts.xml"), "utf8");
  const today = await parsed("nmap", raw);
  const closed = { ...today[0], name: "Open Port: 23 (telnet)", attributes: { port: 23, state: "closed" } };
  await store("ports", 1, "nmap", raw, [closed, ...today.filter(({ category }) => /Open Port|Host/.test(category))]);
  expect((await results("ports", "--fail-on", "high")).status).toBe(2);
  await store("ports", 2, "nmap", raw, today);
  expect((await changesOf("ports")).sort()).toEqual(today.map(({ name }) => `unchanged ${name}`).sort());
});

test("ssh-audit's findings in format 1 gain their target", async () => {
  const raw = JSON.stringify({ target: "shop.example:2222" });
  const weak = (attributes: object) =>
    found("ssh-audit", { name: "Weak", category: "SSH", severity: "HIGH", location: "ssh://shop.example", attributes });
  await store("ssh", 1, "ssh-audit", raw, [weak({ algorithms: ["a"] })]);
  await store("ssh", 2, "ssh-audit", raw, [weak({ algorithms: ["a"], ssh_target: "shop.example:2222" })]);
  expect(await changesOf("ssh")).toEqual(["unchanged Weak"]);
});
