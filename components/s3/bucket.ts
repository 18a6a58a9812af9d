import type * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import type { z } from "zod";
import { CroftError, type Problem, refuse } from "../core/errors";
import { clusterOf, SAME_PROVIDER } from "../core/kubernetes/cluster";
import { scopedName, toLabel } from "../core/names";
import { DynamicResource } from "../core/pulumi/dynamic";
import { provided } from "../core/pulumi/mocked";
import { organizationName, scopeOf } from "../core/pulumi/scope";
import { type Transform, transformed } from "../core/pulumi/transform";
import { accessOf, ClassReader, endpointOf, managedThrough, type S3Access } from "./access";
import type { BucketState } from "./bucket-provider";
import { bucketArgs, type BucketSpec, type ConnectionChoice, type ResolvedBucket } from "./bucket-schema";
import { checkBucketName, checkNeedsNamespace } from "./check";
import { S3_CHILDREN, S3Component, type S3Nodes, type S3Transform } from "./component";
import { declaredConnections, S3Connection } from "./connection";
import type { ConnectionSpec } from "./connection-schema";
import { resolveCors } from "./cors";
import type { HeldBucket } from "./holdings";
import { claimBucket } from "./kubernetes/claim";
import { classUses } from "./kubernetes/secret-classes";
import { SUFFIX_LENGTH } from "./names";
import { findConnection, referenceOf, resolveBucket, resolveExpiry } from "./references";

type BucketInputs = { [K in keyof BucketState]: pulumi.Input<BucketState[K]> };
type Fields = z.input<typeof bucketArgs>;

export type S3BucketArgs = Omit<Fields, "connection"> & {
  /**
   * The S3 store that has the bucket: an `S3Connection`, the name of a connection declared earlier, a URL, or a
   * connection's fields.
   */
  connection?: Fields["connection"] | S3Connection;
  /** Changes the arguments of the resources that this component creates. */
  transform?: S3Transform & {
    /** The bucket in the store. */
    bucket?: Transform<BucketInputs>;
    /** The ObjectBucketClaim. */
    claim?: Transform<k8s.apiextensions.CustomResourceArgs>;
  };
};

class Bucket extends DynamicResource {
  declare readonly bucketName: pulumi.Output<string>;

  constructor(name: string, inputs: BucketInputs, opts: pulumi.CustomResourceOptions) {
    super("Bucket", name, inputs, { ...opts, additionalSecretOutputs: ["accessKey", "secretKey", "sessionToken"] });
  }
}

/**
 * A bucket on any S3 store. With a namespace, the ConfigMap and Secret `<name>-bucket` describe it to pods.
 *
 * @example
 * const uploads = new S3Bucket("uploads", { connection: main, expiry: [{ prefix: "tmp/", after: "7d" }] });
 */
export class S3Bucket extends S3Component {
  /** The bucket's name in the store. What uses it waits until the bucket exists. */
  readonly bucketName: pulumi.Output<string>;
  /** The store's URL, without the bucket. */
  readonly url: pulumi.Output<string>;
  /** Whether the bucket stays when its resource is deleted. */
  readonly retained: boolean;
  /** Where its ConfigMap and Secret are, and their name. */
  readonly namespace: pulumi.Input<string> | undefined;
  readonly objectName: string;
  /** The endpoint, CA and keys with which Croft itself reaches the store. */
  readonly managementAccess: () => S3Access;
  readonly nodes: S3Nodes & { bucket?: pulumi.CustomResource; claim?: k8s.apiextensions.CustomResource };

  constructor(name: string, args: S3BucketArgs, opts?: pulumi.ComponentResourceOptions) {
    super("S3Bucket", name, opts);
    const { spec, source } = this.#resolve(args);
    this.namespace = spec.namespace;
    this.objectName = `${spec.name}-bucket`;
    this.retained = spec.onDelete === "retain" || spec.claim?.existing !== undefined;
    this.note("buckets", heldBucket(spec));

    const claimed =
      spec.claim && claimBucket(name, { claim: spec.claim, bucket: spec, transform: args.transform?.claim }, this);
    const connection = this.#resolveConnection(spec, claimed?.connection, source);
    const classes = new ClassReader(name, spec.namespace, { parent: this });
    this.url = endpointOf(connection).url;
    this.managementAccess = () => accessOf(classes.fill(managedThrough(connection)));

    const bucket = claimed ? undefined : this.#declareBucket(spec, connection, args.transform?.bucket);
    const bucketName = (this.bucketName = claimed?.bucketName ?? bucket?.bucketName ?? pulumi.output(spec.baseName));

    // Stackable's bucket can neither override credentials nor refer to another cluster. It then carries the whole connection.
    const reference = spec.credentials || this.#isForeign(source) ? undefined : source?.nodes.stackable?.metadata.name;
    const nodes = this.describe({
      kind: "bucket",
      args: spec,
      connection,
      classes,
      bucketName,
      stackableSpec: (inline) => ({ bucketName, connection: reference ? { reference } : { inline: inline() } }),
      transform: args.transform,
    });
    this.nodes = { ...nodes, bucket, claim: claimed?.resource };
    this.registerOutputs({ bucketName, url: this.url });
  }

