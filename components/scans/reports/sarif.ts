// Findings as SARIF 2.1.0.
import { toLabel } from "../../core/names";
import type { RunRecord } from "../model";
import type { Compared } from "./compare";
import { isComplete } from "./findings";

const LEVELS = { HIGH: "error", MEDIUM: "warning", LOW: "note", INFORMATIONAL: "note" } as const;
const BASELINE = { new: "new", unchanged: "unchanged", fixed: "absent" } as const;

const ruleOf = ({ scan, category }: Compared): string => `${scan.scan_type}/${toLabel(category)}`;
const uriOf = (location: string): string => (URL.canParse(location) ? new URL(location).href : encodeURI(location));

export function toSarif(run: RunRecord, findings: readonly Compared[]): object {
  const rules = new Map(
    findings.map((finding) => [ruleOf(finding), { id: ruleOf(finding), shortDescription: { text: finding.category } }]),
  );
  const results = findings.map((finding) => ({
    ruleId: ruleOf(finding),
    level: LEVELS[finding.severity],
    message: { text: [finding.name, finding.description].filter(Boolean).join("\n") },
    baselineState: BASELINE[finding.change],
    partialFingerprints: { "croft/v1": finding.fingerprint },
    locations: finding.location ? [{ physicalLocation: { artifactLocation: { uri: uriOf(finding.location) } } }] : [],
    properties: { severity: finding.severity, attributes: finding.attributes },
  }));
  const invocation = {
    executionSuccessful: run.state === "done" && isComplete(findings),
    startTimeUtc: run.startedAt,
    endTimeUtc: run.finishedAt,
  };
  return {
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "croft", rules: [...rules.values()] } },
        automationDetails: { id: `${run.scan}/${run.id}`, guid: run.id },
        invocations: [invocation],
        results,
      },
    ],
  };
}
