// What the scan components share.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Component } from "../core/component";
import { refuse } from "../core/errors";
import { declareSecret, type LiveSecret } from "../core/in-place";
import { owned } from "../core/kubernetes";
import { scopeLabels, shorten } from "../core/names";
import { scopeOf } from "../core/scope";
import { type Transform, transformed } from "../core/transform";
import { mapValues } from "../core/values";
import { handOut } from "../core/withheld";
import type { Catalog } from "./model";
import type { ScanSpec } from "./schema";

export interface ScanTransform {
  /** Edits the arguments of the children. */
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

interface Declared extends Pick<Named, "namespace" | "backend"> {
  list: keyof Catalog;
  model: pulumi.Output<object>;
  nodes: ScanNodes;
}

/** By the stack's resource, so that one process can run several programs. */
const declared = new WeakMap<object, Declared[]>();
const NO_STACK = {};

function declaredHere(): Declared[] {
  const stack = pulumi.runtime.getStackResource() ?? NO_STACK;
  if (!declared.has(stack)) declared.set(stack, []);
  return declared.get(stack) as Declared[];
}

export function metadataOf(spec: Named): {
  namespace: Named["namespace"];
  labels: Named["labels"];
  annotations: Named["annotations"];
} {
  return {
    namespace: spec.namespace,
    labels: { ...spec.labels, ...scopeLabels(scopeOf(spec)) },
    annotations: owned(spec.annotations),
  };
}

export abstract class ScanComponent extends Component {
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
    const stringData = Object.fromEntries(Object.entries(env).filter(([, value]) => moves(value))) as Record<
      string,
      pulumi.Input<string>
    >;
    if (Object.keys(stringData).length === 0) return { env: Object.keys(env).length > 0 ? env : undefined };
    const name = shorten(`${spec.name}-${kind.toLowerCase()}-env`, 253);
    const secret = declareSecret(
      `${this.componentName}-env`,
      {
        metadata: { ...metadataOf(spec), name },
        stringData: mapValues(stringData, (value, key) =>
          handOut(value, `${key} would give the pods of ${this.subject}`),
        ),
      },
      { parent: this },
    );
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

  protected warn(warnings: readonly string[]): void {
    for (const warning of warnings) void pulumi.log.warn(`${this.subject}: ${warning}.`, this);
  }

  protected enter(
    list: keyof Catalog,
    { namespace, backend }: Named,
    model: pulumi.Output<object>,
    nodes: ScanNodes,
  ): void {
    declaredHere().push({ list, namespace, backend, model, nodes });
  }

  /**
   * What the program declares in a scan's namespace and for its backend, whether before the scan or after it, and the
   * resources that the scan must wait for.
   */
  protected catalog({ namespace, backend }: Named): {
    catalog: pulumi.Output<Catalog>;
    needed: Promise<pulumi.Resource[]>;
  } {
    const all = declaredHere();
    const mayShare = (other: unknown): boolean =>
      other === namespace || typeof other !== "string" || typeof namespace !== "string";
    const entries = Promise.resolve().then(() =>
      all.filter((entry) => entry.backend === backend && mayShare(entry.namespace)),
    );
    const plain = entries.then((found) => found.map(({ list, namespace, model }) => ({ list, namespace, model })));
    const catalog = pulumi.all([namespace, pulumi.output(plain)]).apply(([own, found]) => {
      const of = (list: keyof Catalog) =>
        found.filter((entry) => entry.list === list && entry.namespace === own).map(({ model }) => model);
      return { types: of("types"), parsers: of("parsers"), hooks: of("hooks"), rules: of("rules") } as Catalog;
    });
    return {
      catalog,
      needed: entries.then((found) => found.flatMap(({ nodes }) => [nodes.env ?? [], nodes.resource ?? []].flat())),
    };
  }
}
