import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse } from "../core/errors";
import { clusterOf, Declarations } from "../core/kubernetes/cluster";
import { toLabel } from "../core/names";
import { ClassReader, endpointOf } from "./access";
import { checkNeedsNamespace } from "./check";
import { S3_CHILDREN, S3Component, type S3Nodes, type S3Transform } from "./component";
import { connectionArgs, type ConnectionEntry } from "./connection-schema";
import { connectionFields } from "./references";

export type S3ConnectionArgs = z.input<typeof connectionArgs> & {
  /** Changes the arguments of the resources that this component creates. */
  transform?: S3Transform;
};

/** The connections that this program has declared so far, which a bucket can refer to by name. */
export const declaredConnections = new Declarations<S3Connection>();

/**
 * An S3 store. With a namespace, the ConfigMap and Secret `<name>-connection` describe it to pods.
 *
 * @example
 * const main = new S3Connection("main", {
 *   url: "https://fsn1.your-objectstorage.com",
 *   credentials: { accessKey: config.requireSecret("accessKey"), secretKey: config.requireSecret("secretKey") },
 * });
 */
export class S3Connection extends S3Component {
  /** The store's URL. */
  readonly url: pulumi.Output<string>;
  readonly nodes: S3Nodes;
  readonly #entry: ConnectionEntry;

  constructor(name: string, args: S3ConnectionArgs, opts?: pulumi.ComponentResourceOptions) {
    super("S3Connection", name, opts);
    const spec = this.validate(connectionArgs, args, S3_CHILDREN);
    refuse(this.subject, checkNeedsNamespace(spec, spec.stackable));
    const connection = connectionFields(spec);
    this.#entry = { ...connection, name: spec.name ?? toLabel(name), namespace: spec.namespace };
    this.url = endpointOf(connection).url;
    this.nodes = this.describe({
      kind: "connection",
      args: spec,
      connection,
      classes: new ClassReader(name, spec.namespace, { parent: this }),
      stackableSpec: (inline) => inline(),
      transform: args.transform,
    });
    declaredConnections.of(clusterOf(this)).push(this);
    this.registerOutputs({ url: this.url });
  }

  /** Its name, namespace and fields, as `resolveBucket` takes them. A method, so that exporting it exports no key. */
  entry(): ConnectionEntry {
    return this.#entry;
  }
}
