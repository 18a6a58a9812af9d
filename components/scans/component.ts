// What the scan components share.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse } from "../core/errors";
import { clusterOf, SAME_PROVIDER } from "../core/kubernetes/cluster";
import { declareSecret, type LiveSecret } from "../core/kubernetes/in-place";
import { owned } from "../core/kubernetes/objects";
import { scopeLabels, shorten, toLabel } from "../core/names";
import { Component } from "../core/pulumi/component";
import { scopeOf } from "../core/pulumi/scope";
import { type Transform, transformed } from "../core/pulumi/transform";
import { mapValues } from "../core/values";
import { handOut } from "../core/withheld";
import { readCatalog } from "./catalog";
import type { ScanSpec } from "./schema";

export interface ScanTransform {
  /** Changes the arguments of the resources that this component creates. */
  transform?: {
    /** With the operator: the custom resource. */
    resource?: Transform<k8s.apiextensions.CustomResourceArgs>;
  };
}

export interface ScanNodes {
  /** With the operator: the custom resource. */
  resource?: k8s.apiextensions.CustomResource;
  /** Holds the values of `env`, so that none stands in another object. */
  env?: LiveSecret;
}

/** A component's arguments, with its name settled. */
export type Named = Pick<ScanSpec, "namespace" | "labels" | "annotations" | "backend" | "cloud" | "environment"> & {
  name: string;
};

export function metadataOf(spec: Named): Pick<Named, "namespace" | "labels" | "annotations"> {
  const labels = { ...spec.labels, ...scopeLabels(scopeOf(spec)) };
  return { namespace: spec.namespace, labels, annotations: owned(spec.annotations) };
}

export abstract class ScanComponent extends Component {
  /** The checked arguments, with the name settled. */
  protected named<Schema extends z.ZodType<{ name?: string }>>(
    schema: Schema,
    args: ScanTransform,
    children: readonly string[] = ["resource"],
  ): z.output<Schema> & { name: string } {
    const valid = this.validate(schema, args, children);
    return { ...valid, name: valid.name ?? toLabel(this.componentName) };
  }

  /** Moves the values of `env` into a Secret, but for those that `stays` is true of. */
  protected hideValues(
    kind: string,
    spec: Named,
    env: ScanSpec["env"] = {},
    stays: (value: string) => boolean = () => false,
  ): { env: ScanSpec["env"]; secret?: LiveSecret } {
    const moves = (value: unknown): boolean =>
      typeof value === "string"
        ? !stays(value)
        : !("valueFrom" in (value as object)) || pulumi.Output.isInstance(value);
    const moved = Object.fromEntries(Object.entries(env).filter(([, value]) => moves(value))) as pulumi.Inputs;
    if (Object.keys(moved).length === 0) return { env: Object.keys(env).length > 0 ? env : undefined };
    const name = shorten(`${spec.name}-${kind.toLowerCase()}-env`, 253);
    const stringData = mapValues(moved, (value, key) =>
      handOut(value, `${key} would give the pods of ${this.subject}`),
    );
    const metadata = { ...metadataOf(spec), name };
    const secret = declareSecret(`${this.componentName}-env`, { metadata, stringData }, { parent: this });
    return {
      secret,
      env: mapValues(env, (value, key) => (key in stringData ? { valueFrom: { secretKeyRef: { name, key } } } : value)),
    };
  }

  /** The arguments as the model has them. They go into plain objects and a scanner's command, so none may be a secret. */
  protected modelOf<Model>({ namespace, backend, cloud, environment, ...fields }: Named): pulumi.Output<Model> {
    const checks = Object.entries(fields).map(async ([key, value]) => {
      const fix = "put the secret under env, and refer to it as $(NAME); for one that is harmless, use pulumi.unsecret";
      if (await pulumi.isSecret(pulumi.output(value)))
        refuse(this.subject, [{ path: [key], message: "holds a secret", fix }]);
    });
    return pulumi.output(Promise.all(checks).then(() => fields as object)) as pulumi.Output<Model>;
  }

  protected customResource(
    type: { apiVersion: string; kind: string },
    named: Named,
    spec: pulumi.Input<object>,
    { transform }: ScanTransform,
    opts: pulumi.CustomResourceOptions,
  ): k8s.apiextensions.CustomResource {
    const args = { ...type, metadata: { ...metadataOf(named), name: named.name }, spec };
    return new k8s.apiextensions.CustomResource(
      ...transformed(transform?.resource, `${this.componentName}-resource`, args, { ...opts, parent: this }),
    );
  }

  /** Not on the component: an error that keeps it from being registered would wait behind the warning, unseen. */
  protected warn(warnings: readonly string[]): void {
    for (const warning of warnings) void pulumi.log.warn(`${this.subject}: ${warning}.`);
  }

  /** Refuses a component that is given under that key, if its objects are in another cluster. */
  protected needsSameCluster(key: string, given: unknown): void {
    if (!pulumi.ComponentResource.isInstance(given) || clusterOf(given) === clusterOf(this)) return;
    const message = "has another Kubernetes provider than the scan, whose pods can use only what is in their cluster";
    refuse(this.subject, [{ path: [key], message, fix: SAME_PROVIDER }]);
  }

  /** What a scan may use, and the resources that it must wait for. */
  protected catalog(spec: Named): ReturnType<typeof readCatalog> {
    const { namespace, backend } = spec;
    return readCatalog({ cluster: clusterOf(this), subject: this.subject, namespace, backend }, spec);
  }
}
