import { z } from "zod";
import { name, object, text } from "../../core/schema/parts";
import { backupBucketOf, checkBackupBucket, holderOf } from "../backup/bucket";
import type { ProviderType } from "../contract";

const schema = object({
  /** Backs up every service to a bucket. Alone it replaces the backup volume; list `backup_local` too to have both. */
  type: z.literal("backup_s3"),
  /** A name, by which an environment can override this entry. */
  name: name.optional(),
  /** An entry of `s3.buckets`. It needs TLS and keys, and outlives `pulumi destroy`. */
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
