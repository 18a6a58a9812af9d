// The rules that span the entries of a config's `scans` section.
import { type Problem, under } from "../core/errors";
import { entryKey } from "../core/names";
import { dangling, duplicates, needsNamespace } from "../core/schema/suggest";
import { bucketsOf } from "../s3/references";
import type { S3Section } from "../s3/schema";
import type { Catalog, Plan, ScanModel } from "./model";
import { checkCascades, checkNative, checkParser, checkType, findType, planScan } from "./plan";
import { PRESET_NAMES } from "./presets";
import type { RunEntry, ScansSection } from "./schema";

export interface ScansConfig {
  scans: ScansSection;
  namespace?: string;
  s3: S3Section;
  services?: readonly { name: string }[];
}

type Placed = Pick<ScansConfig, "scans" | "namespace">;

export const NEEDS_NATIVE = { message: "is only for the native backend", fix: "remove it, or the backend" };

const LISTS = { types: "scan type", parsers: "parser", hooks: "hook", rules: "rule", runs: "scan" } as const;

/** The entries in a run's namespace. Some of their values may not be known yet. */
export function catalogOf({ scans, namespace }: Placed, run: RunEntry): Catalog {
  const near = <Entry extends { name: string; namespace?: unknown }>(entries: readonly Entry[]): Entry[] =>
    entries.filter((entry) => entryKey(entry, namespace) === entryKey({ ...run, name: entry.name }, namespace));
  return {
    types: near(scans.types),
    parsers: near(scans.parsers),
    hooks: near(scans.hooks),
    rules: near(scans.rules),
  } as Catalog;
}

export const planEntry = (config: Placed, run: RunEntry): Plan =>
  planScan(run as unknown as ScanModel, catalogOf(config, run));

/** What the platform holds a run's bucket under. */
export function bucketKeyOf({ scans, namespace }: Placed, run: RunEntry): string | undefined {
  const name = run.bucket ?? scans.bucket;
  return name !== undefined && scans.backend === "native" ? entryKey({ ...run, name }, namespace) : undefined;
}

function checkBucket(config: ScansConfig, run: RunEntry, index: number): Problem[] {
  const path = run.bucket === undefined ? ["bucket"] : ["runs", index, "bucket"];
  const key = bucketKeyOf(config, run);
  if (key === undefined) {
    return [
      { path, message: "is required, to store the results", fix: "name an entry of s3.buckets", missing: "bucket" },
    ];
  }
  const buckets = new Map(bucketsOf(config.s3).map((bucket) => [entryKey(bucket, config.namespace), bucket]));
  const bucket = buckets.get(key);
  if (!bucket)
    return [{ ...dangling(path, "bucket", key, [...buckets.keys()]), missing: run.bucket ?? config.scans.bucket }];
  if (bucket.publish === false)
    return [{ path, message: `the bucket "${key}" is not published to pods`, fix: 'remove its "publish: false"' }];
  if ((bucket.onDelete ?? "retain") === "retain") return [];
  const message = `the bucket "${key}" has "onDelete: ${bucket.onDelete}", but results must outlive the stack`;
  return [{ path, message, fix: "remove that" }];
}

function checkRun(config: ScansConfig, run: RunEntry): Problem[] {
  const [scan, catalog] = [run as unknown as ScanModel, catalogOf(config, run)];
  const services = (config.services ?? []).map(({ name }) => name);
  const problems = [
    ...checkCascades(scan, catalog),
    ...(run.exposureOf ?? []).flatMap((name, index) =>
      services.includes(name) ? [] : [dangling(["exposureOf", index], "service", name, services)],
    ),
  ];
  if (config.scans.backend === "native") {
    if (run.externalType)
      problems.push({ path: ["externalType"], message: "is only for the operator", fix: "declare the type" });
    return [...problems, ...checkNative(scan, catalog)];
  }
  for (const key of ["exposureOf", "bucket"] as const) if (run[key]) problems.push({ path: [key], ...NEEDS_NATIVE });
  if (run.externalType || typeof run.scanType !== "string" || findType(run.scanType, catalog)) return problems;
  const known = [...catalog.types.map(({ name }) => name), ...PRESET_NAMES];
  const problem = dangling(["scanType"], "scan type", run.scanType, known);
  const fix = `${problem.fix} (for a type that is installed already, set "externalType: true")`;
  return [...problems, { ...problem, fix }];
}

/** A component is named `NAMESPACE.NAME` outside the platform's namespace, and a name with a dot can be the same. */
function checkDots(entries: readonly { name: string; namespace?: unknown }[], namespace?: string): Problem[] {
  const keys = entries.map((entry) => entryKey(entry, namespace));
  return keys.flatMap((key, index) => {
    const twin = key.replace(".", "/");
    if (key.includes("/") || twin === key || !keys.includes(twin)) return [];
    return [{ path: [index, "name"], message: `would get the same name in Pulumi as "${twin}"`, fix: "rename one" }];
  });
}

export function checkScans(config: ScansConfig): Problem[] {
  const { scans, namespace } = config;
  const lists = Object.keys(LISTS) as (keyof typeof LISTS)[];
  const entries = lists.flatMap((list): { namespace?: unknown }[] => scans[list]);
  const problems = [
    ...lists.flatMap((list) =>
      duplicates<{ name: string }>([list], LISTS[list], scans[list], (entry) => entryKey(entry, namespace)),
    ),
    ...lists.flatMap((list) => under([list], checkDots(scans[list], namespace))),
    ...scans.types.flatMap((type, index) => under(["types", index], checkType(type))),
    ...scans.parsers.flatMap((parser, index) => under(["parsers", index], checkParser(parser))),
    ...scans.runs.flatMap((run, index) => [
      ...under(["runs", index], checkRun(config, run)),
      ...(scans.backend === "native" ? checkBucket(config, run, index) : []),
    ]),
  ];
  if (!namespace && entries.some((entry) => !entry.namespace)) problems.push(needsNamespace([], "scans need"));
  return under(["scans"], problems);
}
