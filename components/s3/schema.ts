import { z } from "zod";
import { certificatePem, checked, dnsName, input, name, object, secretText } from "../core/schema/parts";
import { bucketEntry, bucketTemplate } from "./bucket-schema";
import { checkKeys, connectionEntry, sessionToken } from "./connection-schema";

const secretClassShape = {
  /** The access key's id. */
  accessKey: secretText.optional(),
  /** The secret access key. */
  secretKey: secretText.optional(),
  /** The session token of temporary keys. An empty string means no token. */
  sessionToken: sessionToken.optional(),
  /** A CA's certificate, in PEM form. */
  ca: input(certificatePem).optional(),
  /**
   * The name of the Secret that holds the class's values. If the class gives no values, the Secret must already exist,
   * and Croft reads it.
   * @default the class's name
   */
  secretName: dnsName.optional(),
  /** The Kubernetes namespace. In a config it defaults to the platform's. */
  namespace: input(name).optional(),
};

export const s3Section = object({
  /**
   * Whether to also create Stackable's S3Connection, S3Bucket and SecretClass resources.
   * @default false
   */
  stackable: z.boolean().default(false),
  /** Connections to S3 stores. */
  connections: z.array(connectionEntry).default([]),
  /** S3 buckets. */
  buckets: z.array(bucketEntry).default([]),
  /** Bucket templates. Each declares several buckets with the same settings. */
  templates: z.array(bucketTemplate).default([]),
  /** Named sets of S3 keys and CA certificates, which connections refer to with `secretClass`. */
  secretClasses: z
    .array(
      checked(
        object({
          /** The name that `secretClass` refers to. */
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
