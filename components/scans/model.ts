// The scan model as plain data. The coordinator reads it from a ConfigMap, and from the bucket when it resumes.
import type { OutputInstance } from "@pulumi/pulumi";
import type { Exposure, HookSpec, ParseDefinitionSpec, RuleSpec, ScanSpec, ScanTypeSpec } from "./schema";

/** A value with nothing left to wait for. Pulumi's own `Unwrap` cannot hold a piece of a Kubernetes object. */
type Plain<T> = unknown extends T
  ? T
  : T extends Promise<unknown> | OutputInstance<unknown>
    ? never
    : T extends object
      ? { [Key in keyof T]: Plain<T[Key]> }
      : T;

type Known<Spec> = Omit<Plain<Spec>, "name" | "namespace" | "backend" | "cloud" | "environment"> & { name: string };

export type TypeModel = Known<ScanTypeSpec>;
export type ParserModel = Known<ParseDefinitionSpec>;
export type HookModel = Known<HookSpec>;
export type RuleModel = Known<RuleSpec>;
export type ScanModel = Known<ScanSpec>;
export type Env = NonNullable<TypeModel["env"]>;

/** One scan of a run: the first, or one that a rule started. */
export type Target = RuleModel["scanSpec"] & Pick<ScanModel, "labels" | "annotations">;

/** What a namespace has declared. */
export interface Catalog {
  types: TypeModel[];
  parsers: ParserModel[];
  hooks: HookModel[];
  rules: RuleModel[];
}

/** A scan, with those parts of the catalog that its runs can come to use. */
export interface Plan extends Catalog, Pick<ScanModel, "name" | "cascades"> {
  target: Target;
  /** A second scan that a run begins with: that of the IPv6 addresses, where `target` has the IPv4 ones. */
  ipv6Target?: Target;
  exposure?: Exposure[];
  /** In seconds. */
  timeout: number;
  pendingTimeout: number;
}

/** What the pods of a run are made with. */
export interface Site {
  namespace: string;
  image: string;
  imagePullSecrets?: { name: string }[];
  /** The name of the ConfigMap that holds the runtime. */
  runtime: string;
  /** The name of the ConfigMap and the Secret that describe the bucket. */
  bucket: string;
  /** The start of the scan's keys in that bucket. */
  prefix: string;
}

/** The key of the ConfigMap that holds `{ plan, site }` as JSON. */
export const PLAN_FILE = "plan.json";

export const SEVERITIES = ["INFORMATIONAL", "LOW", "MEDIUM", "HIGH"] as const;

/** A finding as a parser returns it. */
export interface RawFinding {
  name: string;
  category: string;
  severity: (typeof SEVERITIES)[number];
  description?: string | null;
  location?: string | null;
  attributes?: Record<string, unknown>;
  [key: string]: unknown;
}

/** A finding by secureCodeBox's schema. */
export interface Finding extends RawFinding {
  id: string;
  parsed_at: string;
  scan: { created_at: string; name: string; namespace: string; scan_type: string };
}

/** A scan in the form of secureCodeBox's resource, which is what its parsers, hooks and templates expect. */
export interface ScanObject {
  apiVersion: string;
  kind: string;
  metadata: Pick<Target, "labels" | "annotations"> & Record<"name" | "namespace" | "uid" | "creationTimestamp", string>;
  spec: { scanType: string; parameters: string[]; [field: string]: unknown };
  status: {
    state: string;
    rawResultType: string;
    rawResultFile: string;
    findings?: { count: number; severities: Record<string, number>; categories: Record<string, number> };
  };
}

/** What a rule made of one scan's findings. */
export interface Decision {
  rule: string;
  /** The ids of the scans that it started. */
  started: string[];
  /** Why it started no more, each reason with the number of findings that it held for. */
  skipped: Record<string, number>;
}

export type State = "running" | "done" | "failed";

export interface ScanRecord {
  id: string;
  name: string;
  createdAt: string;
  parent?: string;
  /** The rules that led here. */
  chain: string[];
  target: Target;
  state: State | "waiting";
  reason?: string;
  /** By step: `scan`, `parse` or `hook:NAME`. */
  jobs: Record<string, { name: string; state: State }>;
  findings?: number;
  /** Whether one of them says that others may be missing. */
  incomplete?: true;
  /** Set once the rules have been applied. */
  decisions?: Decision[];
}

export interface RunRecord {
  /** `reports/migrate.ts` tells what the findings of format 1 lack. */
  format: 1 | 2;
  id: string;
  scan: string;
  state: State;
  reason?: string;
  startedAt: string;
  /** The coordinator renews it at least once a minute. */
  updatedAt: string;
  finishedAt?: string;
  scans: ScanRecord[];
}
