import { catalogOf } from "../../../components/scans/check";
import { complete } from "../../../components/scans/reports/findings";
import { scanObject } from "../../../components/scans/operator/scan-object";
import type { Plan, RawFinding, Target } from "../../../components/scans/model";
import { planScan } from "../../../components/scans/plan";
import { cascade } from "../../../components/scans/cascades/rules";
import { load } from "../../support/files";

export const BASE = {
  name: "acme",
  namespace: "scans",
  s3: { buckets: [{ name: "out", connection: "https://s3.example" }] },
};
export const configOf = (scans: object, more: object = {}) =>
  JSON.stringify({ ...BASE, scans: { bucket: "out", ...scans }, ...more });

/** The plan of a config's first run. */
export function planFrom(scans: object, more: object = {}, files: Record<string, string> = {}): Plan {
  const config = load(configOf(scans, more), { files });
  return planScan(config.scans.runs[0] as never, catalogOf(config, config.scans.runs[0]));
}

export function contextOf(plan: Plan, record: { id?: string; chain?: string[]; target?: Target } = {}) {
  return {
    plan,
    site: { namespace: "scans", image: "node", runtime: "runtime", bucket: "out-bucket", prefix: "scans/" },
    owner: { name: "run", uid: "run" },
    record: {
      id: "run",
      name: plan.name,
      createdAt: "2026-01-01T00:00:00Z",
      chain: [],
      target: plan.target,
      ...record,
    },
  };
}

export const port = (number: number, service: string, more: object = {}): RawFinding => ({
  name: `Open Port: ${number}`,
  category: "Open Port",
  severity: "INFORMATIONAL",
  attributes: {
    port: number,
    service,
    state: "open",
    hostname: "www.acme.example",
    ip_addresses: ["192.0.2.7"],
    ...more,
  },
});

/** Applies the plan's rules to the findings of its first scan, or of that one. */
export function follow(
  plan: Plan,
  findings: RawFinding[],
  from: Parameters<typeof contextOf>[1] = {},
  existing = [plan.target],
) {
  const context = contextOf(plan, from);
  const object = scanObject(context);
  return cascade(
    plan,
    { record: context.record, object, findings: complete(findings, object, "2026-01-01T00:00:00Z") },
    existing,
  );
}