  /** The checked arguments, and the connection that they refer to. */
  #resolve(args: S3BucketArgs): { spec: ResolvedBucket; source: S3Connection | undefined } {
    const given = args.connection instanceof S3Connection ? args.connection : undefined;
    const fields = given ? { ...args, connection: given.entry().name } : args;
    const valid = this.validate(bucketArgs, fields, [...S3_CHILDREN, "bucket", "claim"]);
    const source = given ?? this.#lookUp(valid);
    const namespace = this.#namespace(valid.namespace, source);
    const name = valid.name ?? toLabel(this.componentName);
    const baseName = valid.bucketName ?? scopedName(scopeOf(valid), name);
    const onDelete = valid.onDelete ?? (valid.mode === "adopt" || valid.mode === "reference" ? "retain" : "delete");
    const lifecycle = onDelete === "retain" ? { retainOnDelete: true } : { protect: valid.protect ?? true };
    const spec = { ...valid, namespace, name, baseName, onDelete, lifecycle };
    refuse(this.subject, [
      ...checkNeedsNamespace(spec, spec.stackable),
      ...(spec.claim?.existing ? [] : checkBucketName(baseName, spec.generateName)),
    ]);
    return { spec, source };
  }

  #resolveConnection(spec: BucketSpec, ofClaim?: ConnectionSpec, source?: S3Connection): ConnectionSpec {
    const { connection } = resolveBucket(
      { ...spec, connection: (ofClaim ?? spec.connection) as ConnectionChoice },
      source ? [{ ...source.entry(), namespace: spec.namespace }] : [],
    );
    if (source && this.#isForeign(source)) refuse(this.subject, foreignClasses(source, connection));
    return connection;
  }

  #isForeign(source: S3Connection | undefined): boolean {
    return source !== undefined && clusterOf(source) !== clusterOf(this);
  }

  #declareBucket(spec: ResolvedBucket, connection: ConnectionSpec, transform?: Transform<BucketInputs>): Bucket {
    const name = this.componentName;
    const bucketName = spec.generateName ? this.#generateName(spec.baseName) : spec.baseName;
    const reference = spec.mode === "reference" || undefined;
    const { endpoint, ca, credentials } = reference
      ? accessOf({ ...connection, credentials: undefined, tls: undefined })
      : this.managementAccess();
    const inputs: BucketInputs = {
      bucketName,
      endpoint,
      ca,
      ...credentials,
      owner: [organizationName(), pulumi.getProject(), pulumi.getStack(), name].join("/"),
      adopt: spec.mode === "adopt",
      reference,
      versioning: spec.versioning,
      rules: spec.expiry && pulumi.output(spec.expiry).apply(resolveExpiry),
      cors: spec.cors && resolveCors(spec.cors),
      onDelete: spec.onDelete,
    };
    return new Bucket(...transformed(transform, `${name}-bucket`, inputs, { parent: this, ...spec.lifecycle }));
  }

  #lookUp({ connection, namespace }: BucketSpec): S3Connection | undefined {
    const reference = connection && referenceOf(connection);
    if (!reference) return undefined;
    const cluster = clusterOf(this);
    // A connection with neither a provider nor a namespace is in no cluster, and so serves all.
    const common = cluster ? declaredConnections.of(undefined).filter((it) => it.entry().namespace === undefined) : [];
    const known = [...common, ...declaredConnections.of(cluster)].map((it) => ({ ...it.entry(), component: it }));
    // A bucket that names no namespace takes its connection's.
    const wanted = namespace ?? known.findLast(({ name }) => name === reference)?.namespace;
    const candidates = namespace ? known : known.map((entry) => ({ ...entry, namespace: wanted }));
    const found = findConnection(reference, wanted, candidates);
    if ("component" in found) return found.component;
    const isNamed = (component: S3Connection): boolean => component.entry().name === reference;
    const foreign = !known.some(({ component }) => isNamed(component)) && declaredConnections.all().some(isNamed);
    const fix = `"${reference}" has another Kubernetes provider: ${SAME_PROVIDER}, or pass the S3Connection itself`;
    refuse(this.subject, [foreign ? { ...found, fix } : found]);
  }

  #namespace(own: BucketSpec["namespace"], source: S3Connection | undefined): BucketSpec["namespace"] {
    const theirs = source?.entry().namespace;
    if (own === undefined || theirs === undefined || own === theirs) return own ?? theirs;
    return pulumi.all([own, theirs]).apply(([mine, other]) => {
      if (mine === other) return mine;
      throw new CroftError(
        `${this.subject} is in namespace "${mine}" and its connection in "${other}", but a reference cannot cross ` +
          `namespaces. Declare a connection in "${mine}".`,
      );
    });
  }

  #generateName(baseName: pulumi.Input<string>): pulumi.Output<string> {
    const byteLength = (SUFFIX_LENGTH - 1) / 2;
    const suffix = new random.RandomId(`${this.componentName}-suffix`, { byteLength }, { parent: this });
    return pulumi.interpolate`${baseName}-${provided(suffix.hex, "0".repeat(SUFFIX_LENGTH - 1))}`;
  }
}

/** A secret class of a connection in another cluster would be read from the Secret of that name in the bucket's. */
function foreignClasses(source: S3Connection, used: ConnectionSpec): Problem[] {
  const theirs = classUses(source.entry()).map(({ name }) => name);
  const [use] = classUses(used).filter(({ name }) => theirs.includes(name));
  if (!use) return [];
  const message = `has another Kubernetes provider, and its secret class "${use.name}" is in that cluster`;
  return [{ path: ["connection"], message, fix: SAME_PROVIDER }];
}

function heldBucket(spec: ResolvedBucket): HeldBucket {
  return {
    name: spec.name,
    stored: typeof spec.baseName === "string" ? spec.baseName : undefined,
    generated: spec.generateName === true,
    scope: spec.bucketName === undefined ? scopeOf(spec) : undefined,
    managed: spec.mode !== "reference" && spec.claim?.existing === undefined,
    protected: spec.claim?.existing === undefined && spec.lifecycle.protect === true,
  };
}
