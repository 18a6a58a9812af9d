import type * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { scanSpec } from "./operator-resolve";
import { type ScanNodes, ScanResource, type ScanTransform } from "./resource";
import { ScanType } from "./scan-type";
import { scanArgs } from "./schema";

export type ScanArgs = Omit<z.input<typeof scanArgs>, "scanType"> &
  ScanTransform & {
    /** A `ScanType`, or the name of one in the same namespace. */
    scanType: ScanType | pulumi.Input<string>;
  };

/**
 * A scan, once or on a schedule. Its affinity and tolerations apply to all of its Jobs, in the place of their templates'.
 *
 * @example
 * new Scan("nightly", { backend: "operator", namespace: "scans", scanType: nmap, parameters: [host], schedule: "0 3 * * *" });
 */
export class Scan extends ScanResource {
  /** The name of its Scan or ScheduledScan. */
  readonly scanName: pulumi.Output<string>;
  readonly nodes: ScanNodes;

  constructor(name: string, args: ScanArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Scan", name, opts);
    const fields = { ...args, scanType: args.scanType instanceof ScanType ? args.scanType.typeName : args.scanType };
    const spec = this.validate(scanArgs, fields, ["resource"]);
    const once = spec.schedule === undefined && spec.interval === undefined;
    // The operator does not run a finished Scan again when its spec changes.
    const options = once ? { replaceOnChanges: ["spec"], deleteBeforeReplace: true } : {};
    this.nodes = this.declareResource(name, once ? "Scan" : "ScheduledScan", spec, scanSpec, args, options);
    this.scanName = this.nodes.resource.metadata.name;
    this.registerOutputs({ scanName: this.scanName });
  }
}
