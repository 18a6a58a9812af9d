// The steps that configure Garage. They reach its admin API, which listens on loopback, through SSH.
import { stepProvider } from "../../hosts/ssh/step-provider";
import { withTunnel } from "../../hosts/ssh/tunnel";
import { type Admin, adminOf, applyLayout, hasLayout } from "./admin";
import { applyBucket, hasBucket, removeBucket } from "./buckets";
import { applyCors, hasCors } from "./cors";
import { applyKey, hasKey, hasOldKeys, removeKey, revokeOldKeys } from "./keys";
import type { AdminProps, BucketProps, KeyProps } from "./props";
import { adminPortOf } from "./workload";

function asAdmin<Props, T>(
  work: (admin: Admin, props: Props, olds?: Props) => Promise<T>,
): (props: Props & AdminProps, olds?: Props) => Promise<T> {
  return (props, olds) => withTunnel(props, adminPortOf, (dial) => work(adminOf(dial, props.adminToken), props, olds));
}

export const layout = stepProvider<AdminProps>({
  apply: asAdmin(applyLayout),
  holds: asAdmin(hasLayout),
  remove: async () => undefined,
});

export const bucket = stepProvider<BucketProps>({
  apply: asAdmin(async (admin, props: BucketProps, olds?: BucketProps) => {
    await applyBucket(admin, props);
    await applyCors(admin, props, olds);
  }),
  // Without a layout, Garage answers no question about buckets or keys.
  holds: asAdmin(
    async (admin, props: BucketProps) =>
      (await hasLayout(admin)) && (await hasBucket(admin, props)) && hasCors(admin, props),
  ),
  remove: asAdmin(async (admin, props: BucketProps) => {
    await applyCors(admin, { ...props, cors: undefined }, props);
    if (!(await removeBucket(admin, props))) return;
    console.warn(
      `The bucket "${props.bucket}" stays on ${props.server}, closed to the public. Declare it again to use it. ` +
        'To delete it, declare it with "onDelete: delete", run pulumi up, empty it, and remove it again.',
    );
  }),
});

export const key = stepProvider<KeyProps>({
  apply: asAdmin(applyKey),
  holds: asAdmin(async (admin, props: KeyProps) => (await hasLayout(admin)) && hasKey(admin, props)),
  remove: asAdmin(removeKey),
});

export const oldKeys = stepProvider<KeyProps>({
  apply: asAdmin(revokeOldKeys),
  holds: asAdmin(async (admin, props: KeyProps) => (await hasLayout(admin)) && !(await hasOldKeys(admin, props))),
  remove: async () => undefined,
});
