// Findings: completing them, those about exposure, and how they compare with those of the run before.
import { CroftError } from "../core/errors";
import { digest } from "../core/names";
import { canonicalJson, groupBy, isPlainObject } from "../core/values";
import { deriveGuid } from "../guid/resolve";
import { type Finding, type RawFinding, type ScanObject, SEVERITIES } from "./model";
import type { Exposure } from "./schema";

/** The category of a finding that says that others may be missing. */
export const INCOMPLETE = "Incomplete Result";

function faultOf(finding: unknown): string | undefined {
  if (!isPlainObject(finding)) return "is no object";
  const lacking = ["name", "category"].find((key) => typeof finding[key] !== "string");
  if (lacking) return `has no ${lacking}`;
  if (!SEVERITIES.some((severity) => severity === finding.severity))
    return `needs a severity of ${SEVERITIES.join(", ")}`;
  const other = ["description", "location", "mitigation"].find((key) => typeof (finding[key] ?? "") !== "string");
  if (other) return `has a ${other} that is no text`;
  return finding.attributes === undefined || isPlainObject(finding.attributes)
    ? undefined
    : "has attributes that are no object";
}

/** Checks what a parser or a hook has returned, and adds what secureCodeBox's schema requires. */
export function complete(given: unknown, { metadata, spec }: ScanObject, now: string): Finding[] {
  if (!Array.isArray(given)) throw new CroftError("The findings are not a list.");
  const { creationTimestamp, name, namespace, uid } = metadata;
  const scan = { created_at: creationTimestamp, name, namespace, scan_type: spec.scanType };
  return given.map((finding: RawFinding & Partial<Finding>, index) => {
    const fault = faultOf(finding);
    if (fault) throw new CroftError(`Finding ${index} ${fault}.`);
    const id =
      /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.exec(finding.id ?? "")?.[0] ?? deriveGuid(uid, now, String(index));
    return { ...finding, id, parsed_at: finding.parsed_at ?? now, scan };
  });
}

/** A finding for each open port that no service at that address declares, and for each address that was not scanned. */
export function undeclaredPorts(findings: readonly RawFinding[], exposure: readonly Exposure[]): RawFinding[] {
  const addressesOf = ({ attributes }: RawFinding): unknown[] => [attributes?.ip_addresses].flat();
  const ports = findings.flatMap((finding): RawFinding[] => {
    const { port, protocol, state, service, ip_addresses } = finding.attributes ?? {};
    const holders = exposure.filter(({ addresses }) => addresses.some((it) => addressesOf(finding).includes(it)));
    const declared = protocol === "tcp" && holders.some(({ ports }) => ports.includes(port as number));
    if (finding.category !== "Open Port" || state !== "open" || holders.length === 0 || declared) return [];
    return [
      {
        name: `Undeclared open port: ${String(port)}/${String(protocol)}`,
        description: "This port answers from outside, and the config does not declare it.",
        mitigation: "Stop what listens there, and run `pulumi up --refresh` to put the firewall's rules back.",
        category: "Undeclared Port",
        severity: "HIGH",
        location: finding.location,
        osi_layer: "NETWORK",
        attributes: { port, protocol, service, ip_addresses },
      },
    ];
  });
  const missed = exposure
    .flatMap(({ addresses }) => addresses)
    .filter((address) => !findings.some((finding) => addressesOf(finding).includes(address)));
  const description = "nmap reported nothing about this address.";
  return [
    ...ports,
    ...missed.map((location): RawFinding => ({
      name: "A host was not scanned",
      description,
      category: INCOMPLETE,
      severity: "MEDIUM",
      location,
    })),
  ];
}

/** What makes a finding the same one in another run. */
export function fingerprintOf({ scan, category, name, location, attributes }: Finding): string {
  return digest(canonicalJson([scan.scan_type, category, name, location ?? null, attributes?.state ?? null]));
}

export const isComplete = (findings: readonly Finding[]): boolean =>
  findings.every(({ category }) => category !== INCOMPLETE);

export type Compared = Finding & { change: "new" | "unchanged" | "fixed" };

/** The most severe first. Only a `whole` result can show that a finding is fixed. */
export function compare(current: readonly Finding[], previous: readonly Finding[], whole: boolean): Compared[] {
  const left = groupBy(previous, fingerprintOf);
  const marked = current.map((finding): Compared => ({
    ...finding,
    change: left.get(fingerprintOf(finding))?.pop() ? "unchanged" : "new",
  }));
  const fixed = whole ? [...left.values()].flat().map((finding): Compared => ({ ...finding, change: "fixed" })) : [];
  return [...marked, ...fixed].sort((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity));
}
