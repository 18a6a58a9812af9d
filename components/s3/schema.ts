import { z } from "zod";
import { certificatePem, checked, dnsName, input, name, object, secretText } from "../core/schema/parts";
import { bucketEntry, bucketTemplate } from "./bucket-schema";
import { checkKeys, connectionEntry, sessionToken } from "./connection-schema";

const secretClassShape = {
  /** The access key's id. */
  accessKey: secretText.optional(),
  /** The secret access key. */
  secretKey: secretText.optional(),
  /** The token that temporary keys come with. Empty means none. */
  sessionToken: sessionToken.optional(),
  /** A CA's certificate, in PEM form. */
  ca: input(certificatePem).optional(),
  /**
   * The name of the Secret that holds these. With no values given, that Secret must exist, and is read.
   * @default the class's name
   */
  secretName: dnsName.optional(),
  /** The Kubernetes namespace. In a config it defaults to the platform's. */
  namespace: input(name).optional(),
};

export const s3Section = object({
  /**
   * Whether to emit Stackable's S3Connection, S3Bucket and SecretClass resources too.
   * @default false
   */
  stackable: z.boolean().default(false),
  /** Stores, by name. */
  connections: z.array(connectionEntry).default([]),
  /** Buckets, by name. */
  buckets: z.array(bucketEntry).default([]),
  /** Many buckets from one declaration. */
  templates: z.array(bucketTemplate).default([]),
  /** Keys and CA certificates under a name. */
  secretClasses: z
    .array(
      checked(
        object({
          /** What `secretClass` calls it. */
          name,
          ...secretClassShape,
        }),
        checkKeys,
      ),
    )
    .default([]),
});

export type S3Section = z.output<typeof s3Section>;
export type SecretClassEntry = S3Section["secretClasses"][number];
