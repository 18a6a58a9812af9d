// The calls that make, check and remove an access key.
import { CroftError } from "../../core/errors";
import { canonicalJson } from "../../core/values";
import type { Admin } from "./admin";
import { findBucket } from "./buckets";
import type { Key, Rights } from "./props";

interface KeyInfo {
  accessKeyId: string;
  expired: boolean;
  permissions: { createBucket: boolean };
  buckets: { id: string; localAliases: string[]; permissions: Rights }[];
}

const NONE: Rights = { read: false, write: false, owner: false };

const findKey = (admin: Admin, id: string): Promise<KeyInfo | undefined> => admin.find("GetKeyInfo", { id });

/** By the bucket's id. */
const heldBy = (keys: readonly KeyInfo[]): Map<string, Rights> =>
  new Map(keys.flatMap(({ buckets }) => buckets.map(({ id, permissions }) => [id, permissions])));

/** The rights that the key lacks or must lose, by the bucket's id. Undefined where one of its buckets is gone. */
async function changesOf(
  admin: Admin,
  { rights, createsBuckets }: Pick<Key, "rights" | "createsBuckets">,
  info: KeyInfo,
  predecessors: readonly KeyInfo[] = [],
): Promise<[string, Rights][] | undefined> {
  const held = heldBy([info]);
  const wanted = createsBuckets ? heldBy([info, ...predecessors]) : new Map([...held.keys()].map((id) => [id, NONE]));
  for (const [name, given] of Object.entries(rights)) {
    const bucket = await findBucket(admin, name);
    if (!bucket) return undefined;
    wanted.set(bucket.id, given);
  }
  return [...wanted].filter(([id, given]) => canonicalJson(given) !== canonicalJson(held.get(id) ?? NONE));
}

async function setRights(admin: Admin, accessKeyId: string, changes: readonly [string, Rights][]): Promise<void> {
  for (const [bucketId, { read, write, owner }] of changes) {
    const key = { bucketId, accessKeyId };
    await admin.post("DenyBucketKey", { ...key, permissions: { read: !read, write: !write, owner: !owner } });
    await admin.post("AllowBucketKey", { ...key, permissions: { read, write, owner } });
  }
}

/** Garage cannot change a key's secret, so a rotated key is a new one that succeeds those of its name. */
export async function applyKey(admin: Admin, wanted: Key): Promise<void> {
  const { keyName: name, accessKey: id, secretKey, createsBuckets } = wanted;
  const listed = await admin.get<{ id: string; name: string }[]>("ListKeys");
  const earlier = listed.filter((key) => key.name === name && key.id !== id);
  const predecessors = (await Promise.all(earlier.map((key) => findKey(admin, key.id)))).flatMap((key) => key ?? []);
  if (!listed.some((key) => key.id === id)) {
    await admin.post("ImportKey", { name, accessKeyId: id, secretAccessKey: secretKey }).catch((error: Error) => {
      throw new CroftError(
        `Cannot create the key "${name}". ${error.message}\n    fix: if it was deleted by hand, change rotation.revision`,
      );
    });
  }
  const creation = { [createsBuckets ? "allow" : "deny"]: { createBucket: true } };
  const info = await admin.post<KeyInfo>("UpdateKey", { name, neverExpires: true, ...creation }, { id });
  const changes = await changesOf(admin, wanted, info, predecessors);
  if (!changes) throw new CroftError(`A bucket of the key "${name}" is gone.\n    fix: run pulumi up --refresh`);
  await setRights(admin, id, changes);
  for (const { accessKeyId, buckets } of predecessors) {
    // A bucket that was made through the S3 API has its name only for the key that made it.
    for (const { id: bucketId, localAliases } of buckets) {
      for (const localAlias of localAliases)
        await admin.post("AddBucketAlias", { bucketId, localAlias, accessKeyId: id });
    }
    await admin.post("DeleteKey", {}, { id: accessKeyId });
  }
}

export const isValid = async (admin: Admin, id: string): Promise<boolean> =>
  (await findKey(admin, id))?.expired === false;

export async function keysMadeByCroft(admin: Admin): Promise<string[]> {
  const listed = await admin.get<{ id: string; name: string }[]>("ListKeys");
  return listed.filter(({ name }) => name.startsWith("croft:")).map(({ id }) => id);
}

export async function hasKey(admin: Admin, wanted: Key): Promise<boolean> {
  const info = await findKey(admin, wanted.accessKey);
  if (!info || info.expired || info.permissions.createBucket !== wanted.createsBuckets) return false;
  return (await changesOf(admin, wanted, info))?.length === 0;
}

/** The key expires and is not deleted: Garage never takes a deleted key's id again, and a secret store may bring it back. */
export async function removeKey(admin: Admin, { accessKey: id }: Pick<Key, "accessKey">): Promise<void> {
  if (!(await findKey(admin, id))) return;
  const end = { expiration: "2000-01-01T00:00:00Z", deny: { createBucket: true } };
  const info = await admin.post<KeyInfo>("UpdateKey", end, { id });
  await setRights(admin, id, (await changesOf(admin, { rights: {}, createsBuckets: false }, info)) ?? []);
}
