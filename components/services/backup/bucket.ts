// The rules for the bucket that a config names for its backups.
import type { Problem } from "../../core/errors";
import { entryKey, scopedName } from "../../core/names";
import { dangling } from "../../core/schema/suggest";
import type { HostConfig } from "../../hosts/schema";
import type { BucketEntry } from "../../s3/bucket-schema";
import { bucketsOf, findConnection, referenceOf, resolveBucket } from "../../s3/references";
import type { HasData, ServiceConfig, ServicesConfig } from "../contract";
import { planBackups } from "./plan";

export const NEEDS_TLS = {
  message: "is reached by plain HTTP, but pgBackRest needs TLS to S3",
  fix: "use an https connection; for a private CA, give it under tls.ca",
};
export const NEEDS_KEYS = {
  message: "has no credentials",
  fix: "give the bucket or its connection keys that may write",
};

/** The bucket that a provider of type `backup_s3` names, if the config has both. */
export function backupBucketOf({ providers = [], s3, namespace }: ServicesConfig): BucketEntry | undefined {
  const wanted = providers.find(({ type }) => type === "backup_s3")?.bucket;
  return bucketsOf(s3).find((bucket) => entryKey(bucket, namespace) === wanted);
}

/** The name of the service that holds the bucket, and so cannot back up to it. */
export function holderOf({ services = [] }: ServicesConfig, bucket?: BucketEntry): string | undefined {
  const reference = bucket?.connection && referenceOf(bucket.connection);
  return services.find(({ type, name }) => type === "s3" && name === reference)?.name;
}

function accessProblems(bucket: BucketEntry, { s3, namespace }: ServicesConfig): Omit<Problem, "path">[] {
  if (!bucket.connection) return bucket.claim?.tls === "none" ? [NEEDS_TLS] : [];
  const placed = { ...bucket, connection: bucket.connection, namespace: bucket.namespace ?? namespace };
  const connections = (s3?.connections ?? []).map((entry) => ({ ...entry, namespace: entry.namespace ?? namespace }));
  const reference = referenceOf(bucket.connection);
  // That is a service, which has TLS and keys, or else a mistake with an error of its own.
  if (reference && "message" in findConnection(reference, placed.namespace, connections)) return [];
  const { url, tls, credentials } = resolveBucket(placed, connections).connection;
  const plain = tls === "none" || (typeof url === "string" && /^http:/i.test(url));
  return [...(plain ? [NEEDS_TLS] : []), ...(credentials === "anonymous" ? [NEEDS_KEYS] : [])];
}

/** A store in the platform cannot have the only backups of the volume that it is on. */
function holderProblems(bucket: BucketEntry, config: ServicesConfig, hasData: HasData): Omit<Problem, "path">[] {
  const services = (config.services ?? []) as readonly (ServiceConfig & Partial<HostConfig>)[];
  const holder = services.find(({ name }) => name === holderOf(config, bucket));
  if (!holder || config.providers?.some(({ type }) => type === "backup_local")) return [];
  const backedUp = services.filter(
    (it) => (hasData(it) ?? !it.stateless) && planBackups(it, config.hosts?.backup).enabled,
  );
  const kept = `is stored in the service "${holder.name}"`;
  if (backedUp.includes(holder)) {
    const fix = "add the provider backup_local for that service, or use a bucket elsewhere";
    return [{ message: `${kept}, which cannot back up to itself`, fix }];
  }
  const neighbour = backedUp.find(({ server }) => server !== undefined && server === holder.server);
  if (!neighbour) return [];
  return [
    {
      message: `${kept} on the server "${holder.server}", so "${neighbour.name}" would have its only backups on the same volume as its data`,
      fix: "add the provider backup_local, put one of the two on another server, or use a bucket elsewhere",
    },
  ];
}

/** The problems with the `bucket` of a provider of type `backup_s3`. */
export function checkBackupBucket(name: string, config: ServicesConfig, hasData: HasData): Problem[] {
  const bucket = backupBucketOf(config);
  if (!bucket) {
    const known = bucketsOf(config.s3).map((entry) => entryKey(entry, config.namespace));
    return [{ ...dangling(["bucket"], "bucket", name, known), missing: name }];
  }
  const problems = accessProblems(bucket, config);
  if ((bucket.onDelete ?? "retain") !== "retain") {
    problems.push({
      message: `has "onDelete: ${bucket.onDelete}", but backups must outlive the stack`,
      fix: "remove that",
    });
  }
  const start = `${scopedName({ cloud: config.name, environment: config.environment })}-`;
  const reaches = (prefix: unknown): boolean =>
    typeof prefix !== "string" || start.startsWith(prefix) || prefix.startsWith(start);
  if (bucket.expiry?.some(({ after, prefix }) => after !== undefined && reaches(prefix))) {
    problems.push({
      message: "has an expiry rule, which would delete parts of backups that are still needed",
      fix: "remove the rule, and set backup.retention",
    });
  }
  problems.push(...holderProblems(bucket, config, hasData));
  return problems.map(({ message, fix }) => ({ path: ["bucket"], message: `the bucket "${name}" ${message}`, fix }));
}
