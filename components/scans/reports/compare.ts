// How a run's findings compare with those of the run before.
import { digest } from "../../core/names";
import { unbracketed } from "../../core/text";
import { canonicalJson, compact, groupBy } from "../../core/values";
import { type Finding, SEVERITIES } from "../model";
import { HOST } from "./nmap";

const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** What tells apart the findings of the ready-made scanners that have one name and location. None changes from run to run. */
function subjectOf({ location, attributes = {} }: Finding): object {
  if (location?.startsWith("scb://trivy/")) {
    const { vulnerabilityId, id, packageName, foundIn } = attributes;
    // An image's target ends with the release of its distribution, such as "(alpine 3.22.1)".
    return { id: vulnerabilityId ?? id, packageName, foundIn: textOf(foundIn)?.replace(/ \([\w-]+ [^()]+\)/, "") };
  }
  if (attributes.template_id !== undefined) {
    // nuclei's templates put random values into a query.
    return { matcher: attributes.matcher_name, at: textOf(attributes.matched_at)?.replace(/=[^&]*/g, "=") };
  }
  if (attributes.ssh_target === undefined) return {};
  const algorithms = [attributes.algorithms ?? []].flat().map((entry) => String(entry).split(" ")[0]);
  return { target: attributes.ssh_target, algorithms: algorithms.sort() };
}

function identityOf(finding: Finding): string {
  const { scan, category, name, location, attributes } = finding;
  const subject = compact(subjectOf(finding));
  const common = [scan.scan_type, category, name, location ?? null, attributes?.state ?? null];
  return canonicalJson(Object.keys(subject).length > 0 ? [...common, subject] : common);
}

/**
 * These can change while a finding stays the same, as when a package is updated to a version that has the same flaw.
 * So they count only where a run has several findings that are otherwise alike.
 */
const DETAILS = ["installedVersion", "ip_addresses", "extracted_results"];

const detailsOf = ({ attributes = {} }: Finding): string =>
  canonicalJson(DETAILS.map((key) => attributes[key] ?? null));

/** What makes a finding the same one in either run. */
function fingerprinter(runs: readonly (readonly Finding[])[]): (finding: Finding) => string {
  const groups = runs.flatMap((findings) => [...groupBy(findings, identityOf)]);
  const shared = new Set(groups.filter(([, alike]) => new Set(alike.map(detailsOf)).size > 1).map(([key]) => key));
  return (finding) => {
    const identity = identityOf(finding);
    return digest(shared.has(identity) ? identity + detailsOf(finding) : identity);
  };
}

function hostsOf({ location, attributes }: Finding): unknown[] {
  const inUrl = URL.canParse(location ?? "") && unbracketed(new URL(location ?? "").hostname);
  return [attributes?.hostname, attributes?.ip_addresses, inUrl].flat().filter(Boolean);
}

/** A host of a range may be switched off. It is gone then, but nothing on it is known to be fixed. */
function wasSeenAgain(current: readonly Finding[], previous: readonly Finding[]): (finding: Finding) => boolean {
  const isUp = ({ category, attributes }: Finding): boolean => category === HOST && attributes?.answered !== false;
  const now = new Set(current.filter(isUp).flatMap(hostsOf));
  const before = new Set(previous.filter(isUp).flatMap(hostsOf));
  return (finding) =>
    finding.category === HOST ||
    hostsOf(finding).some((host) => now.has(host)) ||
    !hostsOf(finding).some((host) => before.has(host));
}

export type Compared = Finding & { change: "new" | "unchanged" | "fixed"; fingerprint: string };

/** The most severe first. Only a `whole` result can show that a finding is fixed. */
export function compare(current: readonly Finding[], previous: readonly Finding[], whole: boolean): Compared[] {
  const fingerprintOf = fingerprinter([current, previous]);
  const left = groupBy(previous, fingerprintOf);
  const marked = current.map((finding): Compared => {
    const fingerprint = fingerprintOf(finding);
    return { ...finding, fingerprint, change: left.get(fingerprint)?.pop() ? "unchanged" : "new" };
  });
  const fixed = (whole ? [...left.values()].flat() : [])
    .filter(wasSeenAgain(current, previous))
    .map((finding): Compared => ({ ...finding, fingerprint: fingerprintOf(finding), change: "fixed" }));
  return [...marked, ...fixed].sort((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity));
}
