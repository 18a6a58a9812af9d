// Where a config would hand a key of the backups' bucket to a container or a pod.
import { holdsKey, KEEP_APART } from "../../core/backup-key-rule";
import { type Path, type Problem } from "../../core/errors";
import { entryKey } from "../../core/names";
import { SecretText } from "../../core/schema/deferred";
import { mapLeaves } from "../../core/values";
import type { HostConfig } from "../../hosts/schema";
import type { BucketEntry } from "../../s3/bucket-schema";
import type { ConnectionEntry, Credentials } from "../../s3/connection-schema";
import {
  bucketsOf,
  expandTemplate,
  findConnection,
  managementOf,
  referenceOf,
  resolveBucket,
} from "../../s3/references";
import type { SecretEntry } from "../../secrets/schema";
import type { ServicesConfig } from "../contract";
import type { ResolvedLink } from "../links/lookup";
import { backupBucketOf, holderOf } from "./bucket";

/** A value as the config writes it. An output has none, and is compared once it is known. */
const textOf = (value: unknown): string | undefined =>
  value instanceof SecretText ? value.toJSON() : typeof value === "string" ? value : undefined;

/** Tells keys apart: by the secret key's text, or else by what holds it. */
function keyOf(
  { s3, namespace }: ServicesConfig,
  credentials: Credentials | undefined,
  place: unknown,
): string | undefined {
  if (typeof credentials !== "object") return undefined;
  const { secretKey, secretClass: name } = credentials;
  if (secretKey !== undefined || name === undefined) return textOf(secretKey);
  const wanted = entryKey({ name, namespace: place }, namespace);
  const declared = s3?.secretClasses.find((entry) => entryKey(entry, namespace) === wanted);
  return textOf(declared?.secretKey) ?? `\${secretClass:${wanted}}`;
}

/** The key that a bucket's users get, and the one with which Croft manages it. */
function keysOf(config: ServicesConfig, bucket: BucketEntry): (string | undefined)[] {
  const namespace = bucket.namespace ?? config.namespace;
  const own = keyOf(config, bucket.credentials, namespace);
  const connections = (config.s3?.connections ?? []).map((entry) => ({
    ...entry,
    namespace: entry.namespace ?? config.namespace,
  }));
  const reference = bucket.connection && referenceOf(bucket.connection);
  if (!bucket.connection) return [own ?? `\${claim:${entryKey(bucket, config.namespace)}}`];
  if (reference && "message" in findConnection(reference, namespace, connections)) {
    return [bucket.credentials ? own : `\${service:${reference}}`, `\${service:${reference}}`];
  }
  const { connection } = resolveBucket({ ...bucket, connection: bucket.connection, namespace }, connections);
  return [connection, managementOf(connection)].map(({ credentials }) => keyOf(config, credentials, namespace));
}

function backupKeys(config: ServicesConfig): string[] {
  const bucket = backupBucketOf(config);
  const settings = [config.hosts, ...((config.services ?? []) as readonly Partial<HostConfig>[])].map(
    (entry) => entry?.backup,
  );
  const aws = config.providers?.find(({ type }) => type === "backup_aws_s3");
  return [
    ...(bucket ? keysOf(config, bucket) : []),
    ...[...settings.map((backup) => backup?.credentials?.secretKey), aws?.secretKey].map(textOf),
  ].filter((key) => key !== undefined);
}

/** The backups' bucket, and the connections and secret classes with its keys. They are not published, unless the config says so. */
export function withheldEntries(config: ServicesConfig): Record<"buckets" | "connections" | "classes", string[]> {
  const [bucket, keys] = [backupBucketOf(config), backupKeys(config)];
  const hasKey = ({ credentials, namespace = config.namespace }: ConnectionEntry): boolean =>
    keys.includes(keyOf(config, credentials, namespace) ?? "");
  return {
    classes: (config.s3?.secretClasses ?? [])
      .filter(({ secretKey }) => keys.includes(textOf(secretKey) ?? ""))
      .map((entry) => entryKey(entry, config.namespace)),
    buckets: bucket ? [entryKey(bucket, config.namespace)] : [],
    connections: (config.s3?.connections ?? []).filter(hasKey).map((entry) => entryKey(entry, config.namespace)),
  };
}

export function checkExposure(config: ServicesConfig, linksOf: (service: string) => ResolvedLink[]): Problem[] {
  const keys = backupKeys(config);
  if (keys.length === 0) return [];
  const { s3, services = [], namespace } = config;
  const withheld = withheldEntries(config);
  const backups = backupBucketOf(config);
  const problem = (path: Path, how: string): Problem => ({
    path,
    message: `${how} a key that can delete the backups`,
    fix: KEEP_APART,
  });
  const opens = (bucket: BucketEntry): boolean => keys.includes(keysOf(config, bucket)[0] ?? "");
  const isPublished = (entry: BucketEntry | ConnectionEntry, kind: keyof typeof withheld): boolean =>
    (entry.namespace ?? namespace) !== undefined &&
    (withheld[kind].includes(entryKey(entry, namespace))
      ? entry.publish === true
      : entry.publish !== false || s3?.stackable === true);
  const inBuckets = (path: Path, buckets: BucketEntry[]): Problem[] =>
    buckets
      .filter((bucket) => isPublished(bucket, "buckets") && opens(bucket))
      .slice(0, 1)
      .map(({ name }) => problem(path, `the Secret of the bucket "${name}" would give pods`));
  const anywhere = (path: Path, value: unknown): Problem[] => {
    const found: Problem[] = [];
    mapLeaves(value, (leaf, at) => {
      if (keys.some((key) => holdsKey(textOf(leaf), key)))
        found.push(problem([...path, ...at], "would give containers or pods"));
    });
    return found;
  };
  const linked = services.flatMap(({ name }) =>
    linksOf(name).flatMap(({ candidate }) => (candidate.section === "secrets" ? [candidate.entry] : [])),
  );
  const isHandedOut = (secret: SecretEntry): boolean =>
    (secret.namespace ?? namespace) !== undefined || linked.includes(secret.name);
  const exposed = new Set(bucketsOf(s3).flatMap((bucket) => (opens(bucket) ? [entryKey(bucket, namespace)] : [])));
  const leaks = ({ candidate: { section, entry, member } }: ResolvedLink): boolean =>
    section === "buckets"
      ? exposed.has(entry)
      : member !== undefined && entry === holderOf(config, backups) && member === backups?.bucketName;
  return [
    ...anywhere(["environmentVars"], config.environmentVars),
    ...(config.secrets ?? []).flatMap((secret, index) =>
      isHandedOut(secret) ? anywhere(["secrets", index], secret) : [],
    ),
    ...services.flatMap(({ name, environmentVars }, index) => [
      ...anywhere(["services", index, "environmentVars"], environmentVars),
      ...linksOf(name)
        .filter(leaks)
        .map((link) =>
          problem(["services", index, "links", link.index], `the link to ${link.id} would give the container`),
        ),
    ]),
    ...(s3?.buckets ?? []).flatMap((bucket, index) => inBuckets(["s3", "buckets", index], [bucket])),
    ...(s3?.templates ?? []).flatMap((entry, index) => inBuckets(["s3", "templates", index], expandTemplate(entry))),
    ...(s3?.connections ?? []).flatMap((entry, index) =>
      withheld.connections.includes(entryKey(entry, namespace)) && isPublished(entry, "connections")
        ? [problem(["s3", "connections", index, "publish"], "would give pods")]
        : [],
    ),
  ];
}
