// `croft scan list` and `croft scan results`.
import { formatDuration } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import {
  baselineOf,
  compare,
  type Compared,
  type FoundScan,
  isComplete,
  isGap,
  recordsOf,
  toSarif,
} from "../../components/scans/commands";
import { type Finding, type RunRecord, SEVERITIES } from "../../components/scans/state";
import { type Cells, printable, printJson, printSection, printTable } from "../table";
import { findScans, type Source } from "./select";

const FOUND = 2;
export const NOT_DONE = 3;

export interface Output {
  format: "table" | "json" | "sarif";
  failOn?: string;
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
  printTable(["SCAN", "RUN", "STARTED", "TOOK", "STATE", "SCANS", "FINDINGS", "REASON"], rows.map(cellsOf));
}

function cellsOf(row: Row): Cells {
  const { scan, id, startedAt, finishedAt, state = "never run", scans, findings, incomplete, reason } = row;
  const took = finishedAt && formatDuration(Date.parse(finishedAt) - Date.parse(startedAt ?? ""));
  const status = state === "done" && incomplete ? "incomplete" : state;
  return [scan, id, startedAt, took, status, scans, findings, reason?.slice(0, 100)];
}

export function thresholdOf({ failOn }: Output): number {
  if (failOn === undefined) return Infinity;
  const level = SEVERITIES.findIndex((severity) => severity === failOn.toUpperCase());
  if (level >= 0) return level;
  throw new CroftError(`--fail-on got "${failOn}", but must be one of: ${SEVERITIES.join(", ").toLowerCase()}.`);
}

function printRun(run: RunRecord, findings: readonly Compared[], previous: string | undefined): void {
  const rows = findings.map((it) => [it.change, it.severity, it.scan.scan_type, it.name, it.location]);
  if (rows.length > 0) printTable(["CHANGE", "SEVERITY", "SCANNER", "FINDING", "LOCATION"], rows);
  const decisions = run.scans.flatMap(({ name, decisions = [] }) =>
    decisions.map(({ rule, started, skipped }) => {
      const reasons = Object.entries(skipped).map(([reason, count]) => `${reason} (${count})`);
      return [name, rule, started.length, reasons.join("; ") || undefined];
    }),
  );
  printSection(["AFTER", "RULE", "STARTED", "SKIPPED, WITH THE NUMBER OF FINDINGS"], decisions);
  const counts = ["new", "unchanged", "fixed"].map(
    (it) => `${findings.filter(({ change }) => change === it).length} ${it}`,
  );
  const since = previous ? `since the run ${previous}` : "with no earlier run to compare";
  console.log(`\nThe run ${run.id} of ${run.startedAt}: ${counts.join(", ")}, ${since}.`);
}

/** Why a run's findings may not be all. */
function warningsOf({ state, reason }: RunRecord, findings: readonly Finding[]): string[] {
  if (state !== "done") return [reason ? `The run failed. ${reason}` : "The run has not finished."];
  return findings
    .filter(isGap)
    .map(({ scan, location, description }) => `The result is incomplete. ${location ?? scan.name}: ${description}`);
}

/** Prints a run's findings, and sets the exit status. */
export async function report({ results }: FoundScan, run: RunRecord, options: Output): Promise<void> {
  const [current, baseline] = [await results.allFindings(run), await baselineOf(results, run)];
  const findings = compare(current, baseline.findings, run.state === "done" && isComplete(current));
  if (options.format === "table") printRun(run, findings, baseline.id);
  else if (options.format === "sarif") printJson(toSarif(run, findings));
  else printJson({ run, previousRun: baseline.id, findings });
  const threshold = thresholdOf(options);
  if (current.some(({ severity }) => SEVERITIES.indexOf(severity) >= threshold)) process.exitCode = FOUND;
  const warnings = warningsOf(run, current);
  for (const warning of warnings) console.error(printable(warning));
  // A gate must not pass on findings that may be missing, nor take those that it has for all.
  if (run.state !== "done" || (warnings.length > 0 && threshold < Infinity)) process.exitCode = NOT_DONE;
}

export async function results(name: string, options: Source & Output & { run?: string }): Promise<void> {
  thresholdOf(options);
  const [scan] = (await findScans(name, options)) as [FoundScan];
  const names = (await scan.results.runs()).filter(({ id }) => id.startsWith(options.run ?? ""));
  for await (const run of recordsOf(scan.results, names)) {
    if (options.run !== undefined || run.state !== "running") return report(scan, run, options);
  }
  throw new CroftError(`"${name}" has no run ${options.run ?? "that has finished"}. See: croft scan list ${name}`);
}
