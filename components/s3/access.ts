import * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../core/errors";
import { objectId, readSecret, type SecretData } from "../core/kubernetes";
import { fromBase64 } from "../core/text";
import { type ClassUse, withClasses } from "./classes-resolve";
import type { ConnectionSpec } from "./connection-schema";
import { type Endpoint, resolveEndpoint } from "./resolve";

/** All that a client needs to reach a store. */
export interface S3Access {
  endpoint: pulumi.Output<Endpoint>;
  /** The CA's certificate, where one is given. */
  ca?: pulumi.Output<string>;
  /** Absent for anonymous access. Both are secrets. */
  credentials?: { accessKey: pulumi.Output<string>; secretKey: pulumi.Output<string> };
}

export function endpointOf({ url, host, port, region, accessStyle, tls }: ConnectionSpec): pulumi.Output<Endpoint> {
  return pulumi.output({ url, host, port, region, accessStyle }).apply((address) => resolveEndpoint(address, tls));
}

/** A connection's values, once its secret classes are filled in. */
export function accessOf(connection: ConnectionSpec): S3Access {
  const { tls, credentials } = connection;
  const { accessKey, secretKey } = typeof credentials === "object" ? credentials : {};
  return {
    endpoint: endpointOf(connection),
    ca: typeof tls === "object" && tls.ca !== undefined ? pulumi.unsecret(pulumi.output(tls.ca)) : undefined,
    credentials:
      accessKey && secretKey ? { accessKey: pulumi.secret(accessKey), secretKey: pulumi.secret(secretKey) } : undefined,
  };
}

/** One key of a Secret, as text. `secret` names the Secret in the error for a missing key. */
export function secretValue(
  data: pulumi.Output<SecretData | undefined>,
  key: string,
  secret: string,
): pulumi.Output<string> {
  return data.apply((values) => {
    const value = values?.[key];
    if (value) return fromBase64(value);
    throw new CroftError(`${secret} has no key "${key}" (it has: ${Object.keys(values ?? {}).join(", ") || "none"}).`);
  });
}

/** Reads secret classes from the Secrets of one namespace, each once and only when its values are needed. */
export class ClassReader {
  readonly #secrets = new Map<string, pulumi.Output<SecretData>>();

  constructor(
    private readonly name: string,
    private readonly namespace: pulumi.Input<string> | undefined,
    private readonly opts: pulumi.CustomResourceOptions,
  ) {}

  /** A connection with the values of the classes that it names. */
  fill({ management, ...connection }: ConnectionSpec): ConnectionSpec {
    return withClasses(connection, (use) => this.values(use));
  }

  values({ name, wants }: Omit<ClassUse, "path">, secretName: string = name): object {
    if (this.namespace === undefined) throw new CroftError(`Reading the secret class "${name}" needs a namespace.`);
    const data =
      this.#secrets.get(name) ??
      readSecret(`${this.name}-class-${name}`, objectId(this.namespace, secretName), this.opts).data;
    this.#secrets.set(name, data);
    const value = (key: string): pulumi.Output<string> =>
      secretValue(data, key, `The Secret of the secret class "${name}"`);
    return wants === "ca" ? { ca: value("ca.crt") } : { accessKey: value("accessKey"), secretKey: value("secretKey") };
  }
}
