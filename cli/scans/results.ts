// `croft scan list` and `croft scan results`.
import { formatDuration, MINUTE } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { type Finding, type RunRecord, SEVERITIES } from "../../components/scans/model";
import { compare, type Compared } from "../../components/scans/reports/compare";
import { isComplete, isGap } from "../../components/scans/reports/findings";
import type { Results, RunName } from "../../components/scans/results";
import { printable, printJson, printTable } from "../table";
import { toSarif } from "./sarif";
import { findScans, type FoundScan, type Source } from "./select";

const FOUND = 2;
export const NOT_DONE = 3;
/** Longer than Kubernetes waits before it tries a failed pod again. */
const SILENCE = 15 * MINUTE;

export interface Output {
  format: "table" | "json" | "sarif";
  failOn?: string;
}

/** A run whose coordinator is gone for good could not record that itself. */
function settled(run: RunRecord): RunRecord {
  if (run.state !== "running" || Date.now() - Date.parse(run.updatedAt) < SILENCE) return run;
  return { ...run, state: "failed", reason: `its coordinator has been silent since ${run.updatedAt}` };
}

async function* recordsOf(results: Results, names: readonly RunName[]): AsyncGenerator<RunRecord> {
  for (const name of names) {
    const run = await results.read(name);
    if (run) yield settled(run);
  }
}

interface Row extends Partial<Omit<RunRecord, "scans">> {
  scans?: number;
  findings?: number;
  incomplete?: boolean;
}

export async function list(
  name: string | undefined,
  options: Source & { all?: boolean; json?: boolean },
): Promise<void> {
  const rows: Row[] = [];
  for (const { name: scan, results } of await findScans(name, options)) {
    const names = (await results.runs()).slice(0, options.all ? undefined : 10);
    if (names.length === 0 && !options.json) rows.push({ scan });
    for await (const { scans, ...run } of recordsOf(results, names)) {
      const findings = scans.reduce((sum, { findings = 0 }) => sum + findings, 0);
      rows.push({ ...run, scans: scans.length, findings, incomplete: scans.some(({ incomplete }) => incomplete) });
    }
  }
  if (options.json) return printJson(rows);
  printTable(
    ["SCAN", "RUN", "STARTED", "TOOK", "STATE", "SCANS", "FINDINGS", "REASON"],
    rows.map(({ scan, id, startedAt = "", finishedAt, state = "never run", scans, findings, incomplete, reason }) => [
      ...[
        scan,
        id,
        startedAt || undefined,
        finishedAt && formatDuration(Date.parse(finishedAt) - Date.parse(startedAt)),
      ],
      ...[
        state === "done" && incomplete ? "incomplete" : state,
        scans?.toString(),
        findings?.toString(),
        reason?.slice(0, 100),
      ],
    ]),
  );
}

export function thresholdOf({ failOn }: Output): number {
  const level = SEVERITIES.findIndex((severity) => severity === failOn?.toUpperCase());
  if (failOn === undefined || level >= 0) return failOn === undefined ? Infinity : level;
  throw new CroftError(`--fail-on got "${failOn}", but must be one of: ${SEVERITIES.join(", ").toLowerCase()}.`);
}

/** The last run before this one that saw everything. */
async function baselineOf(results: Results, run: RunRecord): Promise<{ id?: string; findings: Finding[] }> {
  const names = await results.runs();
  for await (const earlier of recordsOf(results, names.slice(names.findIndex(({ id }) => id === run.id) + 1))) {
    const findings = earlier.state === "done" ? await results.allFindings(earlier) : undefined;
    if (findings && isComplete(findings)) return { id: earlier.id, findings };
  }
  return { findings: [] };
}

function printRun(run: RunRecord, findings: readonly Compared[], previous: string | undefined): void {
  const rows = findings.map(({ change, severity, scan, name, location }) => [
    change,
    severity,
    scan.scan_type,
    name,
    location ?? undefined,
  ]);
  if (rows.length > 0) printTable(["CHANGE", "SEVERITY", "SCANNER", "FINDING", "LOCATION"], rows);
  const decisions = run.scans.flatMap(({ name, decisions = [] }) =>
    decisions.map(({ rule, started, skipped }) => {
      const reasons = Object.entries(skipped).map(([reason, count]) => `${reason} (${count})`);
      return [name, rule, String(started.length), reasons.join("; ") || undefined];
    }),
  );
  if (decisions.length > 0) {
    console.log();
    printTable(["AFTER", "RULE", "STARTED", "SKIPPED, WITH THE NUMBER OF FINDINGS"], decisions);
  }
  const count = (change: string): string =>
    `${findings.filter((finding) => finding.change === change).length} ${change}`;
  const since = previous ? `since the run ${previous}` : "with no earlier run to compare";
  console.log(
    `\nThe run ${run.id} of ${run.startedAt}: ${["new", "unchanged", "fixed"].map(count).join(", ")}, ${since}.`,
  );
}

/** Why a run's findings may not be all. */
function faultsOf({ state, reason }: RunRecord, findings: readonly Finding[]): string[] {
  if (state !== "done") return [reason ? `The run failed. ${reason}` : "The run has not ended."];
  return findings
    .filter(isGap)
    .map(({ scan, location, description }) => `The result is incomplete. ${location ?? scan.name}: ${description}`);
}

/** Prints a run's findings, and sets the exit status. */
export async function report({ results }: FoundScan, run: RunRecord, options: Output): Promise<void> {
  const [current, baseline] = [await results.allFindings(run), await baselineOf(results, run)];
  const findings = compare(current, baseline.findings, run.state === "done" && isComplete(current));
  if (options.format === "table") printRun(run, findings, baseline.id);
  else {
    const data = options.format === "sarif" ? toSarif(run, findings) : { run, previousRun: baseline.id, findings };
    printJson(data);
  }
  const threshold = thresholdOf(options);
  if (current.some(({ severity }) => SEVERITIES.indexOf(severity) >= threshold)) process.exitCode = FOUND;
  const faults = faultsOf(run, current);
  for (const fault of faults) console.error(printable(fault));
  // A gate must not pass on findings that may be missing, nor take those that it has for all.
  if (run.state !== "done" || (faults.length > 0 && threshold < Infinity)) process.exitCode = NOT_DONE;
}

export async function results(name: string, options: Source & Output & { run?: string }): Promise<void> {
  thresholdOf(options);
  const [scan] = (await findScans(name, options)) as [FoundScan];
  const names = (await scan.results.runs()).filter(({ id }) => id.startsWith(options.run ?? ""));
  for await (const run of recordsOf(scan.results, names)) {
    if (options.run !== undefined || run.state !== "running") return report(scan, run, options);
  }
  throw new CroftError(`"${name}" has no run ${options.run ?? "that has ended"}. See: croft scan list ${name}`);
}
