// The ConfigMap and Secret that describe a store or bucket to pods, and the pod fragments that use them.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../../core/errors";
import {
  declareConfigMap,
  declareSecret,
  type LiveConfigMap,
  type LiveSecret,
  revisionOf,
} from "../../core/kubernetes/in-place";
import { digest, shorten } from "../../core/names";
import { type Transform, transformed } from "../../core/pulumi/transform";
import { canonicalJson } from "../../core/values";
import { handOut } from "../../core/withheld";
import type { S3Access } from "../access";
import { CA_KEY, KEY_NAMES, storeVariables } from "../variables";

import core = k8s.types.input.core.v1;

/** Ready-made parts of a pod. Use `env` or `envFrom`, and always the other three. */
export interface S3Workload {
  /** For the container: every variable, by reference. */
  env: pulumi.Output<core.EnvVar[]>;
  /** For the container: the same variables, from the whole ConfigMap and Secret. */
  envFrom: pulumi.Output<core.EnvFromSource[]>;
  /** For the container: the CA's certificate, where `AWS_CA_BUNDLE` points. Empty without a CA. */
  volumeMounts: core.VolumeMount[];
  /** For the pod: the volume behind that mount. */
  volumes: core.Volume[];
  /** For the pod template: a checksum that changes with the connection, so that its pods restart. */
  annotations: Record<string, pulumi.Output<string>>;
}

export interface PublishTransform {
  /** The ConfigMap that tells workloads where the store is. */
  configMap?: Transform<k8s.core.v1.ConfigMapArgs>;
  /** The Secret with the workloads' keys. */
  secret?: Transform<k8s.core.v1.SecretArgs>;
}

export interface Publication {
  /** The name of both objects. */
  objectName: string;
  metadata: Omit<k8s.types.input.meta.v1.ObjectMeta, "name">;
  access: S3Access;
  bucketName?: pulumi.Input<string>;
  transform?: PublishTransform;
}

export class Published {
  readonly configMap: LiveConfigMap;
  /** Has no keys for anonymous access, so that pods can refer to it all the same. */
  readonly secret: LiveSecret;
  readonly #variables: pulumi.Output<Record<string, string>>;
  readonly #caFolder: string;

  constructor(
    name: string,
    private readonly publication: Publication,
    opts: pulumi.CustomResourceOptions,
  ) {
    const { objectName, access, bucketName, transform } = publication;
    const metadata = { ...publication.metadata, name: objectName };
    this.#caFolder = `/etc/croft/${objectName}`;
    this.#variables = pulumi
      .output({ endpoint: access.endpoint, bucketName, pem: access.ca })
      .apply(({ endpoint, bucketName, pem }) =>
        storeVariables(endpoint, bucketName, pem === undefined ? pem : { pem, file: `${this.#caFolder}/ca.crt` }),
      );
    const keys = access.credentials;
    const stringData = keys && {
      [KEY_NAMES.accessKey]: keys.accessKey,
      [KEY_NAMES.secretKey]: handOut(keys.secretKey, `The Secret "${objectName}" would give pods`),
      [KEY_NAMES.sessionToken]: keys.sessionToken?.apply((token) => token || undefined) as pulumi.Input<string>,
    };
    this.configMap = declareConfigMap(
      ...transformed(transform?.configMap, `${name}-config`, { metadata, data: this.#variables }, opts),
    );
    this.secret = declareSecret(...transformed(transform?.secret, `${name}-keys`, { metadata, stringData }, opts));
  }

  /** Changes when the connection or its keys do. It follows the Secret's version, so it tells nothing of the keys. */
  get checksum(): pulumi.Output<string> {
    return pulumi.all([this.#variables, revisionOf(this.secret)]).apply((parts) => digest(canonicalJson(parts)));
  }

  workload(prefix: string): S3Workload {
    if (!/^([A-Za-z_]\w*)?$/.test(prefix))
      throw new CroftError(`"${prefix}" cannot start a variable's name. Use one such as LOGS_.`);
    const { objectName, access } = this.publication;
    const [configMap, secret] = [this.configMap.metadata.name, this.secret.metadata.name];
    const volume = shorten(objectName, 63);
    const temporary = pulumi.unsecret(pulumi.output(access.credentials?.sessionToken).apply(Boolean));
    const secretKeys = (withToken: boolean): string[] =>
      access.credentials ? Object.values(KEY_NAMES).filter((key) => withToken || key !== KEY_NAMES.sessionToken) : [];
    const given = prefix ? { prefix } : {};
    return {
      env: pulumi.all([this.#variables, temporary]).apply(([variables, withToken]) => [
        ...Object.keys(variables)
          .filter((key) => key !== CA_KEY)
          .map((key) => ({ name: prefix + key, valueFrom: { configMapKeyRef: { name: configMap, key } } })),
        ...secretKeys(withToken).map((key) => ({
          name: prefix + key,
          valueFrom: { secretKeyRef: { name: secret, key } },
        })),
      ]) as pulumi.Output<core.EnvVar[]>,
      envFrom: pulumi.output([
        { ...given, configMapRef: { name: configMap } },
        { ...given, secretRef: { name: secret } },
      ]),
      volumeMounts: access.ca ? [{ name: volume, mountPath: this.#caFolder, readOnly: true }] : [],
      volumes: access.ca
        ? [{ name: volume, configMap: { name: configMap, items: [{ key: CA_KEY, path: "ca.crt" }] } }]
        : [],
      annotations: { [`croft/${volume}`]: this.checksum },
    };
  }
}
