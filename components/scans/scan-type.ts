import type * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { parseDefinitionSpec, scanTypeSpec } from "./operator-resolve";
import { type ScanNodes, ScanResource, type ScanTransform } from "./resource";
import { parseDefinitionArgs, scanTypeArgs } from "./schema";

export type ScanTypeArgs = z.input<typeof scanTypeArgs> & ScanTransform;
export type ParseDefinitionArgs = z.input<typeof parseDefinitionArgs> & ScanTransform;

/**
 * A scanner: the template of the Job that a scan runs.
 *
 * @example
 * const nmap = new ScanType("nmap", {
 *   backend: "operator",
 *   namespace: "scans",
 *   image: "docker.io/securecodebox/scanner-nmap:7.99-r0",
 *   command: ["nmap", "-oX", "/home/securecodebox/nmap-results.xml"],
 *   results: { type: "nmap-xml", location: "/home/securecodebox/nmap-results.xml" },
 * });
 */
export class ScanType extends ScanResource {
  /** The name that scans refer to it by. */
  readonly typeName: pulumi.Output<string>;
  readonly nodes: ScanNodes;

  constructor(name: string, args: ScanTypeArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ScanType", name, opts);
    const spec = this.validate(scanTypeArgs, args, ["resource"]);
    this.nodes = this.declareResource(name, "ScanType", spec, (known, typeName) => scanTypeSpec(typeName, known), args);
    this.typeName = this.nodes.resource.metadata.name;
    this.registerOutputs({ typeName: this.typeName });
  }
}

/** A parser: the template of the Job that turns a raw result into findings. It is named after the result's type. */
export class ParseDefinition extends ScanResource {
  readonly nodes: ScanNodes;

  constructor(name: string, args: ParseDefinitionArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ParseDefinition", name, opts);
    const spec = this.validate(parseDefinitionArgs, args, ["resource"]);
    this.nodes = this.declareResource(name, "ParseDefinition", spec, parseDefinitionSpec, args);
    this.registerOutputs({});
  }
}
