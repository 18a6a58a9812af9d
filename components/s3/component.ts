import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../core/errors";
import type { LiveConfigMap, LiveSecret } from "../core/kubernetes/in-place";
import { owned } from "../core/kubernetes/objects";
import { scopeLabels, toLabel } from "../core/names";
import { Component } from "../core/pulumi/component";
import { scopeOf } from "../core/pulumi/scope";
import { type Transform, transformed } from "../core/pulumi/transform";
import { accessOf, type ClassReader, type S3Access } from "./access";
import type { BucketSpec } from "./bucket-schema";
import type { ConnectionSpec } from "./connection-schema";
import { Published, type PublishTransform, type S3Workload } from "./kubernetes/publish";
import { classUses } from "./kubernetes/secret-classes";
import { declareConnectionSpec } from "./kubernetes/stackable";
import { STACKABLE_S3 } from "./kubernetes/stackable-specs";

export interface S3Transform extends PublishTransform {
  /** Stackable's S3Bucket or S3Connection resource. */
  stackable?: Transform<k8s.apiextensions.CustomResourceArgs>;
}

export const S3_CHILDREN = ["configMap", "secret", "stackable"];

export interface S3Nodes {
  configMap?: LiveConfigMap;
  secret?: LiveSecret;
  stackable?: k8s.apiextensions.CustomResource;
}

interface Description {
  kind: "connection" | "bucket";
  args: Pick<
    BucketSpec,
    "name" | "namespace" | "labels" | "annotations" | "publish" | "stackable" | "cloud" | "environment"
  >;
  connection: ConnectionSpec;
  classes: ClassReader;
  bucketName?: pulumi.Input<string>;
  /** The spec of the Stackable resource, given a way to write out the connection. */
  stackableSpec: (inline: () => pulumi.Output<object>) => pulumi.Input<object>;
  transform?: S3Transform;
}

/** What connections and buckets share: both describe a store to workloads. */
export abstract class S3Component extends Component {
  #published: Published | undefined;
  #access: (() => S3Access) | undefined;

  /** Declares the Kubernetes objects, if there is a namespace for them. */
  protected describe({ kind, args, connection, classes, bucketName, stackableSpec, transform }: Description): S3Nodes {
    const name = this.componentName;
    this.#access = () => accessOf(classes.fill(connection));
    const { namespace, annotations, stackable } = args;
    if (namespace === undefined) return {};
    const shortName = args.name ?? toLabel(name);
    const objectName = `${shortName}-${kind}`;
    const labels = { ...args.labels, ...scopeLabels(scopeOf(args)) };
    const metadata = { namespace, labels, annotations: owned(annotations) };
    const opts = { parent: this };
    const { management, ...used } = connection;
    if (args.publish ?? !(stackable && classUses(used).length > 0)) {
      this.#published = new Published(name, { objectName, metadata, access: this.access, bucketName, transform }, opts);
    }
    const nodes = { configMap: this.#published?.configMap, secret: this.#published?.secret };
    if (!stackable) return nodes;
    const resource = {
      apiVersion: STACKABLE_S3,
      kind: kind === "bucket" ? "S3Bucket" : "S3Connection",
      metadata: { ...metadata, name: shortName },
      spec: stackableSpec(() =>
        declareConnectionSpec(name, connection, { subject: this.subject, objectName, namespace, labels }, opts),
      ),
    };
    const declared = transformed(transform?.stackable, `${name}-stackable`, resource, opts);
    return { ...nodes, stackable: new k8s.apiextensions.CustomResource(...declared) };
  }

  /** The endpoint, CA and keys that workloads use, for consumers that are no pods. */
  get access(): S3Access {
    if (!this.#access) throw new CroftError(`${this.subject} is not constructed yet.`);
    return this.#access();
  }

  /**
   * The parts of a pod that uses this store. `prefix` starts every variable's name, for a pod that uses several.
   *
   * @example
   * const { envFrom, volumeMounts, volumes, annotations } = uploads.workload();
   * const template = { metadata: { annotations }, spec: { volumes, containers: [{ name, image, envFrom, volumeMounts }] } };
   */
  workload({ prefix = "" }: { prefix?: string } = {}): S3Workload {
    if (this.#published) return this.#published.workload(prefix);
    throw new CroftError(
      `${this.subject} has no ConfigMap and Secret for pods. Give it a namespace, and publish: true.`,
    );
  }
}
