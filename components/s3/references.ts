import type { Unwrap } from "@pulumi/pulumi";
import { DAY, milliseconds } from "../core/duration";
import { type Problem, refuse } from "../core/errors";
import { entryKey } from "../core/names";
import { dangling } from "../core/schema/suggest";
import { unbracketed } from "../core/text";
import { compact } from "../core/values";
import { DEFAULT_REGION, regionIn } from "./api/region";
import type { BucketEntry, BucketTemplate, ConnectionChoice, ExpiryRule } from "./bucket-schema";
import type { ConnectionEntry, ConnectionSpec, Credentials, Tls } from "./connection-schema";
import { isUrl } from "./names";
import type { S3Section } from "./schema";

export type TlsMode = "none" | "unverified" | "webPki" | "ca";

/** Where a store is, with every default filled in. */
export interface Endpoint {
  /** Scheme, host and port, without the scheme's default port. The bucket is never in it. */
  url: string;
  /** The host name or address, with no brackets. */
  host: string;
  /** The TCP port. */
  port: number;
  /** The region that requests are signed for. */
  region: string;
  /** Whether a bucket's name goes in the path or in the host name. */
  accessStyle: "path" | "virtualHosted";
  /** Whether there is TLS, and how the certificate is checked. */
  tls: TlsMode;
}

/** What `resolveBucket` reads of a bucket. */
export interface BucketReference<Name> {
  bucketName?: Name;
  namespace?: unknown;
  connection: ConnectionChoice;
  credentials?: Credentials;
}

/** A bucket with its connection written out. That connection's credentials are the ones that workloads use. */
export interface InlinedBucket<Name> {
  bucketName: Name | undefined;
  connection: ConnectionSpec;
}

/** The name that a bucket refers to, unless its connection is inline. */
export function referenceOf(choice: ConnectionChoice): string | undefined {
  if (typeof choice === "string") return isUrl(choice) ? undefined : choice;
  return "reference" in choice ? choice.reference : undefined;
}

/** The connection that a name means in a namespace, or why there is none. */
export function findConnection<T extends { name: string; namespace?: unknown }>(
  name: string,
  namespace: unknown,
  connections: readonly T[],
): T | Problem {
  // A namespace that is still unknown might be any. The component compares the two once they are known.
  const mayMatch = (other: unknown): boolean =>
    other === namespace || (!!other && !!namespace && (typeof other === "object" || typeof namespace === "object"));
  const visible = connections.filter((connection) => mayMatch(connection.namespace));
  const found = visible.findLast((connection) => connection.name === name);
  if (found) return found;
  const known = visible.map((connection) => connection.name);
  const problem = dangling(["connection"], "connection", name, known);
  const elsewhere = connections.find((connection) => connection.name === name);
  if (!elsewhere) return problem;
  const place = typeof elsewhere.namespace === "string" ? `namespace "${elsewhere.namespace}"` : "another namespace";
  return {
    ...problem,
    fix: `"${name}" is in ${place}, and a reference cannot cross namespaces: declare it in this namespace too`,
  };
}

/** Only the fields that say how to reach a store. */
export function connectionFields(connection: ConnectionSpec): ConnectionSpec {
  const { url, host, port, region, accessStyle, tls, credentials, management } = connection;
  return compact({ url, host, port, region, accessStyle, tls, credentials, management });
}

function inline(bucket: BucketReference<unknown>, connections: readonly ConnectionEntry[]): ConnectionSpec {
  const choice = bucket.connection;
  const reference = referenceOf(choice);
  if (reference === undefined) {
    if (typeof choice === "string") return { url: choice };
    return "inline" in choice ? choice.inline : (choice as ConnectionSpec);
  }
  const found = findConnection(reference, bucket.namespace, connections);
  if ("message" in found) refuse("The bucket", [found]);
  return found as ConnectionEntry;
}

/**
 * Resolves any form of a bucket to the inlined one. Credentials are the bucket's, else the connection's, else
 * `"anonymous"`. Where the bucket's override the connection's, those stay on as `management.credentials`.
 *
 * @example resolveBucket({ bucketName: "logs", connection: "main" }, [{ name: "main", host: "s3.example.org" }])
 */
