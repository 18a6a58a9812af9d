// The components of a config's `scans` section.
import type * as pulumi from "@pulumi/pulumi";
import type { Placement } from "../core/pulumi/placement";
import { compact } from "../core/values";
import type { S3Bucket } from "../s3/bucket";
import { bucketKeyOf, planEntry } from "./check";
import { CascadingRule, ParseDefinition, ScanCompletionHook, ScanType } from "./definitions";
import { Scan, type ScanArgs } from "./scan";
import type { ScansSection } from "./schema";

export interface Dependencies {
  buckets: Record<string, S3Bucket>;
  services: Record<string, NonNullable<ScanArgs["exposureOf"]>[number]>;
}

/** The section, with an entry for each ready-made type and parser that the operator will need. */
function withPresets(scans: ScansSection, place: Placement): ScansSection {
  const whole = { ...scans, types: [...scans.types], parsers: [...scans.parsers] };
  for (const run of scans.runs.filter(({ externalType }) => !externalType)) {
    const plan = planEntry({ scans, namespace: place.namespace }, run);
    for (const list of ["types", "parsers"] as const) {
      const entries = plan[list].map(({ name }) => compact({ name, namespace: run.namespace }));
      whole[list].push(
        ...entries.filter((entry) => !whole[list].some((other) => place.key(other) === place.key(entry))),
      );
    }
  }
  return whole;
}

export function declareScans(
  section: ScansSection,
  place: Placement,
  { buckets, services }: Dependencies,
): Record<string, Scan> {
  const scans = section.backend === "operator" ? withPresets(section, place) : section;
  const args = <T extends { name: string; namespace?: pulumi.Input<string> }>(entry: T) => ({
    ...place.args(entry),
    // The config is checked, so every entry has one.
    namespace: entry.namespace ?? place.namespace ?? "",
    backend: scans.backend,
  });
  for (const entry of scans.types) new ScanType(place.name(entry), args(entry), place.opts);
  for (const entry of scans.parsers) new ParseDefinition(place.name(entry), args(entry), place.opts);
  for (const entry of scans.hooks) new ScanCompletionHook(place.name(entry), args(entry), place.opts);
  for (const entry of scans.rules) new CascadingRule(place.name(entry), args(entry), place.opts);
  return Object.fromEntries(
    scans.runs.map((run) => {
      const { externalType, ...entry } = run;
      const own = {
        bucket: buckets[bucketKeyOf({ scans, namespace: place.namespace }, run) ?? ""],
        exposureOf: run.exposureOf?.flatMap((name) => services[name] ?? []),
        coordinator: (scans.coordinator ?? run.coordinator) && { ...scans.coordinator, ...run.coordinator },
      };
      return [place.key(entry), new Scan(place.name(entry), { ...args(entry), ...own }, place.opts)];
    }),
  );
}
