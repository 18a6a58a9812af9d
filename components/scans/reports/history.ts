// A scan's runs, as its bucket records them.
import { MINUTE } from "../../core/duration";
import type { Finding, RunRecord } from "../model";
import type { Results, RunName } from "../results";
import { isComplete } from "./findings";

/** Longer than Kubernetes waits before it tries a failed pod again. */
const SILENCE_TIMEOUT = 15 * MINUTE;

/** A run whose coordinator is gone for good could not record that itself. */
function failIfSilent(run: RunRecord): RunRecord {
  if (run.state !== "running" || Date.now() - Date.parse(run.updatedAt) < SILENCE_TIMEOUT) return run;
  return { ...run, state: "failed", reason: `its coordinator has been silent since ${run.updatedAt}` };
}

export async function* recordsOf(results: Results, names: readonly RunName[]): AsyncGenerator<RunRecord> {
  for (const name of names) {
    const run = await results.read(name);
    if (run) yield failIfSilent(run);
  }
}

/** The last run before this one that saw everything. */
export async function baselineOf(results: Results, run: RunRecord): Promise<{ id?: string; findings: Finding[] }> {
  const names = await results.runs();
  for await (const earlier of recordsOf(results, names.slice(names.findIndex(({ id }) => id === run.id) + 1))) {
    const findings = earlier.state === "done" ? await results.allFindings(earlier) : undefined;
    if (findings && isComplete(findings)) return { id: earlier.id, findings };
  }
  return { findings: [] };
}
