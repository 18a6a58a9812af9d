// The Kubernetes objects of a scan on the native backend.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { milliseconds } from "../../core/duration";
import { digest, shorten } from "../../core/names";
import { withLateDependencies } from "../../core/pulumi/outputs";
import { type Transform, transformed } from "../../core/pulumi/transform";
import { canonicalJson, compact, lazy } from "../../core/values";
import { metadataOf, type Named } from "../component";
import { type Plan, PLAN_FILE, type ScanModel, type Site } from "../model";
import { asLabel } from "../pods";
import { NODE_IMAGE } from "../presets";
import type { ScanSpec } from "../schema";
import { SUFFIXES } from "../state";
import { COORDINATOR_RULES, coordinatorJobSpec } from "./coordinator-job";
import { cronFor } from "./cron";
import { RUNTIME_FILE } from "./jobs";

export interface NativeTransform {
  /** With the native backend: the CronJob that starts runs. */
  cronJob?: Transform<k8s.batch.v1.CronJobArgs>;
  /** With the native backend: the one run of a scan that has no schedule. */
  job?: Transform<k8s.batch.v1.JobArgs>;
}

export interface NativeNodes {
  /** Suspended where the scan has no schedule, as `croft scan run` takes its template. */
  cronJob: k8s.batch.v1.CronJob;
  /** The one run of a scan that has no schedule. */
  job?: k8s.batch.v1.Job;
  plan: k8s.core.v1.ConfigMap;
  serviceAccount: k8s.core.v1.ServiceAccount;
}

export interface NativeArgs {
  spec: ScanSpec & Named;
  model: pulumi.Output<ScanModel>;
  plan: pulumi.Output<Plan>;
  /** The ConfigMap and Secret of the bucket, which have one name. */
  bucket: { objectName: string; resources: pulumi.Resource[] };
  prefix: pulumi.Input<string>;
  needed: Promise<pulumi.Resource[]>;
  transform?: NativeTransform;
}

/** Kubernetes adds 11 characters to a CronJob's name for each of its Jobs. */
export const objectNameOf = (scan: string): string => shorten(`${scan}-scan`, 52);

const runtime = lazy(() => readFileSync(join(__dirname, "..", RUNTIME_FILE), "utf8"));

export function declareNative(name: string, args: NativeArgs, parent: pulumi.Resource): NativeNodes {
  const { spec, model, plan, bucket, prefix, transform } = args;
  const objectName = objectNameOf(spec.name);
  const metadata = { ...metadataOf(spec), name: objectName };
  const { namespace, coordinator: { image = NODE_IMAGE, imagePullSecrets } = {} } = spec;
  const runtimeName = `${objectName}-runtime`;
  const where = { namespace, image, imagePullSecrets, runtime: runtimeName, bucket: bucket.objectName, prefix };
  const site: pulumi.Output<Site> = pulumi.output(compact(where));
  const opts = { parent };

  const code = new k8s.core.v1.ConfigMap(
    name + SUFFIXES.runtime,
    { metadata: { ...metadata, name: runtimeName }, data: { [RUNTIME_FILE]: runtime() } },
    opts,
  );
  const text = pulumi.all([plan, site]).apply(([plan, site]) => JSON.stringify({ plan, site }, undefined, 1));
  const planMap = new k8s.core.v1.ConfigMap(name + SUFFIXES.plan, { metadata, data: { [PLAN_FILE]: text } }, opts);
  const serviceAccount = new k8s.core.v1.ServiceAccount(`${name}-account`, { metadata }, opts);
  const role = new k8s.rbac.v1.Role(`${name}-role`, { metadata, rules: COORDINATOR_RULES }, opts);
  const binding = new k8s.rbac.v1.RoleBinding(
    `${name}-binding`,
    {
      metadata,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: objectName },
      subjects: [{ kind: "ServiceAccount", name: objectName, namespace }],
    },
    { parent, dependsOn: role },
  );

  const own = [...bucket.resources, code, planMap, serviceAccount, binding];
  const dependsOn = args.needed.then((needed) => [...needed, ...own]);
  const jobSpec = pulumi
    .all([model, site, plan])
    .apply(
      ([scan, site, { timeout }]) =>
        coordinatorJobSpec(scan, site, objectName, timeout) as k8s.types.input.batch.v1.JobSpec,
    );
  const schedule = spec.schedule ?? (spec.interval && cronFor(milliseconds(spec.interval)));
  const cron = {
    schedule: schedule ?? "@yearly",
    timeZone: "Etc/UTC",
    suspend: spec.suspend === true || schedule === undefined,
    concurrencyPolicy: "Forbid",
    jobTemplate: { metadata: { labels: { ...metadata.labels, "croft/scan": asLabel(spec.name) } }, spec: jobSpec },
  };
  const cronJob = new k8s.batch.v1.CronJob(
    ...withLateDependencies(
      transformed(transform?.cronJob, `${name}-cronjob`, { metadata, spec: cron }, { parent, dependsOn }),
    ),
  );
  if (schedule !== undefined || spec.suspend) return { cronJob, plan: planMap, serviceAccount };

  const annotations = {
    ...metadata.annotations,
    // A scan may take hours, and what it finds must not fail a deployment.
    "pulumi.com/skipAwait": "true",
    "croft/target": plan.apply(({ target }) => digest(canonicalJson([target.scanType, target.parameters]))),
  };
  // A Job's pod cannot change, so it is replaced, and the scan run again, only for another type or other parameters.
  const replaceOnChanges = ['metadata.annotations["croft/target"]'];
  const jobOptions = { parent, dependsOn, deleteBeforeReplace: true, ignoreChanges: ["spec"], replaceOnChanges };
  const jobArgs = { metadata: { ...metadata, annotations }, spec: jobSpec };
  const job = new k8s.batch.v1.Job(
    ...withLateDependencies(transformed(transform?.job, `${name}-job`, jobArgs, jobOptions)),
  );
  return { cronJob, job, plan: planMap, serviceAccount };
}
