import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

/** A Secret's data, still in base64, by key. */
export type SecretData = Record<string, string>;

/**
 * Reads a Secret that something else made. Its metadata, and the provider's copy of that, are kept secret too: `kubectl apply` copies the values into an
 * annotation.
 */
export function readSecret(
  name: string,
  id: pulumi.Input<string>,
  opts: pulumi.CustomResourceOptions,
): k8s.core.v1.Secret {
  return k8s.core.v1.Secret.get(name, id, { ...opts, additionalSecretOutputs: ["metadata", "__inputs"] });
}

/** The id by which the provider reads a namespaced object. */
export function objectId(namespace: pulumi.Input<string>, name: pulumi.Input<string>): pulumi.Output<string> {
  return pulumi.interpolate`${namespace}/${name}`;
}

/**
 * An object's annotations, with a fixed name for the manager of its fields. The provider would choose one at random and
 * keep it in the state, and an object that is adopted after the state is lost could then no longer be changed.
 */
export function owned<T>(annotations?: Record<string, T>): Record<string, T | string> {
  return { "pulumi.com/patchFieldManager": "pulumi-croft-object", ...annotations };
}
