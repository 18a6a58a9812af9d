// The changes to a platform's buckets that would leave objects behind.
import type { Scope } from "../core/names";
import { both, checkScope, type Holdings, IF_NO_RENAME, only, quoted, type Refusal } from "../core/pulumi/holdings";

export interface HeldBucket {
  name: string;
  /** Its name in the store, before any generated suffix. Unset where that is an output. */
  stored?: string;
  generated: boolean;
  /** Set where that name follows from it. */
  scope?: Scope;
  /** Whether Croft makes calls for it, or only describes it. */
  managed: boolean;
  protected: boolean;
}

const inStore = ({ stored, generated }: HeldBucket): string =>
  stored && !generated ? stored : "ITS-NAME-IN-THE-STORE";

const renamed = (old: HeldBucket, successors: readonly HeldBucket[]): Refusal => ({
  message: `The bucket "${old.name}" would be removed and ${quoted(successors)} added. If this is a rename, the objects would not move to the new bucket.`,
  fix:
    `to rename it, first run pulumi up with the old name and "onDelete: retain". Then give the new entry ` +
    `"bucketName: ${inStore(old)}" and "mode: adopt". ${IF_NO_RENAME}`,
});

const removed = ({ name }: HeldBucket): Refusal => ({
  message: `The bucket "${name}" is protected, and would be deleted.`,
  fix:
    'put it back, and run pulumi up with "onDelete: retain" to keep it in the store, or with "protect: false" and ' +
    '"onDelete: empty" to delete it and its objects. Then remove it',
});

function checkChange(old: HeldBucket, wanted: HeldBucket): Refusal[] {
  const same = !old.stored || !wanted.stored || (old.stored === wanted.stored && old.generated === wanted.generated);
  if (same || !old.managed || !wanted.managed) return [];
  const scope = old.scope && wanted.scope ? checkScope(old.scope, wanted.scope) : [];
  if (scope.length > 0 || !old.protected) return scope;
  return [
    {
      message: `The bucket "${old.name}" would be replaced by a bucket with another name, without its objects.`,
      fix:
        'set its name back. To switch anyway, first run pulumi up with "onDelete: retain", which keeps the old ' +
        "bucket, and copy the objects yourself",
    },
  ];
}

export function checkBuckets(olds: Holdings<HeldBucket>, news: Holdings<HeldBucket>): Refusal[] {
  const isKnown = (among: Holdings<HeldBucket>, { stored, generated }: HeldBucket): boolean =>
    Object.values(among).some(
      (other) => stored && (other.stored === stored || (generated && other.stored?.startsWith(`${stored}-`))),
    );
  const added = only(news, olds);
  const empty = added.filter((bucket) => bucket.managed && !isKnown(olds, bucket));
  const gone = only(olds, news).flatMap((old) => {
    if (!old.managed) return [];
    const kept = isKnown(news, old);
    if (kept ? old.protected && added.length > 0 : empty.length > 0) return [renamed(old, kept ? added : empty)];
    return old.protected ? [removed(old)] : [];
  });
  return [...gone, ...both(olds, news).flatMap((pair) => checkChange(...pair))];
}
