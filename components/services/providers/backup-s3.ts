import { z } from "zod";
import { name, object, text } from "../../core/schema/parts";
import { backupBucketOf, checkBackupBucket, holderOf } from "../backup/bucket";
import type { ProviderType } from "../contract";

const schema = object({
  /** Backs up every service to an S3 bucket instead of a backup volume. To have both, also list `backup_local`. */
  type: z.literal("backup_s3"),
  /** A name, by which an environment can override this entry. */
  name: name.optional(),
  /** The entry of `s3.buckets` to back up to. It needs TLS and credentials, and `pulumi destroy` does not delete it. */
  bucket: text,
});

export const backupS3: ProviderType<typeof schema> = {
  type: "backup_s3",
  kind: "backup",
  hasBucket: true,
  schema,
  check: ({ bucket }, platform, hasData) => checkBackupBucket(bucket, platform, hasData),
  build(config, _opts, { platform, bucket }) {
    const holder = holderOf(platform, backupBucketOf(platform));
    return { backupBucket: (service) => (service === holder ? undefined : bucket(config.bucket)) };
  },
};
