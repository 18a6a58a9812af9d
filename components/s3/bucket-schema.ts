import { z } from "zod";
import { DAY, milliseconds } from "../core/duration";
import type { Problem } from "../core/errors";
import { checked, dnsName, duration, exclusive, input, name, object, textWhere } from "../core/schema/parts";
import {
  accessStyle,
  componentShape,
  credentials,
  inlineConnection,
  publishShape,
  region,
  tls,
} from "./connection-schema";
import { corsRules } from "./cors";
import { BUCKET_NAME_RULE, isBucketName, isEndpointUrl, isUrl } from "./names";

const days = duration.refine((value) => milliseconds(value) % DAY === 0, {
  error: "must be whole days, because S3 counts only days",
  params: { fix: "write it like 30d" },
  when: ({ issues }) => issues.length === 0,
});

const expiryRule = checked(
  object({
    /**
     * The key prefix of the objects that the rule applies to.
     * @default the whole bucket
     */
    prefix: input(z.string()).optional(),
    /** The age at which objects expire. */
    after: input(days).optional(),
    /** How long an overwritten or deleted version is kept. */
    oldVersionsAfter: input(days).optional(),
    /** How long an unfinished multipart upload is kept. */
    unfinishedUploadsAfter: input(days).optional(),
  }),
  ({ prefix, ...ages }) =>
    Object.values(ages).some(Boolean)
      ? []
      : exclusive(ages, ["after", "oldVersionsAfter", "unfinishedUploadsAfter"], true),
);

const claim = checked(
  object({
    /** Declares an ObjectBucketClaim in this storage class. */
    storageClass: input(dnsName).optional(),
    /** The name of an existing ObjectBucketClaim to use. */
    existing: input(dnsName).optional(),
    /**
     * How to verify the store's certificate, or `none` for plain HTTP. A claim does not say whether the store uses TLS.
     */
    tls,
    /**
     * Whether the bucket's name goes in the path or in the host name.
     * @default "path"
     */
    accessStyle: accessStyle.optional(),
    /**
     * The region that requests are signed for.
     * @default the claim's, or else as for a connection
     */
    region: input(region).optional(),
    /** Passed to the provisioner, such as `maxSize`. */
    additionalConfig: z.record(z.string(), input(z.string())).optional(),
    /**
     * How long to wait until the claim is bound.
     * @default "5m"
     */
    timeout: duration.optional(),
  }),
  (value) => [
    ...exclusive(value, ["storageClass", "existing"], true),
    ...exclusive(value, ["existing", "additionalConfig"]),
  ],
);

const connectionName = textWhere(
  (value) => (isUrl(value) ? isEndpointUrl(value) : name.safeParse(value).success),
  "must be a connection's name, or an http or https URL with no path, query or password",
  "write it like main or https://s3.example.org",
);

const connectionChoice = z.union([
  connectionName,
  inlineConnection,
  object({
    /** A connection's name, in Stackable's form. */
    reference: name,
  }),
  object({
    /** A connection's fields, in Stackable's form. */
    inline: inlineConnection,
  }),
]);

