// The calls that make, check and remove an access key.
import { SECOND } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { canonicalJson } from "../../core/values";
import type { Admin } from "./admin";
import { findBucket } from "./buckets";
import type { Key, Rights } from "./props";

interface KeyInfo {
  accessKeyId: string;
  created: string;
  expiration: string | null;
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

/** The other keys of its name. */
async function predecessorsOf(admin: Admin, { keyName, accessKey }: Key): Promise<KeyInfo[]> {
  const listed = await admin.get<{ id: string; name: string }[]>("ListKeys");
  const others = listed.filter(({ id, name }) => name === keyName && id !== accessKey);
  return (await Promise.all(others.map(({ id }) => findKey(admin, id)))).flatMap((key) => key ?? []);
}

/** Garage cannot change a key's secret, so a rotated key is a new one that succeeds those of its name. Those stay for now. */
export async function applyKey(admin: Admin, wanted: Key): Promise<void> {
  const { keyName: name, accessKey: id, secretKey, createsBuckets } = wanted;
  const predecessors = await predecessorsOf(admin, wanted);
  if (!(await findKey(admin, id))) {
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
  for (const old of predecessors) {
    // A bucket that was made through the S3 API has its name only for the key that made it.
    for (const { id: bucketId, localAliases } of old.buckets) {
      for (const localAlias of localAliases)
        await admin.post("AddBucketAlias", { bucketId, localAlias, accessKeyId: id });
    }
    if (wanted.revokeAtOnce) await admin.post("DeleteKey", {}, { id: old.accessKeyId });
    else if (!old.expired) await setRights(admin, old.accessKeyId, (await changesOf(admin, wanted, old)) ?? []);
  }
}

/** Whether an old key has yet to be deleted, or to be given the end of its overlap. */
const isDue = ({ overlapSeconds }: Key, { expiration, expired }: KeyInfo): boolean =>
  !overlapSeconds || expiration === null || expired;

export const hasOldKeys = async (admin: Admin, wanted: Key): Promise<boolean> =>
  (await predecessorsOf(admin, wanted)).some((old) => isDue(wanted, old));

/** For when all who use the key have the present one. It first takes over the buckets that the old ones have made since. */
export async function revokeOldKeys(admin: Admin, wanted: Key): Promise<void> {
  const due = (await predecessorsOf(admin, wanted)).filter((old) => isDue(wanted, old));
  if (due.length > 0) await applyKey(admin, { ...wanted, revokeAtOnce: false });
  const { overlapSeconds } = wanted;
  for (const { accessKeyId: id, expired } of due) {
    if (!overlapSeconds || expired) await admin.post("DeleteKey", {}, { id });
    else await admin.post("UpdateKey", { expiration: new Date(Date.now() + overlapSeconds * SECOND) }, { id });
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
export async function expireKey(admin: Admin, id: string): Promise<void> {
  if (!(await findKey(admin, id))) return;
  const end = { expiration: "2000-01-01T00:00:00Z", deny: { createBucket: true } };
  const info = await admin.post<KeyInfo>("UpdateKey", end, { id });
  await setRights(admin, id, (await changesOf(admin, { rights: {}, createsBuckets: false }, info)) ?? []);
}

/** A newer key of its name is not its own, but that of a component which has taken its place. */
export async function removeKey(admin: Admin, gone: Key): Promise<void> {
  const own = await findKey(admin, gone.accessKey);
  if (!own) return;
  const older = (await predecessorsOf(admin, gone)).filter(
    ({ created }) => Date.parse(created) < Date.parse(own.created),
  );
  for (const { accessKeyId } of [...older, own]) await expireKey(admin, accessKeyId);
}
