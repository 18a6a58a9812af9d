// The rules that span the entries of a config's `s3` section.
import { type Problem, under } from "../core/errors";
import { entryKey, scopedName } from "../core/names";
import { duplicates, needsNamespace } from "../core/schema/suggest";
import type { BucketEntry } from "./bucket-schema";
import { classUses } from "./kubernetes/secret-classes";
import { BUCKET_NAME_RULE, isBucketName, SUFFIX_LENGTH } from "./names";
import { expandTemplate, findConnection, referenceOf } from "./references";
import type { S3Section } from "./schema";

interface Config {
  name: string;
  environment: string;
  namespace?: string;
  s3: S3Section;
}

/** The problem with a bucket's name, if it is plain. `base` is the name before any generated suffix. */
export function checkBucketName(base: unknown, generated: boolean | undefined): Problem[] {
  if (typeof base !== "string" || isBucketName(generated ? base + "-".padEnd(SUFFIX_LENGTH, "0") : base)) return [];
  const suffix = generated ? `, with its suffix of ${SUFFIX_LENGTH} characters,` : "";
  const message = `the bucket's name "${base}"${suffix} ${BUCKET_NAME_RULE}`;
  return [{ path: ["bucketName"], message, fix: "set bucketName to a name that fits" }];
}

/** The problems of something that needs a cluster, and has no namespace. */
export function checkNeedsNamespace(
  spec: { namespace?: unknown; claim?: unknown },
  stackable: boolean | undefined,
): Problem[] {
  if (spec.namespace !== undefined) return [];
  return [
    ...(stackable ? [needsNamespace([], "a Stackable resource needs")] : []),
    ...(spec.claim ? [needsNamespace(["claim"], "a claim needs")] : []),
    ...classUses(spec).map(({ name, path }) => ({
      ...needsNamespace(path, `reading the secret class "${name}" needs`),
      missing: name,
    })),
  ];
}

/** `stores` name the services that serve as connections, in any namespace. */
export function checkS3(
  { name: cloud, environment, namespace, s3 }: Config,
  stores: readonly string[] = [],
): Problem[] {
  const placed = <T extends { namespace?: unknown }>(entry: T): T => ({
    ...entry,
    namespace: entry.namespace ?? namespace,
  });
  const identity = (entry: { name: string; namespace?: unknown }): string => entryKey(entry, namespace);
  const connections = s3.connections.map(placed);
  const classes = new Map(s3.secretClasses.map((entry) => [identity(entry), entry]));

  const checkClasses = (entry: { namespace?: unknown; claim?: unknown }): Problem[] => {
    const declared = (name: string) => classes.get(identity({ name, namespace: entry.namespace }));
    const lacking = classUses(entry).flatMap(({ name, wants, path }) => {
      const found = declared(name);
      const [wanted, other] = wants === "ca" ? [found?.ca, found?.accessKey] : [found?.accessKey, found?.ca];
      if (wanted !== undefined || other === undefined) return [];
      const keys = wants === "ca" ? "ca" : "accessKey and secretKey";
      return [{ path, message: `the secret class "${name}" has no ${keys}`, fix: `give it ${keys}, or name another` }];
    });
    const hasValues = (name = ""): boolean => (declared(name)?.accessKey ?? declared(name)?.ca) !== undefined;
    return [...lacking, ...checkNeedsNamespace(entry, s3.stackable).filter(({ missing }) => !hasValues(missing))];
  };

  const names = new Set<string>();
  const stored = new Map<string, string>();
  const checkBucket = (bucket: BucketEntry): Problem[] => {
    const problems = checkClasses(bucket);
    const reference = bucket.connection && referenceOf(bucket.connection);
    const services = stores.map((name) => ({ name, namespace: bucket.namespace }));
    const found = reference && findConnection(reference, bucket.namespace, [...connections, ...services]);
    if (found && "message" in found) problems.push(found);
    const misnamed = (message: string): Problem[] => [...problems, { path: ["name"], message, fix: "rename it" }];
    if (bucket.name.length > 63) return misnamed(`"${bucket.name}" is longer than 63 characters`);
    if (names.has(identity(bucket))) return misnamed(`another bucket is already named "${bucket.name}"`);
    names.add(identity(bucket));
    if (bucket.claim?.existing) return problems;
    const bucketName = bucket.bucketName ?? scopedName({ cloud, environment }, bucket.name);
    problems.push(...checkBucketName(bucketName, bucket.generateName));
    if (reference && bucket.mode !== "reference" && !bucket.generateName && typeof bucketName === "string") {
      const place = `${identity({ name: reference, namespace: bucket.namespace })}/${bucketName}`;
      const message = `"${stored.get(place)}" already manages the bucket "${bucketName}"`;
      if (stored.has(place))
        problems.push({ path: ["bucketName"], message, fix: 'give one of them "mode: reference"' });
      stored.set(place, bucket.name);
    }
    return problems;
  };

  return under(
    ["s3"],
    [
      ...duplicates(["connections"], "connection", s3.connections, identity),
      ...s3.connections.flatMap(({ name }, index) => {
        const message = `the service "${name}" already provides a connection of that name`;
        return stores.includes(name) ? [{ path: ["connections", index, "name"], message, fix: "rename it" }] : [];
      }),
      ...duplicates(["secretClasses"], "secret class", s3.secretClasses, identity),
      ...connections.flatMap((entry, index) => under(["connections", index], checkClasses(entry))),
      ...s3.buckets.flatMap((entry, index) => under(["buckets", index], checkBucket(placed(entry)))),
      ...s3.templates.flatMap((entry, index) =>
        under(["templates", index], expandTemplate(placed(entry)).flatMap(checkBucket)),
      ),
    ],
  );
}
