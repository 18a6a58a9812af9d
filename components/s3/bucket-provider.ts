import type { dynamic } from "@pulumi/pulumi";
import { CroftError, messageOf } from "../core/errors";
import { changedKeys, hasUnknown } from "../core/pulumi/provider";
import { compact } from "../core/values";
import { BucketClient, markOf } from "./api/client";
import { NoAnswer, S3Error, type Store } from "./api/http";
import { doubting, StillLagging } from "./api/lag";
import { sameRules } from "./api/lifecycle";
import { configure, type Settings } from "./bucket-settings";
import { sameCors } from "./cors";

/** A bucket's inputs, which are its outputs too. A refresh sets `versioning`, `rules` and `cors` to what the store has. */
export interface BucketState extends Store, Settings {
  /** The bucket's name in the store. */
  bucketName: string;
  /** Organization, project, stack and component. */
  owner: string;
  /** Whether to take over a bucket that exists. */
  adopt: boolean;
  /**
   * Set on a bucket that is only referred to, for which no call is made. It has a resource all the same, so that ceasing
   * to manage a bucket is an update, and no delete.
   */
  reference?: true;
  /** What deleting the resource does to the bucket. */
  onDelete: "delete" | "empty" | "retain";
  /** No input. Set where the store was lost or slow during the create, so that the bucket may exist, and may lack its mark. */
  unfinished?: true;
}

const KEYS = [
  "bucketName",
  "endpoint",
  "ca",
  "accessKey",
  "secretKey",
  "sessionToken",
  "owner",
  "adopt",
  "reference",
  "versioning",
  "rules",
  "cors",
  "onDelete",
] as const;
const HOW_TO_DELETE =
  'To let Croft delete the objects, set "onDelete: empty"; to keep the bucket, set "onDelete: retain". Run pulumi up with that change alone first.';

const clientOf = (state: BucketState): BucketClient => new BucketClient(state, state.bucketName);

async function takeOver(client: BucketClient, state: BucketState): Promise<void> {
  const mark = await client.mark();
  if (mark === markOf(state.owner)) return;
  if (state.adopt) return client.setMark(markOf(state.owner));
  throw new CroftError(
    `The bucket "${state.bucketName}" exists already at ${state.endpoint.url}, and ` +
      `${mark ? `belongs to ${mark}` : "was not made by this stack"}. Choose another bucketName, set "mode: reference" ` +
      'to use it as it is, or set "mode: adopt" to take it over.',
  );
}

/** Whether the bucket is in the client's store. An unfinished one gets the time that a new one has to appear. */
async function isInStore(client: BucketClient, { unfinished }: BucketState): Promise<boolean> {
  if (!unfinished) return client.found();
  return client.appears().then(
    () => true,
    (error: unknown) => (error instanceof StillLagging ? client.exists() : Promise.reject(error)),
  );
}

/** True where a new endpoint is another store, and no new address of the same one. */
async function moved(olds: BucketState, news: BucketState): Promise<boolean> {
  if (olds.endpoint.url === news.endpoint.url || KEYS.some((key) => hasUnknown(news[key]))) return false;
  return !(await isInStore(clientOf(news), olds));
}

/** The engine records these properties for a resource whose error has them, and the next `up` updates it. */
function partialError(properties: BucketState, error: unknown): Error {
  const message = messageOf(error);
  return Object.assign(new CroftError(message), { id: properties.bucketName, properties, reasons: [message] });
}

/** The state after a step that broke off. The store may have the settings of either, which a later step must undo. */
function afterFailure(state: BucketState, before?: BucketState): BucketState {
  return { ...compact({ versioning: before?.versioning, rules: before?.rules, cors: before?.cors }), ...state };
}

/** Whether the same request may pass later, and may have taken effect. */
const isTransient = (error: unknown): boolean =>
  error instanceof NoAnswer || error instanceof StillLagging || (error instanceof S3Error && error.status >= 500);

async function removeIfEmpty(client: BucketClient): Promise<boolean> {
  if (await client.holdsObjects()) return false;
  await client.delete(false);
  return true;
}

/** `begun` is the state of an earlier try at the same bucket, whose settings may have reached the store. */
async function create(client: BucketClient, state: BucketState, begun?: BucketState): Promise<void> {
  const unfinished = (error: unknown): Error =>
    partialError({ ...afterFailure(state, begun), unfinished: true }, error);
  let created = true;
  await client.create().catch((error: unknown) => {
    const code = error instanceof S3Error && error.code;
    // It exists, and does not show yet.
    if (code === "BucketAlreadyOwnedByYou" || (begun && code === "BucketAlreadyExists")) created = false;
    else throw isTransient(error) ? unfinished(error) : error;
  });
  try {
    // Some stores answer as if they had created a bucket that the account has already.
    if (await client.markIfUnused(markOf(state.owner))) {
      await configure(client, state, begun);
      return await client.appears();
    }
  } catch (error) {
    // The bucket is in no state yet. It is removed if the store refuses it as declared, and else recorded.
    throw created && !isTransient(error) && (await removeIfEmpty(client).catch(() => false))
      ? error
      : unfinished(error);
  }
  await takeOver(client, state);
  await configure(client, state, begun);
}

