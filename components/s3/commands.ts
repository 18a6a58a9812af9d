// What commands do with buckets, apart from reading a state.
import { BucketClient, markOf } from "./api/client";
import type { BucketState } from "./bucket-provider";

export { bucketsOf, referenceOf } from "./references";

/** The id of the bucket that an interrupted create has made, if any. It marks the bucket as the create would have. */
export async function recoverBucket(bucket: BucketState): Promise<string | undefined> {
  if (bucket.reference || bucket.adopt) return undefined;
  const client = new BucketClient(bucket, bucket.bucketName);
  if (!(await client.exists())) return undefined;
  return (await client.markIfUnused(markOf(bucket.owner))) ? bucket.bucketName : undefined;
}
