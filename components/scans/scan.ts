import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse } from "../core/errors";
import { scopedName } from "../core/names";
import { scopeOf } from "../core/pulumi/scope";
import { compact } from "../core/values";
import { S3Bucket } from "../s3/bucket";
import { NEEDS_NATIVE } from "./check";
import { type Named, ScanComponent, type ScanNodes, type ScanTransform } from "./component";
import { ScanType } from "./definitions";
import type { ScanModel } from "./model";
import { declareNative, type NativeNodes, type NativeTransform, objectNameOf } from "./native/objects";
import { API_VERSION } from "./operator/scan-object";
import { scanSpec, scanWarnings } from "./operator/specs";
import { checkCascades, checkNative, planScan } from "./plan";
import { type Exposure, scanArgs, type ScanSpec } from "./schema";
import type { StoredScan } from "./state";

/** A service, such as a `DockerService`. */
interface Exposed {
  /** What the service tells of itself. */
  summary: pulumi.Output<{
    /** Its public IPv4 addresses. */
    addresses: string[];
    /** Its public IPv6 addresses. */
    ipv6Addresses?: string[];
    /** The TCP ports that are declared open there. */
    ports?: number[];
    /** Those of them that are open to anyone. */
    openPorts?: number[];
    /** The UDP ports that are declared open there. */
    udpPorts?: number[];
  }>;
}

export type ScanArgs = Omit<z.input<typeof scanArgs>, "scanType" | "exposureOf"> & {
  /**
   * A `ScanType`, the name of a scan type in the same namespace, or the name of a built-in type.
   * @example scanType: "nmap"
   */
  scanType?: ScanType | pulumi.Input<string>;
  /**
   * Services, or addresses with their allowed ports, for nmap to scan. Any other open port is reported as a finding.
   * @example exposureOf: [web]
   */
  exposureOf?: (Exposed | pulumi.Input<Exposure>)[];
  /**
   * For the native backend: the bucket that stores the results. It must be in the same namespace, and have `onDelete:
   * "retain"`.
   */
  bucket?: S3Bucket;
  /** Changes the arguments of the resources that this component creates. */
  transform?: ScanTransform["transform"] & NativeTransform;
};

type Spec = ScanSpec & Named;

function exposureOf(service: Exposed | pulumi.Input<Exposure>): unknown {
  if (!pulumi.ComponentResource.isInstance(service)) return service;
  return (service as unknown as Exposed).summary.apply(
    ({ addresses, ipv6Addresses = [], ports = [], openPorts, udpPorts }) =>
      compact({ addresses: [...addresses, ...ipv6Addresses], ports, openPorts, udpPorts }),
  );
}

/**
 * A scan, once or on a schedule. Its affinity and tolerations apply to all of its Jobs, in the place of their templates'.
 *
 * @example
 * const bucket = new S3Bucket("findings", { namespace: "scans", connection, onDelete: "retain" });
 * new Scan("nightly", { namespace: "scans", bucket, scanType: "nmap", parameters: [host], schedule: "0 3 * * *" });
 */
export class Scan extends ScanComponent {
  /** What `croft scan` knows it by and, with the operator, the name of its Scan or ScheduledScan. */
  readonly scanName: string;
  readonly nodes: ScanNodes & Partial<NativeNodes>;

  constructor(name: string, args: ScanArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Scan", name, opts);
    const named = this.#resolve(args);
    const { env, secret } = this.hideValues("Scan", named, named.env);
    const spec = compact({ ...named, env });
    this.scanName = spec.name;
    const own = secret ? [secret] : [];
    const nodes = spec.backend === "native" ? this.#native(spec, own, args) : this.#operator(spec, own, args);
    this.nodes = { env: secret, ...nodes };
  }

