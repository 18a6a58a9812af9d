// From a scanner's raw result to its findings. A parser tells what was found. What the scanner could not see is told here,
// as secureCodeBox's parsers give an empty list both for a clean target and for one that was never reached.
import { undeclaredPorts } from "../exposure";
import type { RawFinding } from "../model";
import { NMAP_XML, NUCLEI_JSON, type Own, SSH_AUDIT_JSON, SSLYZE_JSON, TRIVY_JSON } from "../presets";
import type { Exposure } from "../schema";
import { gap } from "./findings";
import { readSshAudit, readSslyze, readTrivy, type Reading } from "./json";
import { markSilent, nmapGaps } from "./nmap-gaps";
import { readNmap } from "./nmap-xml";
import { type Contact, nucleiGaps } from "./nuclei";

export interface Report {
  /** The name of its parser. */
  type?: string;
  text: string;
  parameters: readonly string[];
  exposure?: readonly Exposure[];
  contacts?: readonly Contact[];
  own?: Own;
}

function readAsReadyMade({ type, text, parameters, exposure, contacts }: Report): Reading {
  const whole = (gaps: RawFinding[]): Reading => ({ parts: [{ text }], gaps });
  switch (type) {
    case NMAP_XML: {
      const run = readNmap(text);
      return { parts: [{ text, adjust: markSilent(run, parameters) }], gaps: nmapGaps(run, parameters, exposure) };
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

/** Nothing where the text is not in the format that its type names. */
function tryReading(report: Report): Reading | undefined {
  try {
    return readAsReadyMade(report);
  } catch {
    // The error may quote the text, which comes from the host that was scanned.
    return undefined;
  }
}

export function readReport(report: Report): Reading & { readable: boolean } {
  const { type, text, own } = report;
  // With both, the type's name says nothing of the format.
  if (own?.parser && own.command) return { parts: [{ text }], gaps: [], readable: false };
  const reading = tryReading(report);
  if (!reading) {
    const gaps = [gap("The result could not be read", `The scanner's result is not in the format ${type}.`)];
    return { parts: [{ text }], gaps, readable: false };
  }
  // The JSON reports are split and adjusted to suit secureCodeBox's parsers.
  return { parts: own?.parser && type !== NMAP_XML ? [{ text }] : reading.parts, gaps: reading.gaps, readable: true };
}

export async function findingsOf(
  report: Report,
  parse: (text: string) => Promise<RawFinding[]>,
): Promise<RawFinding[]> {
  const { parts, gaps } = readReport(report);
  const found: RawFinding[][] = [];
  for (const { text, adjust } of parts) found.push((await parse(text)).map((finding) => adjust?.(finding) ?? finding));
  return [...found.flat(), ...gaps, ...(report.exposure ? undeclaredPorts(found.flat(), report.exposure) : [])];
}
