// Findings: checking and completing them, and those that say that others may be missing.
import { CroftError } from "../../core/errors";
import { compact, isPlainObject } from "../../core/values";
import { deriveGuid } from "../../guid/derive";
import { type Finding, type RawFinding, type ScanObject, SEVERITIES } from "../model";

/** The category of a finding that says that others may be missing. */
const INCOMPLETE = "Incomplete Result";

export const gap = (name: string, description: string, location?: string): RawFinding =>
  compact({ name, description, category: INCOMPLETE, severity: "MEDIUM", location });

export const unreached = (description: string, location?: string): RawFinding =>
  gap("A target was not reached", description, location);

export const isGap = ({ category }: RawFinding): boolean => category === INCOMPLETE;

export const isComplete = (findings: readonly RawFinding[]): boolean => !findings.some(isGap);

function errorOf(finding: unknown): string | undefined {
  if (!isPlainObject(finding)) return "is not an object";
  const lacking = ["name", "category"].find((key) => typeof finding[key] !== "string");
  if (lacking) return `has no ${lacking}`;
  if (!SEVERITIES.some((severity) => severity === finding.severity))
    return `needs a severity of ${SEVERITIES.join(", ")}`;
  const other = ["description", "location", "mitigation"].find((key) => typeof (finding[key] ?? "") !== "string");
  if (other) return `has a ${other} that is not text`;
  return finding.attributes === undefined || isPlainObject(finding.attributes)
    ? undefined
    : "has attributes that are not an object";
}

/** Checks what a parser or a hook has returned. */
export function checked(given: unknown): RawFinding[] {
  if (!Array.isArray(given)) throw new CroftError("The findings are not a list.");
  for (const [index, finding] of given.entries()) {
    const error = errorOf(finding);
    if (error) throw new CroftError(`Finding ${index} ${error}.`);
  }
  return given as RawFinding[];
}

/** Adds what secureCodeBox's schema requires. */
export function complete(
  given: unknown,
  { metadata, spec }: Pick<ScanObject, "metadata" | "spec">,
  now: string,
): Finding[] {
  const { creationTimestamp, name, namespace, uid } = metadata;
  const scan = { created_at: creationTimestamp, name, namespace, scan_type: spec.scanType };
  return (checked(given) as (RawFinding & Partial<Finding>)[]).map((finding, index) => {
    const id =
      /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.exec(finding.id ?? "")?.[0] ?? deriveGuid(uid, now, String(index));
    return { ...finding, id, parsed_at: finding.parsed_at ?? now, scan };
  });
}
