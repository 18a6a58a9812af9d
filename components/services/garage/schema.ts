import { z } from "zod";
import { type Problem, under } from "../../core/errors";
import { domainFault } from "../../core/schema/domain-name";
import {
  certificatePem,
  checked,
  duration,
  input,
  name,
  object,
  textWhere,
  textWithout,
} from "../../core/schema/parts";
import { duplicates } from "../../core/schema/suggest";
import { entryShape, variableName } from "../../hosts/schema";
import { corsRules } from "../../s3/cors";
import { BUCKET_NAME_RULE, isBucketName } from "../../s3/names";
import { revision, rotationShape, storeComponentShape, storeShape } from "../store-schema";

const accessKey = object({
  /** Tells the key from the bucket's others. */
  name,
  /**
   * Whether it may change the bucket's settings, and delete it.
   * @default false
   */
  owner: z.boolean().default(false),
  /**
   * Whether it may list and get objects.
   * @default false
   */
  read: z.boolean().default(false),
  /**
   * Whether it may put and delete objects.
   * @default false
   */
  write: z.boolean().default(false),
  /** Any text. Changing it replaces this key's id and secret. */
  revision: revision.optional(),
});

// Garage finds a website's bucket by an alias that is the domain.
const publicDomain = textWithout((domain) => {
  const rule =
    "must be a domain name that Garage takes for a bucket's: of at most 63 characters, and not starting with xn--";
  return domainFault(domain) ?? (isBucketName(domain) ? undefined : { rule, fix: "write it like assets.example.org" });
});

const bucket = object({
  /** The bucket's name in the store. */
  name: textWhere(isBucketName, BUCKET_NAME_RULE, "use a name such as uploads"),
  /**
   * Whether anyone may get its objects, at `https://<name>.s3-web.<server>.<rootDomain>`.
   * @default false
   */
  publicAccess: z.boolean().default(false),
  /** Further domains at which it is public. Point them at the server yourself. */
  publicAccessDomains: z.array(publicDomain).default([]),
  /** Which sites' pages may use the bucket, as for uploads from a browser. Left out, Croft leaves its rules alone. */
  cors: corsRules.optional(),
  /** Keys for this bucket alone. */
  accessKeys: z.array(accessKey).default([]),
  /**
   * What removing the entry does: `retain` the bucket and close it, or `delete` it if it is empty.
   * @default retain
   */
  onDelete: z.enum(["retain", "delete"]).default("retain"),
});

const oneLine = z.string().refine((value) => !/[\0\r\n]/.test(value), {
  error: "cannot hold a line break or a NUL character",
  params: { fix: "write it on one line" },
});

const garageShape = {
  ...storeShape,
  /** When its keys change. */
  rotation: object({
    ...rotationShape,
    /**
     * How long the old key of its connection, or of an entry of `accessKeys`, goes on working, for pods and people.
     * @default until the services of its group have been released
     */
    overlap: duration.optional(),
  }).default({}),
  /** The buckets. */
  buckets: z.array(bucket).default([]),
  /**
   * The root certificate of the ACME server's CA, in PEM form, for those who use the service's connection.
   * @default the public CAs
   */
  ca: input(certificatePem).optional(),
  /** Environment variables of Garage's process. The platform's do not apply, so that they restart no store. */
  environmentVars: z.record(variableName, input(oneLine)).default({}),
};

export type GarageConfig = z.output<z.ZodObject<typeof garageShape>>;
export type BucketConfig = z.output<typeof bucket>;

function checkBuckets({ buckets }: Pick<GarageConfig, "buckets">): Problem[] {
  const holders = new Map(buckets.map(({ name }) => [name, name]));
  const checkDomains = ({ name, publicAccess, publicAccessDomains }: BucketConfig): Problem[] =>
    publicAccessDomains.flatMap((domain, index) => {
      const path = ["publicAccessDomains", index];
      const holder = holders.get(domain) ?? name;
      holders.set(domain, holder);
      if (!publicAccess) return [{ path, message: "has no effect without publicAccess", fix: "set it to true" }];
      return holder === name ? [] : [{ path, message: `${domain} is a name of "${holder}" already`, fix: "remove it" }];
    });
  return [
    ...duplicates(["buckets"], "bucket", buckets),
    ...buckets.flatMap((entry, index) =>
      under(["buckets", index], [...duplicates(["accessKeys"], "key", entry.accessKeys), ...checkDomains(entry)]),
    ),
  ];
}

export function checkRootDomain({ rootDomain }: { rootDomain?: string }): Problem[] {
  if (rootDomain !== undefined) return [];
  const message = "an s3 service needs a rootDomain, for its names and certificates";
  return [{ path: [], message, fix: "set rootDomain to a zone at Hetzner DNS", missing: "rootDomain" }];
}

/** An entry of `services`. */
export const garageEntrySchema = checked(
  object({
    /** The S3 store Garage. */
    type: z.literal("s3"),
    ...garageShape,
    ...entryShape,
  }),
  checkBuckets,
);

export const garageServiceSchema = checked(object({ ...garageShape, ...storeComponentShape }), checkBuckets);
