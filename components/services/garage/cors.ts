// A bucket's CORS rules. Garage's admin API has no call for them, so a key that lives for one step sets them through the S3 API.
import { MINUTE } from "../../core/duration";
import { withTunnel } from "../../hosts/ssh/tunnel";
import { slotOf } from "../../hosts/slot";
import { BucketClient } from "../../s3/api/client";
import { sameCors } from "../../s3/cors";
import { resolveEndpoint } from "../../s3/references";
import type { Admin } from "./admin";
import { findBucket } from "./buckets";
import type { BucketProps } from "./props";
import { portsIn, REGION } from "./workload";

/** If the step is killed, the key ends by itself. */
const KEY_LIFETIME = 15 * MINUTE;

async function asOwner<T>(
  admin: Admin,
  props: BucketProps,
  work: (client: BucketClient) => Promise<T>,
): Promise<T | undefined> {
  const bucket = await findBucket(admin, props.bucket);
  if (!bucket) return undefined;
  const wanted = { name: "croft:cors", expiration: new Date(Date.now() + KEY_LIFETIME) };
  const key = await admin.post<Record<"accessKeyId" | "secretAccessKey", string>>("CreateKey", wanted);
  try {
    const permissions = { read: true, write: true, owner: true };
    await admin.post("AllowBucketKey", { bucketId: bucket.id, accessKeyId: key.accessKeyId, permissions });
    const port = portsIn(slotOf(props)).s3;
    const endpoint = resolveEndpoint({ host: "127.0.0.1", port, region: REGION }, "none");
    const store = { endpoint, accessKey: key.accessKeyId, secretKey: key.secretAccessKey };
    return await withTunnel(
      props,
      () => port,
      (dial) => work(new BucketClient({ ...store, dial }, props.bucket)),
    );
  } finally {
    await admin.post("DeleteKey", {}, { id: key.accessKeyId });
  }
}

/** Rules that were declared before and are no longer are removed. Where none ever were, the bucket's own are left alone. */
export async function applyCors(admin: Admin, wanted: BucketProps, olds?: BucketProps): Promise<void> {
  if (wanted.cors ?? olds?.cors) await asOwner(admin, wanted, (client) => client.setCors(wanted.cors ?? []));
}

export async function hasCors(admin: Admin, props: BucketProps): Promise<boolean> {
  const { cors } = props;
  return !cors || sameCors(cors, (await asOwner(admin, props, (client) => client.cors())) ?? []);
}
