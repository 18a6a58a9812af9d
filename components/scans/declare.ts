// The components of a config's `scans` section.
import type * as pulumi from "@pulumi/pulumi";
import type { Placement } from "../core/placement";
import { Scan } from "./scan";
import { ParseDefinition, ScanType } from "./scan-type";
import type { ScansSection } from "./schema";

export function declareScans({ backend, types, parsers, runs }: ScansSection, place: Placement): Record<string, Scan> {
  if (!backend) return {};
  const args = <T extends { name: string; namespace?: pulumi.Input<string> }>(entry: T) => ({
    ...place.args(entry),
    // The config is checked, so every entry has one.
    namespace: entry.namespace ?? place.namespace ?? "",
    backend,
  });
  const definitions = parsers.map((entry) => new ParseDefinition(place.name(entry), args(entry), place.opts));
  const declared = new Map(
    types.map((entry) => [place.key(entry), new ScanType(place.name(entry), args(entry), place.opts)]),
  );
  // A scan starts as soon as it exists, and fails if its parser is not there when it is needed.
  const opts = { ...place.opts, dependsOn: [...(place.opts.dependsOn ?? []), ...definitions] };
  return Object.fromEntries(
    runs.map(({ externalType, ...entry }) => {
      const scanType =
        typeof entry.scanType === "string" && declared.get(place.key({ ...entry, name: entry.scanType }));
      return [
        place.key(entry),
        new Scan(place.name(entry), { ...args(entry), scanType: scanType || entry.scanType }, opts),
      ];
    }),
  );
}
