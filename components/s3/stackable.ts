// Stackable's custom resources.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { declareSecret, type LiveSecret } from "../core/in-place";
import { shorten } from "../core/names";
import { owned } from "../core/kubernetes";
import { compact } from "../core/values";
import { endpointOf } from "./access";
import type { ConnectionSpec } from "./connection-schema";
import {
  CLASS_LABEL,
  CLASS_NAME_LIMIT,
  SECRET_CLASS_SPEC,
  STACKABLE_SECRETS,
  stackableConnection,
} from "./stackable-resolve";

export interface ClassSecret {
  className: pulumi.Input<string>;
  secretName: pulumi.Input<string>;
  namespace: pulumi.Input<string>;
  labels: Record<string, pulumi.Input<string>>;
  accessKey?: pulumi.Input<string>;
  secretKey?: pulumi.Input<string>;
  ca?: pulumi.Input<string>;
}

/** The Secret behind a class. Its name is fixed: of two Secrets with one class label, Stackable would take the first. */
export function declareClassSecret(name: string, args: ClassSecret, opts: pulumi.CustomResourceOptions): LiveSecret {
  const { className, secretName, namespace, labels, accessKey, secretKey, ca } = args;
  const metadata = {
    name: secretName,
    namespace,
    labels: { ...labels, [CLASS_LABEL]: className },
    annotations: owned<string>(),
  };
  const stringData = compact({ accessKey, secretKey, "ca.crt": ca }) as Record<string, pulumi.Input<string>>;
  return declareSecret(name, { metadata, stringData }, opts);
}

export function declareSecretClass(
  name: string,
  { className, labels }: Pick<ClassSecret, "className" | "labels">,
  opts: pulumi.CustomResourceOptions,
): k8s.apiextensions.CustomResource {
  const args = {
    apiVersion: STACKABLE_SECRETS,
    kind: "SecretClass",
    metadata: { name: className, labels, annotations: owned<string>() },
  };
  return new k8s.apiextensions.CustomResource(name, { ...args, spec: SECRET_CLASS_SPEC }, opts);
}

/**
 * A connection as Stackable's spec. Stackable takes keys and CAs only through secret classes, so each that is given by
 * value gets a class of its own. Classes are cluster-wide, so their names start with the namespace.
 */
export function declareConnectionSpec(
  name: string,
  connection: ConnectionSpec,
  { objectName, namespace, labels }: { objectName: string } & Pick<ClassSecret, "namespace" | "labels">,
  opts: pulumi.CustomResourceOptions,
): pulumi.Output<object> {
  const classFor = (kind: string, given: ConnectionSpec["credentials" | "tls"]): pulumi.Input<string> | undefined => {
    if (typeof given !== "object") return undefined;
    const { secretClass, ...values } = given;
    if (secretClass) return secretClass;
    const className = pulumi.output(namespace).apply((ns) => shorten(`${ns}-${objectName}-${kind}`, CLASS_NAME_LIMIT));
    const secretName = `${objectName}-class-${kind}`;
    declareClassSecret(`${name}-stackable-${kind}`, { className, secretName, namespace, labels, ...values }, opts);
    return declareSecretClass(`${name}-stackable-${kind}-class`, { className, labels }, opts).metadata.name;
  };
  const classes = { keys: classFor("keys", connection.credentials), ca: classFor("ca", connection.tls) };
  return pulumi
    .output({ endpoint: endpointOf(connection), classes })
    .apply(({ endpoint, classes }) => stackableConnection(endpoint, classes));
}
