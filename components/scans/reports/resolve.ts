// From a scanner's raw result to its findings. A parser tells what was found. What the scanner could not see is told here,
// as secureCodeBox's parsers give an empty list both for a clean target and for one that was never reached.
import { undeclaredPorts } from "../exposure-resolve";
import type { RawFinding } from "../model";
import { NMAP_XML, NUCLEI_JSON, SSH_AUDIT_JSON, SSLYZE_JSON, TRIVY_JSON } from "../presets-resolve";
import type { Exposure } from "../schema";
import { readSshAudit, readSslyze, readTrivy, type Reading } from "./json-resolve";
import { markSilent, nmapGaps } from "./nmap-gaps-resolve";
import { readNmap } from "./nmap-xml-resolve";
import { type Contact, nucleiGaps } from "./nuclei-resolve";

export interface Report {
  /** The name of its parser. */
  type?: string;
  text: string;
  parameters: readonly string[];
  exposure?: readonly Exposure[];
  contacts?: readonly Contact[];
}

export function readReport({ type, text, parameters, exposure, contacts }: Report): Reading {
  const whole = (gaps: RawFinding[]): Reading => ({ parts: [{ text }], gaps });
  switch (type) {
    case NMAP_XML: {
      const run = readNmap(text);
      return { parts: [{ text, mend: markSilent(run, parameters) }], gaps: nmapGaps(run, parameters, exposure) };
    }
    case NUCLEI_JSON:
      return whole(contacts ? nucleiGaps(contacts, parameters) : []);
    case SSLYZE_JSON:
      return readSslyze(text);
    case SSH_AUDIT_JSON:
      return readSshAudit(text);
    case TRIVY_JSON:
      return readTrivy(text);
    default:
      return whole([]);
  }
}

export async function findingsOf(
  report: Report,
  parse: (text: string) => Promise<RawFinding[]>,
): Promise<RawFinding[]> {
  const { parts, gaps } = readReport(report);
  const found: RawFinding[][] = [];
  for (const { text, mend } of parts) found.push((await parse(text)).map((finding) => mend?.(finding) ?? finding));
  return [...found.flat(), ...gaps, ...(report.exposure ? undeclaredPorts(found.flat(), report.exposure) : [])];
}