/** Creates the bucket, or takes over one that exists. */
async function createOrAdopt(state: BucketState, olds?: BucketState): Promise<BucketState> {
  if (state.reference) return state;
  const client = clientOf(state);
  const same = olds?.bucketName === state.bucketName && olds.endpoint.url === state.endpoint.url;
  const begun = same && olds.unfinished ? olds : undefined;
  if (await (state.adopt ? client.found() : client.exists())) {
    if (!(begun && (await client.markIfUnused(markOf(state.owner))))) await takeOver(client, state);
    await configure(client, state, begun);
    await client.appears();
  } else if (state.adopt) {
    throw new CroftError(
      `There is no bucket "${state.bucketName}" to adopt at ${state.endpoint.url}. Check its name, or remove "mode: adopt" to create it.`,
    );
  } else await create(client, state, begun);
  return state;
}

export const provider: dynamic.ResourceProvider<BucketState, BucketState> = {
  async diff(_id, olds, news) {
    const changed = changedKeys(olds, news, KEYS);
    if (changed.length === 0) return { changes: olds.unfinished === true };
    if (olds.reference || news.reference) return { changes: true };
    // An unknown name may turn out the same, and is judged again once it is known.
    const renamed = changed.includes("bucketName") && !hasUnknown(news.bucketName);
    if (!renamed && !(await moved(olds, news))) return { changes: true };
    const old = clientOf(olds);
    // The old bucket is deleted with the keys in the state. If those have expired, it is better to fail now.
    if (olds.onDelete === "empty" && olds.sessionToken) await old.exists();
    if (olds.onDelete === "delete" && (await old.found()) && (await old.holdsObjects())) {
      const target = renamed ? `"${news.bucketName}"` : `one at ${news.endpoint.url}`;
      throw new CroftError(
        `The bucket "${olds.bucketName}" holds objects, and would be replaced by ${target} without them. ${HOW_TO_DELETE}`,
      );
    }
    return { changes: true, replaces: [renamed ? "bucketName" : "endpoint"] };
  },

  create: async (state) => ({ id: state.bucketName, outs: await createOrAdopt(state) }),

  async read(id, state) {
    if (!state) throw new CroftError('A bucket cannot be imported. Set "mode: adopt" instead.');
    // An unfinished bucket may not show yet, and the next `up` looks at all of it anyway.
    if (state.reference || state.unfinished) return { id, props: state };
    const client = clientOf(state);
    if (!(await client.found())) return {};
    const props = { ...state };
    const [readVersioning, readLifecycle] = [() => client.versioning(), () => client.lifecycle()];
    const { versioning: keeps, rules: declared } = state;
    if (keeps !== undefined) props.versioning = await doubting(readVersioning, (live) => live === keeps);
    if (declared) {
      const { rules } = await doubting(readLifecycle, (live) => sameRules(live.rules, declared));
      if (!sameRules(rules, declared)) props.rules = rules;
    }
    const { cors } = state;
    if (cors) {
      const live = await doubting(
        () => client.cors(),
        (found) => sameCors(found, cors),
      );
      if (!sameCors(live, cors)) props.cors = live;
    }
    return { id, props: compact(props) };
  },

  async update(_id, olds, news) {
    if (olds.reference || news.reference || olds.unfinished) return { outs: await createOrAdopt(news, olds) };
    const client = clientOf(news);
    if (!(await client.found())) {
      throw new CroftError(
        `The bucket "${news.bucketName}" is gone from ${news.endpoint.url}. Run pulumi up --refresh to create it again.`,
      );
    }
    const mark = await client.mark();
    // An expiry rule may have removed a mark that is an object.
    const ours = mark === markOf(olds.owner) || (mark === undefined && olds.endpoint.url === news.endpoint.url);
    if (!ours) await takeOver(client, news);
    else if (mark !== markOf(news.owner)) await client.setMark(markOf(news.owner));
    await configure(client, news, olds).catch((error: unknown) => {
      throw isTransient(error) ? partialError(afterFailure(news, olds), error) : error;
    });
    return { outs: news };
  },

  async delete(_id, state) {
    const client = clientOf(state);
    if (state.reference || state.onDelete === "retain" || !(await isInStore(client, state))) return;
    // Whoever has adopted the bucket since decides what becomes of it.
    const mark = await client.mark();
    if ((mark ?? markOf(state.owner)) !== markOf(state.owner)) return;
    // Nothing has used a bucket that was never finished, so one with objects is someone else's.
    if (state.unfinished && mark === undefined && (await client.holdsObjects())) return;
    if (state.onDelete !== "empty" && (await client.holdsObjects())) {
      throw new CroftError(`The bucket "${state.bucketName}" holds objects, so it was not deleted. ${HOW_TO_DELETE}`);
    }
    await client.delete(state.onDelete === "empty");
  },
};
