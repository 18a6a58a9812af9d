// The calls that make, check and remove a bucket.
import { CroftError } from "../../core/errors";
import type { Admin } from "./admin";
import type { Bucket } from "./props";

interface BucketInfo {
  id: string;
  globalAliases: string[];
  websiteAccess: boolean;
}

export function findBucket(admin: Admin, name: string): Promise<BucketInfo | undefined> {
  return admin.find<BucketInfo>("GetBucketInfo", { globalAlias: name });
}

async function setPublic(admin: Admin, info: BucketInfo, { bucket, publicAccess, domains }: Bucket): Promise<void> {
  const aliases = new Set([bucket, ...domains]);
  const take = (globalAlias: string, { id }: BucketInfo) =>
    admin.post("RemoveBucketAlias", { bucketId: id, globalAlias });
  for (const alias of info.globalAliases.filter((name) => !aliases.has(name))) {
    if ((await findBucket(admin, alias))?.id === info.id) await take(alias, info);
  }
  for (const globalAlias of [...aliases].filter((name) => !info.globalAliases.includes(name))) {
    // A domain may move here from another bucket. Garage refuses to take a bucket's last name.
    const holder = await findBucket(admin, globalAlias);
    if (holder) await take(globalAlias, holder);
    await admin.post("AddBucketAlias", { bucketId: info.id, globalAlias });
  }
  if (info.websiteAccess === publicAccess) return;
  const websiteAccess = publicAccess ? { enabled: true, indexDocument: "index.html" } : { enabled: false };
  await admin.post("UpdateBucket", { websiteAccess }, { id: info.id });
}

export async function applyBucket(admin: Admin, wanted: Bucket): Promise<void> {
  const globalAlias = wanted.bucket;
  const info =
    (await findBucket(admin, globalAlias)) ?? (await admin.post<BucketInfo>("CreateBucket", { globalAlias }));
  await setPublic(admin, info, wanted);
}

export async function hasBucket(admin: Admin, { bucket, publicAccess, domains }: Bucket): Promise<boolean> {
  const info = await findBucket(admin, bucket);
  const aliases = [...new Set([bucket, ...domains])];
  return info?.websiteAccess === publicAccess && info.globalAliases.sort().join() === aliases.sort().join();
}

/** Returns whether it stays. */
export async function removeBucket(admin: Admin, gone: Bucket): Promise<boolean> {
  const info = await findBucket(admin, gone.bucket);
  if (!info) return false;
  await setPublic(admin, info, { ...gone, publicAccess: false, domains: [] });
  if (gone.onDelete !== "delete") return true;
  await admin.post("DeleteBucket", {}, { id: info.id }).catch((error: Error) => {
    throw new CroftError(
      `The bucket "${gone.bucket}" was not deleted. ${error.message}\n` +
        '    fix: empty it; or declare it with "onDelete: retain", run pulumi up, and remove it again',
    );
  });
  return false;
}
