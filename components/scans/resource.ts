import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Component } from "../core/component";
import { owned } from "../core/kubernetes";
import { scopeLabels, toLabel } from "../core/names";
import { scopeOf } from "../core/scope";
import { type Transform, transformed } from "../core/transform";
import { API_VERSION } from "./operator-resolve";
import type { ScanSpec } from "./schema";

export interface ScanTransform {
  /** Edits the arguments of the children. */
  transform?: { resource?: Transform<k8s.apiextensions.CustomResourceArgs> };
}

export interface ScanNodes {
  resource: k8s.apiextensions.CustomResource;
  /** Holds the values of `env`, so that none stands in the resource. */
  env?: k8s.core.v1.Secret;
}

type Shared = Pick<ScanSpec, "name" | "namespace" | "labels" | "annotations" | "env" | "cloud" | "environment">;

/** What the scan components share: each is one of secureCodeBox's custom resources. */
export abstract class ScanResource extends Component {
  protected declareResource<Spec extends Shared>(
    name: string,
    kind: string,
    { env = {}, ...args }: Spec,
    toSpec: (known: Omit<pulumi.Unwrap<Spec>, "env"> & { env?: object[] }, objectName: string) => object,
    { transform }: ScanTransform,
    opts: pulumi.CustomResourceOptions = {},
  ): ScanNodes {
    const objectName = args.name ?? toLabel(name);
    const metadata = {
      namespace: args.namespace,
      labels: { ...args.labels, ...scopeLabels(scopeOf(args)) },
      annotations: owned(args.annotations),
    };
    const secretName = `${objectName}-${kind.toLowerCase()}-env`;
    const secret =
      Object.keys(env).length > 0
        ? new k8s.core.v1.Secret(
            `${name}-env`,
            { metadata: { ...metadata, name: secretName }, stringData: env },
            { parent: this },
          )
        : undefined;
    const references =
      secret && Object.keys(env).map((key) => ({ name: key, valueFrom: { secretKeyRef: { name: secretName, key } } }));
    const spec = pulumi
      .output(args as object)
      .apply((known) => toSpec({ ...(known as pulumi.Unwrap<Spec>), env: references }, objectName));
    const resource = new k8s.apiextensions.CustomResource(
      ...transformed(
        transform?.resource,
        `${name}-resource`,
        { apiVersion: API_VERSION, kind, metadata: { ...metadata, name: objectName }, spec },
        { ...opts, parent: this, dependsOn: secret },
      ),
    );
    return { resource, env: secret };
  }
}
