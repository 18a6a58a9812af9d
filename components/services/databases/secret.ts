import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { ValidationError } from "../../core/errors";
import { digest, scopeLabels, shorten, toLabel } from "../../core/names";
import { Component } from "../../core/pulumi/component";
import { after } from "../../core/pulumi/outputs";
import { scopeOf } from "../../core/pulumi/scope";
import { toBase64 } from "../../core/text";
import { mapValues } from "../../core/values";
import { declareContent, declareShell, type LiveArgs, PATCH_ANNOTATIONS } from "../../secrets/record/live";
import { PostgresqlService } from "../postgresql/service";
import { databaseSecretSchema } from "./schema";

import core = k8s.types.input.core.v1;

/** It is a valid variable name, as `envFrom` takes every key. */
const CA_KEY = "DATABASE_CA_CERT";

export interface DatabaseSecretArgs extends z.input<typeof databaseSecretSchema> {
  /** The PostgreSQL service. Its `allowFrom` must include the address range that pods connect from. */
  service: PostgresqlService;
  /** Changes the arguments of the resources that this component creates. */
  transform?: LiveArgs["transform"];
}

/** Ready-made parts of a pod. Use all four. */
export interface DatabaseWorkload {
  /** For the container: the `DATABASE_` variables. */
  envFrom: core.EnvFromSource[];
  /** For the container: the CA's certificate, where `DATABASE_URL` points. */
  volumeMounts: core.VolumeMount[];
  /** For the pod: the volume behind that mount. */
  volumes: core.Volume[];
  /** For the pod template: a checksum that changes with the Secret, so that its pods restart. */
  annotations: Record<string, pulumi.Output<string>>;
}

/**
 * A Kubernetes Secret with a login to a `PostgresqlService` and its CA, under the names that links use.
 *
 * @example
 * const db = new PostgresqlService("db", { databases: [{ name: "shop" }], allowFrom: ["10.0.200.0/24"] });
 * const { envFrom, volumes, volumeMounts, annotations } = new DatabaseSecret("shop", { service: db, namespace }).workload;
 */
export class DatabaseSecret extends Component {
  /** It waits until the Secret has its content. */
  readonly secretName: pulumi.Output<string>;
  readonly workload: DatabaseWorkload;
  readonly nodes: { secret: k8s.core.v1.Secret; content: k8s.core.v1.SecretPatch };

  constructor(name: string, args: DatabaseSecretArgs, opts?: pulumi.ComponentResourceOptions) {
    super("DatabaseSecret", name, opts);
    const { service, ...rest } = { ...args };
    const config = this.validate(databaseSecretSchema, rest, ["secret", "content"]);
    if (!(service instanceof PostgresqlService)) {
      const fix = "pass the component itself: names work only in a config";
      throw new ValidationError(this.subject, [{ path: ["service"], message: "must be a PostgresqlService", fix }]);
    }
    const { name: secretName = toLabel(name), caFile = `/etc/croft/${secretName}/ca.crt` } = config;
    const { overlap } = config;
    const own = { service: `pods~${toLabel(name)}`, name, parent: this, overlap, users: () => [this.nodes.content] };
    const login = service.login(config, caFile, overlap === undefined ? undefined : own);
    if ("message" in login) throw new ValidationError(this.subject, [login]);
    const variables = { ...login.variables, [CA_KEY]: service.ca };
    const live: LiveArgs = {
      name: secretName,
      namespace: config.namespace,
      type: "Opaque",
      labels: { ...config.labels, ...scopeLabels(scopeOf(config)) },
      annotations: { ...config.annotations, ...PATCH_ANNOTATIONS },
      data: mapValues<pulumi.Input<string>, pulumi.Output<string>>(variables, (value) =>
        pulumi.secret(value).apply(toBase64),
      ),
      transform: args.transform,
    };
    // A pod would start on an empty Secret, so there is none until the password works.
    const options = { parent: this, dependsOn: [login.step] };
    const secret = declareShell(name, live, options);
    const content = declareContent(name, { ...live, name: secret.metadata.name }, options);
    this.nodes = { secret, content };
    this.secretName = after([content], secretName);

    const volume = shorten(`${toLabel(secretName)}-ca`, 63);
    const items = [{ key: CA_KEY, path: "ca.crt" }];
    // It follows the Secret's version, so it tells nothing of the password.
    const checksum = content.metadata.apply(({ uid, resourceVersion }) => digest(`${uid} ${resourceVersion}`));
    this.workload = {
      envFrom: [{ secretRef: { name: this.secretName } }],
      volumeMounts: [{ name: volume, mountPath: caFile, subPath: "ca.crt", readOnly: true }],
      volumes: [{ name: volume, secret: { secretName: this.secretName, items } }],
      annotations: { [`croft/${shorten(`${toLabel(secretName)}-database`, 63)}`]: checksum },
    };
    this.registerOutputs({ secretName: this.secretName });
  }
}
