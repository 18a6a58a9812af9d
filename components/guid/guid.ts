import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import type { z } from "zod";
import { owned } from "../core/kubernetes/objects";
import { digest, scopeLabels } from "../core/names";
import { Component } from "../core/pulumi/component";
import type { HeldObject } from "../core/pulumi/holdings";
import { provided } from "../core/pulumi/mocked";
import { isPending } from "../core/pulumi/outputs";
import { scopeOf } from "../core/pulumi/scope";
import { type Transform, transformed } from "../core/pulumi/transform";
import { canonicalJson } from "../core/values";
import { deriveGuid, DISPLAY_NAME, randomGuid } from "./derive";
import { guidArgs } from "./schema";

type Spec = z.output<typeof guidArgs>;
type ObjectArgs = k8s.apiextensions.CustomResourceArgs;
type ObjectClass = new (name: string, args: ObjectArgs, opts: pulumi.CustomResourceOptions) => pulumi.CustomResource;
type Lookup<T> = Record<string, T | undefined>;

export type GuidArgs = z.input<typeof guidArgs> & {
  /** Changes the arguments of the resources that this component creates. */
  transform?: {
    /** The object that is created under the GUID. */
    resource?: Transform<ObjectArgs>;
  };
};

/** The SDK's class for a built-in kind, which knows what is secret in it. Any other kind is a custom resource. */
function classOf({ apiVersion, kind }: { apiVersion: string; kind: string }): ObjectClass {
  const [group = "", version = ""] = apiVersion.includes("/") ? apiVersion.split("/") : ["core", apiVersion];
  const builtIn = !group.includes(".") || /^[a-z]+(\.authorization)?\.k8s\.io$/.test(group);
  const modules = k8s as unknown as Lookup<Lookup<Lookup<ObjectClass>>>;
  return (builtIn && modules[group.split(".")[0] ?? ""]?.[version]?.[kind]) || k8s.apiextensions.CustomResource;
}

/**
 * Names a Kubernetes resource by a GUID, which stays the same across updates.
 *
 * @example
 * const org = new Guid("org", { prefix: "cf-org-", displayName: "Sales" });
 * new k8s.core.v1.Namespace("org", { metadata: org.metadata });
 */
export class Guid extends Component {
  /** The GUID, with its prefix. A random one is unknown in the first preview. */
  readonly guid: pulumi.Output<string>;
  /** The metadata of a resource by that name. */
  readonly metadata: k8s.types.input.meta.v1.ObjectMeta;
  readonly nodes: { resource?: pulumi.CustomResource };

  constructor(name: string, args: GuidArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    super("Guid", name, opts);
    const spec = this.validate(guidArgs, args, ["resource"]);
    const protect = spec.protect ?? ["Namespace", "PersistentVolumeClaim"].includes(spec.resource?.kind ?? "");
    const options = { parent: this, ...(protect && { protect }) };
    this.note("objects", heldGuid(this.subject, spec, protect));
    this.guid = pulumi.interpolate`${spec.prefix ?? ""}${declareUuid(name, spec, options)}`;
    this.metadata = {
      name: this.guid,
      namespace: spec.namespace,
      labels: { ...spec.labels, ...scopeLabels(scopeOf(spec)) },
      annotations: owned({ ...spec.annotations, ...(spec.displayName && { [DISPLAY_NAME]: spec.displayName }) }),
    };
    this.nodes = {};
    if (spec.resource) {
      const object = { ...spec.resource, metadata: this.metadata };
      const declared = transformed(args.transform?.resource, `${name}-resource`, object, options);
      this.nodes.resource = new (classOf(object))(...declared);
    }
    this.registerOutputs({ guid: this.guid });
  }
}

function heldGuid(subject: string, { prefix = "", derivedFrom, resource }: Spec, protect: boolean): HeldObject {
  const naming = [prefix, derivedFrom ?? null];
  const identity = resource && !isPending(naming) ? canonicalJson(naming) : undefined;
  return { subject, protected: protect && (!derivedFrom || resource !== undefined), identity };
}

function declareUuid(name: string, { derivedFrom }: Spec, opts: pulumi.CustomResourceOptions): pulumi.Output<string> {
  if (derivedFrom) return pulumi.output(derivedFrom).apply(({ parent, segments }) => deriveGuid(parent, ...segments));
  const { hex } = new random.RandomId(`${name}-id`, { byteLength: 16 }, opts);
  return provided(hex, digest(name).slice(0, 32)).apply(randomGuid);
}
