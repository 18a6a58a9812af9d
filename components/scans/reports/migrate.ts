// The findings of a run of format 1, as they would be stored today. That format has closed ports among the open ones, nothing
// from nmap's scripts, and no word of a target that was not reached.
import type { Finding, Plan, ScanRecord } from "../model";
import { NMAP_XML, ownParts } from "../presets";
import { complete, isComplete } from "./findings";
import { HOST, isClosed, OPEN_PORT, parseNmap } from "./nmap";
import { readReport } from "./parse";

export function migrate(stored: readonly Finding[], record: ScanRecord, plan?: Plan, text?: string): Finding[] {
  const kept = stored.filter((finding) => !isClosed(finding));
  if (!plan || text === undefined) return kept;
  const { scanType, parameters = [] } = record.target;
  const scanner = plan.types.find(({ name }) => name === scanType);
  const type = scanner?.results?.type;
  const parser = plan.parsers.find(({ name }) => name === type);
  // The plan does not say whether `sshAllowFrom` let the scan in.
  const exposure = plan.exposure?.map((it) => ({ ...it, openPorts: it.ports.filter((port) => port !== 22) }));
  const { parts, gaps, readable } = readReport({ type, text, parameters, exposure, own: ownParts(scanner, parser) });
  const builtIn = readable && type === NMAP_XML && !parser?.image;
  // A run that was under way during the upgrade may have these already.
  const categories = new Set([OPEN_PORT, HOST, ...stored.map(({ category }) => category)]);
  const scripts = builtIn ? parseNmap(text).filter(({ category }) => !categories.has(category)) : [];
  const { id: uid, name, createdAt: creationTimestamp } = record;
  const metadata = { uid, name, creationTimestamp, namespace: stored[0]?.scan.namespace ?? "" };
  const added = [...scripts, ...(isComplete(stored) ? gaps : [])];
  const adjust = (finding: Finding): Finding => ({
    ...finding,
    ...(parts.length === 1 && parts[0]?.adjust?.(finding)),
  });
  return [...kept.map(adjust), ...complete(added, { metadata, spec: { scanType, parameters } }, creationTimestamp)];
}
