// Stackable's custom resources.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { type Problem, refuse } from "../../core/errors";
import { declareSecret, type LiveSecret } from "../../core/kubernetes/in-place";
import { owned } from "../../core/kubernetes/objects";
import { shorten } from "../../core/names";
import { compact } from "../../core/values";
import { endpointOf } from "../access";
import type { ConnectionSpec } from "../connection-schema";
import { CLASS_LABEL, stackableConnection } from "./stackable-specs";

/** Stackable's operators name a volume `<class>-s3-credentials`, which must fit 63 characters. */
const CLASS_NAME_LIMIT = 48;

/** Each pod finds the class's Secret in its own namespace, so a class never crosses namespaces either. */
const SECRET_CLASS_SPEC = { backend: { k8sSearch: { searchNamespace: { pod: {} } } } };

const NO_SESSION_TOKEN: Problem = {
  path: ["credentials", "sessionToken"],
  message: "cannot be passed to Stackable, whose products read only accessKey and secretKey",
  fix: "use permanent keys, or turn stackable off; temporary keys for Croft's own calls go under management",
};

export interface ClassSecret {
  className: pulumi.Input<string>;
  secretName: pulumi.Input<string>;
  namespace: pulumi.Input<string>;
  labels: Record<string, pulumi.Input<string>>;
  accessKey?: pulumi.Input<string>;
  secretKey?: pulumi.Input<string>;
  sessionToken?: pulumi.Input<string>;
  ca?: pulumi.Input<string>;
}

type Owner = { subject: string; objectName: string } & Pick<ClassSecret, "namespace" | "labels">;

/** The Secret behind a class. Its name is fixed: of two Secrets with one class label, Stackable would take the first. */
export function declareClassSecret(name: string, args: ClassSecret, opts: pulumi.CustomResourceOptions): LiveSecret {
  const { className, secretName, namespace, labels, accessKey, secretKey, ca } = args;
  const metadata = {
    name: secretName,
    namespace,
    labels: { ...labels, [CLASS_LABEL]: className },
    annotations: owned<string>(),
  };
  const sessionToken = args.sessionToken ? pulumi.output(args.sessionToken).apply((it) => it || undefined) : undefined;
  const stringData: pulumi.Inputs = compact({ accessKey, secretKey, sessionToken, "ca.crt": ca });
  return declareSecret(name, { metadata, stringData }, opts);
}

export function declareSecretClass(
  name: string,
  { className, labels }: Pick<ClassSecret, "className" | "labels">,
  opts: pulumi.CustomResourceOptions,
): k8s.apiextensions.CustomResource {
  const args = {
    apiVersion: "secrets.stackable.tech/v1alpha1",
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
  { subject, objectName, namespace, labels }: Owner,
  opts: pulumi.CustomResourceOptions,
): pulumi.Output<object> {
  const { credentials } = connection;
  const refuseToken = (token: unknown): void => refuse(subject, token ? [NO_SESSION_TOKEN] : []);
  const token = typeof credentials === "object" ? credentials.sessionToken : undefined;
  const checked =
    typeof token === "object" ? pulumi.unsecret(pulumi.output(token).apply(refuseToken)) : refuseToken(token);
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
    .output({ endpoint: endpointOf(connection), classes, checked })
    .apply(({ endpoint, classes }) => stackableConnection(endpoint, classes));
}
