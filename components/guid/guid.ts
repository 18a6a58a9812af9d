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

type ObjectArgs = k8s.apiextensions.CustomResourceArgs;
type ObjectClass = new (name: string, args: ObjectArgs, opts: pulumi.CustomResourceOptions) => pulumi.CustomResource;

export type GuidArgs = z.input<typeof guidArgs> & {
  /** Edits the arguments of the children. */
  transform?: {
    /** The object that is created under the GUID. */
    resource?: Transform<ObjectArgs>;
  };
};

/** The SDK's class for a built-in kind, which knows what is secret in it. Any other kind is a custom resource. */
function classOf({ apiVersion, kind }: { apiVersion: string; kind: string }): ObjectClass {
  const [group = "", version = ""] = apiVersion.includes("/") ? apiVersion.split("/") : ["core", apiVersion];
  const builtIn = !group.includes(".") || /^[a-z]+(\.authorization)?\.k8s\.io$/.test(group);
  const modules = k8s as unknown as Record<
    string,
    Record<string, Record<string, ObjectClass | undefined> | undefined> | undefined
  >;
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
    const { prefix = "", derivedFrom, displayName, namespace, resource } = spec;
    const protect = spec.protect ?? ["Namespace", "PersistentVolumeClaim"].includes(resource?.kind ?? "");
    const options = { parent: this, ...(protect && { protect }) };
    const naming = [prefix, derivedFrom ?? null];
    const identity = resource && !isPending(naming) ? canonicalJson(naming) : undefined;
    const held = { subject: this.subject, protected: protect && (!derivedFrom || resource !== undefined), identity };
    this.note("objects", held satisfies HeldObject);
    const uuid = derivedFrom
      ? pulumi.output(derivedFrom).apply(({ parent, segments }) => deriveGuid(parent, ...segments))
      : provided(new random.RandomId(`${name}-id`, { byteLength: 16 }, options).hex, digest(name).slice(0, 32)).apply(
          randomGuid,
        );
    this.guid = pulumi.interpolate`${prefix}${uuid}`;
    this.metadata = {
      name: this.guid,
      namespace,
      labels: { ...spec.labels, ...scopeLabels(scopeOf(spec)) },
      annotations: owned({ ...spec.annotations, ...(displayName && { [DISPLAY_NAME]: displayName }) }),
    };
    this.nodes = {};
    if (resource) {
      const object = { ...resource, metadata: this.metadata };
      this.nodes.resource = new (classOf(resource))(
        ...transformed(args.transform?.resource, `${name}-resource`, object, options),
      );
    }
    this.registerOutputs({ guid: this.guid });
  }
}
