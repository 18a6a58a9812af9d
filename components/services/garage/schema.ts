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
  /** The key's name, unique within the bucket. */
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
    "must be a domain name that Garage accepts as a bucket name: at most 63 characters, and not starting with xn--";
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
  /** Additional domains at which the bucket is public. Create their DNS records yourself. */
  publicAccessDomains: z.array(publicDomain).default([]),
  /**
   * The bucket's CORS rules: which websites may use it from a browser, such as for uploads. If omitted, Croft does not
   * change the rules.
   */
  cors: corsRules.optional(),
  /** Access keys that work only for this bucket. */
  accessKeys: z.array(accessKey).default([]),
  /**
   * What happens when the entry is removed: `retain` keeps the bucket and turns off public access, and `delete` deletes
   * it if it is empty.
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
  /** When the service's access keys are rotated. */
  rotation: object({
    ...rotationShape,
    /**
     * How long an old key of the service's connection or of `accessKeys` keeps working after a rotation, so that pods
     * and people can switch.
     * @default until the services in its group have been released
     */
    overlap: duration.optional(),
  }).default({}),
  /**
   * The buckets.
   * @example buckets: [{ name: "uploads" }, { name: "assets", publicAccess: true }]
   */
  buckets: z.array(bucket).default([]),
  /**
   * The PEM root certificate of the ACME server's CA. Clients of the service's connection use it to verify the store.
   * @default the public CAs
   */
  ca: input(certificatePem).optional(),
  /**
   * Environment variables of the Garage process. The top-level `environmentVars` do not apply, so changing them never
   * restarts Garage.
   */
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
