// Secrets and ConfigMaps whose data changes in place.
//
// The Kubernetes provider deletes and recreates such an object when its data changes, and before it each Deployment that
// takes one of its outputs. So each is two resources of one name: a shell that owns the object's life and ignores its
// data, and a Patch, which is always applied in place.
//
// Both apply the same metadata as the same field manager. An update of the shell hands that manager all that a plain
// create has written, so the Patch can remove a key that it never wrote itself.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { ADOPTION } from "../pulumi/adoption";
import { isPlainObject } from "../values";
import { owned } from "./objects";

/** The resource that writes the object's data. Its outputs are those of the whole object, once the data is there. */
export type LiveSecret = k8s.core.v1.Secret | k8s.core.v1.SecretPatch;
export type LiveConfigMap = k8s.core.v1.ConfigMap | k8s.core.v1.ConfigMapPatch;

type Metadata = k8s.types.input.meta.v1.ObjectMeta;
type Options = pulumi.CustomResourceOptions;
type Declare<Args, Made> = new (name: string, args: Args, opts: Options) => Made;

interface Kind<Args, Shell, Patch> {
  Shell: Declare<Args, Shell>;
  Patch: Declare<Args, Patch>;
  dataFields: string[];
}

interface ObjectArgs {
  metadata?: pulumi.Input<Metadata | undefined>;
  immutable?: unknown;
  type?: unknown;
}

/** A transform may have put an output in the place of a map. */
function edit<T extends object>(map: pulumi.Input<T | undefined>, change: (map: T) => T): pulumi.Input<T> {
  if (map === undefined || isPlainObject(map)) return change((map ?? {}) as T);
  return pulumi.output(map as pulumi.Input<object>).apply((known) => change(known as T));
}

function declare<Args extends ObjectArgs, Shell extends { metadata: pulumi.Output<{ name: string }> }, Patch>(
  { Shell, Patch, dataFields }: Kind<Args, Shell, Patch>,
  name: string,
  args: Args,
  opts: Options,
): Shell | Patch {
  // The API server lets nothing fill an immutable object, and wants a typed Secret's keys from the start.
  if (args.immutable || (args.type ?? "Opaque") !== "Opaque") return new Shell(name, args, opts);

  // With force, an `up` takes back a key that someone has edited by hand.
  const annotations = (given: object): Record<string, string> => owned({ "pulumi.com/patchForce": "true", ...given });
  const metadata = edit(args.metadata, (given) => ({ ...given, annotations: edit(given.annotations, annotations) }));
  const data = Object.entries(args).filter(([key]) => dataFields.includes(key));
  const shellOptions = pulumi.mergeOptions(opts, {
    // Pods would start on an empty object, so there is none until its data is known.
    dependsOn: pulumi.output(data).apply(() => []),
    ignoreChanges: dataFields,
    // It reads back data that it was not given, and so cannot tell which of it is secret.
    additionalSecretOutputs: ["data", "__inputs"],
  });
  // An adoption applies the shell to an object that is in use, which must not lose its data meanwhile.
  const kept = Object.entries(args).filter(([key]) => process.env[ADOPTION] || !dataFields.includes(key));
  const shell = new Shell(name, { ...Object.fromEntries(kept), metadata } as Args, shellOptions);
  const named = edit(metadata, (given) => ({ ...given, name: shell.metadata.name }));
  const { parent, provider, ignoreChanges, additionalSecretOutputs } = opts;
  // The data goes with its object, or stays with one that is retained.
  const options = { parent, provider, ignoreChanges, additionalSecretOutputs, retainOnDelete: true };
  return new Patch(name, { ...args, metadata: named }, options);
}

export function declareSecret(name: string, args: k8s.core.v1.SecretArgs, opts: Options): LiveSecret {
  const kind = { Shell: k8s.core.v1.Secret, Patch: k8s.core.v1.SecretPatch, dataFields: ["data", "stringData"] };
  return declare(kind, name, args, opts);
}

export function declareConfigMap(name: string, args: k8s.core.v1.ConfigMapArgs, opts: Options): LiveConfigMap {
  const kind = { Shell: k8s.core.v1.ConfigMap, Patch: k8s.core.v1.ConfigMapPatch, dataFields: ["data", "binaryData"] };
  return declare(kind, name, args, opts);
}

/** Differs after each write to the object, and tells nothing of its data. */
export function revisionOf({ metadata }: LiveSecret): pulumi.Output<string> {
  type Written = { uid?: string; resourceVersion?: string; managedFields?: { time?: string }[] };
  // A preview's dry run keeps the version, and moves only the time of the write.
  return (metadata as pulumi.Output<Written>).apply(({ uid, resourceVersion, managedFields = [] }) =>
    [uid, resourceVersion, ...managedFields.map(({ time }) => time)].join(" "),
  );
}
