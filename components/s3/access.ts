import * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../core/errors";
import { objectId, readSecret, type SecretData } from "../core/kubernetes/objects";
import { provided } from "../core/pulumi/mocked";
import { placeholderCertificate, placeholderText } from "../core/pulumi/placeholders";
import { fromBase64, toBase64 } from "../core/text";
import { getOrAdd } from "../core/values";
import { regionIn } from "./api/region";
import type { ConnectionSpec } from "./connection-schema";
import { type ClassUse, withClasses } from "./kubernetes/secret-classes";
import { type Endpoint, managementOf, resolveEndpoint } from "./references";

/** Each is a secret. */
export interface S3Keys {
  accessKey: pulumi.Output<string>;
  secretKey: pulumi.Output<string>;
  /** For temporary keys. It is empty where the keys are read from a Secret that turns out to have none. */
  sessionToken?: pulumi.Output<string>;
}

/** All that a client needs to reach a store. */
export interface S3Access {
  endpoint: pulumi.Output<Endpoint>;
  /** The CA's certificate, where one is given. */
  ca?: pulumi.Output<string>;
  /** Absent for anonymous access. */
  credentials?: S3Keys;
}

export function endpointOf({ url, host, port, region, accessStyle, tls }: ConnectionSpec): pulumi.Output<Endpoint> {
  return pulumi.output({ url, host, port, region, accessStyle }).apply((address) => resolveEndpoint(address, tls));
}

/** The connection by which Croft itself reaches a store. An address that names no region, such as a tunnel's, keeps the store's. */
export function managedThrough(connection: ConnectionSpec): ConnectionSpec {
  const management = managementOf(connection);
  if (connection.management === undefined || connection.region !== undefined) return management;
  const region = pulumi
    .all([endpointOf(management), endpointOf(connection)])
    .apply(([own, shared]) => regionIn(own.host) ?? shared.region);
  return { ...management, region };
}

/** Undefined unless both keys are given. */
export function keysOf(given: Partial<Record<keyof S3Keys, pulumi.Input<string>>>): S3Keys | undefined {
  const { accessKey, secretKey, sessionToken } = given;
  if (!accessKey || !secretKey) return undefined;
  const keys = { accessKey: pulumi.secret(accessKey), secretKey: pulumi.secret(secretKey) };
  return sessionToken ? { ...keys, sessionToken: pulumi.secret(sessionToken) } : keys;
}

/** A connection's values, once its secret classes are filled in. */
export function accessOf(connection: ConnectionSpec): S3Access {
  const { tls, credentials } = connection;
  return {
    endpoint: endpointOf(connection),
    ca: typeof tls === "object" && tls.ca !== undefined ? pulumi.unsecret(pulumi.output(tls.ca)) : undefined,
    credentials: typeof credentials === "object" ? keysOf(credentials) : undefined,
  };
}

/** One key of a Secret, as text. `secret` names the Secret in the error for a missing key. */
export function secretValue(
  data: pulumi.Output<SecretData | undefined>,
  key: string,
  secret: string,
): pulumi.Output<string> {
  const placeholder = (key === "ca.crt" ? placeholderCertificate : placeholderText)(`${secret} ${key}`);
  return provided(data, { [key]: toBase64(placeholder) }).apply((values) => {
    const value = values?.[key];
    if (value) return fromBase64(value);
    throw new CroftError(`${secret} has no key "${key}" (it has: ${Object.keys(values ?? {}).join(", ") || "none"}).`);
  });
}

/** One key of a Secret, as text that is empty where the Secret lacks it. */
export function optionalValue(data: pulumi.Output<SecretData | undefined>, key: string): pulumi.Output<string> {
  return data.apply((values) => fromBase64(values?.[key] ?? "").trim());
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
    const { namespace, opts } = this;
    if (namespace === undefined) throw new CroftError(`Reading the secret class "${name}" needs a namespace.`);
    const read = () => readSecret(`${this.name}-class-${name}`, objectId(namespace, secretName), opts).data;
    const data = getOrAdd(this.#secrets, name, read);
    const value = (key: string): pulumi.Output<string> =>
      secretValue(data, key, `The Secret of the secret class "${name}"`);
    if (wants === "ca") return { ca: value("ca.crt") };
    const sessionToken = optionalValue(data, "sessionToken");
    return { accessKey: value("accessKey"), secretKey: value("secretKey"), sessionToken };
  }
}