const bucketShape = {
  /** The S3 store that has the bucket: a connection's name, a URL, or a connection's fields. */
  connection: connectionChoice.optional(),
  /** An ObjectBucketClaim that provides the bucket. Use it instead of `connection`. */
  claim: claim.optional(),
  /**
   * The bucket's name in the store.
   * @default `<cloud>-<environment>-<name>`
   * @example bucketName: "acme-uploads"
   */
  bucketName: input(textWhere(isBucketName, BUCKET_NAME_RULE, "use a name such as acme-uploads")).optional(),
  /**
   * Whether to add a random suffix to the bucket's name. The suffix is generated once and never changes.
   * @default false
   */
  generateName: z.boolean().optional(),
  /** The credentials that workloads use for this bucket, instead of the connection's. */
  credentials: credentials.optional(),
  /**
   * `create` creates the bucket, `adopt` takes over an existing bucket, and `reference` uses an existing bucket without
   * managing it.
   * @default "create"
   */
  mode: z.enum(["create", "adopt", "reference"]).optional(),
  /** Whether the store keeps old versions of objects. If omitted, Croft does not change the setting. */
  versioning: input(z.boolean()).optional(),
  /**
   * The bucket's lifecycle rules. They replace all existing rules. If omitted, Croft does not change the rules.
   * @example expiry: [{ prefix: "tmp/", after: "7d" }]
   */
  expiry: z.array(expiryRule).optional(),
  /**
   * The bucket's CORS rules: which websites may use it from a browser, such as for uploads. If omitted, Croft does not
   * change the rules.
   * @example cors: [{ origins: ["https://shop.example.org"] }]
   */
  cors: corsRules.optional(),
  /**
   * What happens to the bucket when its resource is deleted: `delete` deletes it if it is empty, `empty` deletes its
   * objects too, and `retain` keeps it.
   * @default "delete", but "retain" for an adopted bucket
   * @example onDelete: "retain"
   */
  onDelete: z.enum(["delete", "empty", "retain"]).optional(),
  /**
   * Whether Pulumi refuses to delete the bucket.
   * @default true
   */
  protect: z.boolean().optional(),
  ...publishShape,
};

function checkBucket(
  value: Omit<z.output<z.ZodObject<typeof bucketShape>>, "bucketName"> & { bucketName?: unknown },
): Problem[] {
  const problems = exclusive(value, ["connection", "claim"], true);
  const forbid = (keys: readonly (keyof typeof value)[], why: string): void => {
    for (const key of keys.filter((key) => value[key] !== undefined)) {
      problems.push({ path: [key], message: `has no effect, as ${why}`, fix: "remove it" });
    }
  };
  if (value.claim) {
    forbid(["mode", "versioning", "expiry", "cors"], "the claim's provisioner manages the bucket");
    if (value.claim.existing) forbid(["bucketName", "generateName", "onDelete"], "the claim is made elsewhere");
    else if (value.onDelete === "empty") forbid(["onDelete"], "the storage class decides what becomes of the objects");
  } else if (value.mode === "reference") {
    forbid(["versioning", "expiry", "cors", "onDelete", "generateName"], "Croft does not touch a referenced bucket");
  } else if (value.mode === "adopt") {
    forbid(["generateName"], "an adopted bucket has its name already");
  }
  return problems;
}

export const bucketArgs = checked(object({ ...bucketShape, ...componentShape }), checkBucket);
export const bucketEntry = checked(
  object({
    /** The name that links, scans and backups use for the bucket. Its Kubernetes objects are named after it. */
    name,
    ...bucketShape,
  }),
  checkBucket,
);

export const bucketTemplate = checked(
  object({
    /** The prefix of the buckets' names. Each bucket is named `<name>-<item>`. */
    name,
    /** A list of items. Croft declares one bucket for each. */
    each: z.array(name),
    ...bucketShape,
    /**
     * The pattern of the buckets' names in the store. `{each}` is replaced by the item.
     * @default `<cloud>-<environment>-<name>-<item>`
     */
    bucketName: textWhere(/\{each\}/, "must hold {each}", "write it like acme-{each}-data").optional(),
  }),
  checkBucket,
);

export type ConnectionChoice = z.output<typeof connectionChoice>;
export type BucketEntry = z.output<typeof bucketEntry>;
export type BucketTemplate = z.output<typeof bucketTemplate>;
export type BucketSpec = z.output<typeof bucketArgs>;
export type Claim = z.output<typeof claim>;
export type ExpiryRule = z.output<typeof expiryRule>;

/** A bucket's arguments, with what follows from them. */
export interface ResolvedBucket extends BucketSpec {
  name: string;
  /** Its name in the store, or the start of a generated one. */
  baseName: NonNullable<BucketSpec["bucketName"]>;
  onDelete: NonNullable<BucketSpec["onDelete"]>;
  /** The options of the resource that holds its data. */
  lifecycle: { retainOnDelete?: boolean; protect?: boolean };
}
