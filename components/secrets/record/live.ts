// The Secret in the cluster.
//
// By default the Kubernetes provider deletes and recreates a Secret whose data changes. So the Secret resource is a
// shell that only owns the object's life, and a Patch resource, which is always applied in place, owns its content.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { type Transform, transformed } from "../../core/pulumi/transform";
import { mapValues } from "../../core/values";
import type { Data } from "../data";
import { BASIC_AUTH, DOCKER_CONFIG, DOCKER_CONFIG_KEY } from "../logins";

export interface LiveArgs {
  name: pulumi.Input<string>;
  namespace: pulumi.Input<string>;
  type: string;
  labels: Record<string, pulumi.Input<string>>;
  annotations: pulumi.Input<Record<string, pulumi.Input<string>>>;
  data: Data;
  transform?: {
    /** The Secret's name and type. Changes to its data are ignored here. */
    secret?: Transform<k8s.core.v1.SecretArgs>;
    /** The patch that writes its data, labels and annotations. */
    content?: Transform<k8s.core.v1.SecretPatchArgs>;
  };
}

/** The keys without which the API server refuses a Secret of that type. */
const REQUIRED: Record<string, readonly string[] | undefined> = {
  "kubernetes.io/ssh-auth": ["ssh-privatekey"],
  "kubernetes.io/tls": ["tls.crt", "tls.key"],
  [DOCKER_CONFIG]: [DOCKER_CONFIG_KEY],
};

/** One manager for every run, and one that may take a field from whoever set it before, such as Helm. */
export const PATCH_ANNOTATIONS = { "pulumi.com/patchFieldManager": "pulumi-croft", "pulumi.com/patchForce": "true" };

/** A secret that is undefined would be sent as null, and become an empty value. A plain one is left out. */
function unlessAbsent(value: Data[string]): pulumi.Output<string> {
  const present = pulumi.unsecret(value).apply((known) => (known === undefined ? known : pulumi.secret(known)));
  return present as unknown as pulumi.Output<string>;
}

export function declareShell(name: string, args: LiveArgs, opts: pulumi.CustomResourceOptions): k8s.core.v1.Secret {
  // Of a login, either half is enough.
  const required = args.type === BASIC_AUTH ? [args.data.password ? "password" : "username"] : REQUIRED[args.type];
  const data = required && Object.fromEntries(required.map((key) => [key, args.data[key] as pulumi.Output<string>]));
  const shell = { metadata: { name: args.name, namespace: args.namespace }, type: args.type, data };
  return new k8s.core.v1.Secret(
    ...transformed(args.transform?.secret, `${name}-secret`, shell, { ...opts, ignoreChanges: ["data"] }),
  );
}

export function declareContent(
  name: string,
  args: LiveArgs,
  opts: pulumi.CustomResourceOptions,
): k8s.core.v1.SecretPatch {
  const { namespace, labels, annotations } = args;
  const patch = {
    metadata: { name: args.name, namespace, labels, annotations },
    data: mapValues(args.data, unlessAbsent),
  };
  // Giving up the fields on delete would empty a Secret that was taken over, and one that was not goes with its shell.
  const [child, edited, options] = transformed(args.transform?.content, `${name}-content`, patch, {
    ...opts,
    retainOnDelete: true,
  });
  // The SDK wraps `data` in one output, so a preview would show every key as changing when one does.
  const byKey: pulumi.ResourceTransformation = ({ props, opts }) => ({ props: { ...props, data: edited.data }, opts });
  return new k8s.core.v1.SecretPatch(child, edited, {
    ...options,
    transformations: [byKey, ...(options.transformations ?? [])],
  });
}