  #resolve({ bucket, ...args }: ScanArgs): Spec {
    const fields = compact({
      ...args,
      scanType: args.scanType instanceof ScanType ? args.scanType.typeName : args.scanType,
      exposureOf: Array.isArray(args.exposureOf) ? args.exposureOf.map(exposureOf) : args.exposureOf,
    });
    const spec = this.named(scanArgs, fields, args.backend === "operator" ? ["resource"] : ["cronJob", "job"]);
    this.needsSameCluster("bucket", bucket);
    this.needsSameCluster("scanType", args.scanType);
    return spec;
  }

  #operator(spec: Spec, own: pulumi.Resource[], args: ScanArgs): ScanNodes {
    if (spec.exposureOf || args.bucket)
      refuse(this.subject, [{ path: [args.bucket ? "bucket" : "exposureOf"], ...NEEDS_NATIVE }]);
    const { catalog, needed } = this.catalog(spec);
    const emitted = pulumi.all([this.modelOf<ScanModel>(spec), catalog]).apply(([scan, known]) => {
      refuse(this.subject, checkCascades(scan, known));
      return scanSpec(scan, known.rules);
    });
    // These do not wait for values that a first preview lacks.
    catalog.apply(({ rules }) => this.warn(scanWarnings(spec as ScanModel, rules)));
    const once = spec.schedule === undefined && spec.interval === undefined;
    const opts = {
      // A scan starts as soon as it exists, and fails if its parser is not there when it is needed.
      dependsOn: needed.then((others) => [...own, ...others]),
      // The operator does not run a finished Scan again when its spec changes.
      ...(once && { replaceOnChanges: ["spec"], deleteBeforeReplace: true }),
    };
    this.registerOutputs({ scanName: spec.name });
    const type = { apiVersion: API_VERSION, kind: once ? "Scan" : "ScheduledScan" };
    return { resource: this.customResource(type, spec, emitted, args, opts) };
  }

  #native(spec: Spec, own: pulumi.Resource[], { bucket, transform }: ScanArgs): NativeNodes {
    const { configMap, secret } = bucket instanceof S3Bucket ? bucket.nodes : {};
    const refuseBucket = (message: string, fix: string): never =>
      refuse(this.subject, [{ path: ["bucket"], message, fix }]) as never;
    if (!bucket || !configMap || !secret)
      return refuseBucket(
        "must be an S3Bucket that has its ConfigMap and Secret",
        "pass a bucket in the scan's namespace",
      );
    if (!bucket.retained)
      refuseBucket("would be deleted with the stack, and the results with it", 'give it onDelete: "retain"');

    const { catalog, needed } = this.catalog(spec);
    const checked = pulumi
      .all([catalog, spec.namespace, pulumi.output(bucket.namespace)])
      .apply(([known, here, there]) => {
        if (here !== there)
          refuseBucket(
            `is in namespace "${there}", and the scan in "${here}"`,
            "declare a bucket in the scan's namespace",
          );
        refuse(this.subject, [...checkCascades(spec as ScanModel, known), ...checkNative(spec as ScanModel, known)]);
        return known;
      });
    const model = this.modelOf<ScanModel>(spec);
    const plan = pulumi.all([model, checked]).apply(([scan, known]) => {
      refuse(this.subject, checkNative(scan, known));
      return planScan(scan, known);
    });
    const prefix = `scans/${scopedName(scopeOf(spec))}/${spec.name}/`;
    const published = { objectName: bucket.objectName, resources: [configMap, secret, ...own] };
    const native = { spec, model, plan, bucket: published, prefix, needed, transform };
    const nodes = declareNative(this.componentName, native, this);
    const { endpoint, ca, credentials } = bucket.managementAccess();
    const results = { store: { endpoint, ca, ...credentials }, bucket: bucket.bucketName, prefix };
    const outputs = { scanName: spec.name, namespace: spec.namespace, cronJob: objectNameOf(spec.name), results };
    this.registerOutputs(outputs satisfies Record<keyof StoredScan, unknown>);
    return nodes;
  }
}