export function resolveBucket<Name>(
  bucket: BucketReference<Name>,
  connections: readonly ConnectionEntry[] = [],
): InlinedBucket<Name> {
  const connection = connectionFields(inline(bucket, connections));
  if (bucket.credentials && connection.credentials && connection.credentials !== "anonymous") {
    const { management } = connection;
    const given = typeof management === "string" ? { url: management } : management;
    connection.management = { ...given, credentials: given?.credentials ?? connection.credentials };
  }
  connection.credentials = bucket.credentials ?? connection.credentials ?? "anonymous";
  return { bucketName: bucket.bucketName, connection };
}

/** The connection by which Croft itself reaches a store. */
export function managementOf({ management, ...connection }: ConnectionSpec): ConnectionSpec {
  const own = compact(typeof management === "string" ? { url: management } : (management ?? {}));
  if (own.url !== undefined) {
    // Whether there is TLS is up to the URL. How it is checked carries over.
    const { host, port, tls, ...rest } = connection;
    const plain = typeof own.url === "string" && /^http:/i.test(own.url);
    return { ...rest, ...(plain || tls === "none" ? {} : { tls }), ...own };
  }
  return { ...connection, ...own };
}

/** Fills in a connection's address. A `host`, `port` or `tls` beside a URL overrides that part of it. */
export function resolveEndpoint(
  address: Unwrap<Omit<ConnectionSpec, "credentials" | "management" | "tls">>,
  tls?: Tls,
): Endpoint {
  const url = address.url === undefined ? undefined : new URL(address.url);
  const plain = tls === undefined ? url?.protocol === "http:" : tls === "none";
  const check = typeof tls === "object" ? "ca" : tls === "unverified" ? tls : "webPki";
  const standard = plain ? 80 : 443;
  const host = unbracketed(address.host ?? url?.hostname ?? "");
  const port = address.port ?? Number(url?.port || standard);
  return {
    url: `${plain ? "http" : "https"}://${host.includes(":") ? `[${host}]` : host}${port === standard ? "" : `:${port}`}`,
    host,
    port,
    region: address.region ?? regionIn(host) ?? DEFAULT_REGION,
    accessStyle: address.accessStyle ?? "path",
    tls: plain ? "none" : check,
  };
}

/** The buckets that a template stands for, named `<name>-<item>`. */
export function expandTemplate({ each, name, bucketName, ...shared }: BucketTemplate): BucketEntry[] {
  return each.map((item) =>
    compact({ ...shared, name: `${name}-${item}`, bucketName: bucketName?.replaceAll("{each}", item) }),
  );
}

/** A section's buckets, those of its templates included. */
export function bucketsOf(s3?: S3Section): BucketEntry[] {
  return [...(s3?.buckets ?? []), ...(s3?.templates ?? []).flatMap(expandTemplate)];
}

/** The section, with the buckets of these keys set to outlive the stack. */
export function retaining(
  s3: S3Section,
  keys: readonly (string | undefined)[],
  namespace: string | undefined,
): S3Section {
  const buckets = bucketsOf(s3).map((bucket) => {
    const managed = bucket.mode !== "reference" && !bucket.claim?.existing;
    return managed && keys.includes(entryKey(bucket, namespace)) ? { ...bucket, onDelete: "retain" as const } : bucket;
  });
  return { ...s3, buckets, templates: [] };
}

/** A lifecycle rule in the terms of the S3 API. */
export interface LifecycleRule {
  /** The start of the keys that it covers. */
  prefix: string;
  /** The age at which objects expire. */
  days?: number;
  /** How long an overwritten or deleted version is kept. */
  noncurrentDays?: number;
  /** How long an unfinished multipart upload is kept. */
  abortDays?: number;
  /** Set on a rule read from a store that says more than Croft can, so that it equals no declared rule. */
  foreign?: true;
}

export function resolveExpiry(rules: readonly Unwrap<ExpiryRule>[]): LifecycleRule[] {
  const days = (age?: string): number | undefined => (age === undefined ? age : milliseconds(age) / DAY);
  return rules.map((rule) =>
    compact({
      prefix: rule.prefix ?? "",
      days: days(rule.after),
      noncurrentDays: days(rule.oldVersionsAfter),
      abortDays: days(rule.unfinishedUploadsAfter),
    }),
  );
}
