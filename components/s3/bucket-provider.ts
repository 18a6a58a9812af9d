import type { dynamic } from "@pulumi/pulumi";
import { CroftError, messageOf } from "../core/errors";
import { changedKeys, hasUnknown } from "../core/provider";
import { canonicalJson, compact } from "../core/values";
import { BucketClient, markOf } from "./client";
import { NoAnswer, S3Error, type Store } from "./http";
import type { LifecycleRule } from "./resolve";

/** A bucket's inputs, which are its outputs too. A refresh sets `versioning` and `rules` to what the store has. */
export interface BucketState extends Store {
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
  /** Whether the store keeps old versions. Left out, the setting is left alone. */
  versioning?: boolean;
  /** All lifecycle rules. Left out, they are left alone. */
  rules?: LifecycleRule[];
  /** What deleting the resource does to the bucket. */
  onDelete: "delete" | "empty" | "retain";
  /** No input. Set where the store was lost during the create, so that the bucket may exist, and may lack its mark. */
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
  "onDelete",
] as const;
const LIFT =
  'To let Croft delete the objects, set "onDelete: empty"; to keep the bucket, set "onDelete: retain". Run pulumi up with that change alone first.';

const clientOf = (state: BucketState): BucketClient => new BucketClient(state, state.bucketName);

/** Stores do not all keep rules in order. */
function sameRules(a: readonly LifecycleRule[], b: readonly LifecycleRule[]): boolean {
  return a.map(canonicalJson).sort().join() === b.map(canonicalJson).sort().join();
}

/** Applies a setting and reads it back, as some stores accept what they do not support. */
async function apply(
  state: BucketState,
  what: string,
  isSet: () => Promise<boolean>,
  set: () => Promise<void>,
): Promise<void> {
  if (await isSet()) return;
  let said = "it accepted the request, but did not keep the setting";
  try {
    await set();
    for (const delay of [0, 200, 1000, 3000]) {
      await new Promise((resolve) => setTimeout(resolve, delay));
      if (await isSet()) return;
    }
  } catch (error) {
    if (!(error instanceof S3Error && (error.unsupported || error.status === 400))) throw error;
    said = error.message;
  }
  throw new CroftError(
    `The store at ${state.endpoint.url} does not support ${what} of the bucket "${state.bucketName}" (${said}). ` +
      "Remove the setting, or use a store that has it.",
  );
}

/** A setting that was declared before and is no longer is turned off. One that never was is left alone. */
async function configure(state: BucketState, before?: BucketState): Promise<void> {
  const client = clientOf(state);
  const versioning = state.versioning ?? (before?.versioning ? false : undefined);
  const rules = state.rules ?? (before?.rules?.length ? [] : undefined);
  if (versioning !== undefined) {
    await apply(
      state,
      "the versioning",
      async () => (await client.versioning()) === versioning,
      () => client.setVersioning(versioning),
    );
  }
  if (rules !== undefined) {
    await apply(
      state,
      "the expiry rules",
      async () => sameRules(await client.rules(), rules),
      () => client.setRules(rules),
    );
  }
}

async function takeOver(state: BucketState): Promise<void> {
  const client = clientOf(state);
  const mark = await client.mark();
  if (mark === markOf(state.owner)) return;
  if (state.adopt) return client.setMark(markOf(state.owner));
  throw new CroftError(
    `The bucket "${state.bucketName}" exists already at ${state.endpoint.url}, and ` +
      `${mark ? `belongs to ${mark}` : "was not made by this stack"}. Choose another bucketName, set "mode: reference" ` +
      'to use it as it is, or set "mode: adopt" to take it over.',
  );
}

/** True where a new endpoint is another store, and no new address of the same one. */
async function moved(olds: BucketState, news: BucketState): Promise<boolean> {
  if (olds.endpoint.url === news.endpoint.url || KEYS.some((key) => hasUnknown(news[key]))) return false;
  return !(await clientOf(news).exists());
}

/** The engine keeps a resource whose error has these fields, and the next `up` updates it. */
function unfinished(state: BucketState, error: unknown): Error {
  const properties = { ...state, unfinished: true };
  const message = messageOf(error);
  return Object.assign(new CroftError(message), { id: state.bucketName, properties, reasons: [message] });
}

async function make(state: BucketState): Promise<void> {
  const client = clientOf(state);
  await client.create().catch((error: unknown) => {
    throw error instanceof NoAnswer || (error instanceof S3Error && error.status >= 500)
      ? unfinished(state, error)
      : error;
  });
  try {
    await client.setMark(markOf(state.owner));
    await configure(state);
  } catch (error) {
    // The bucket is in no state yet, so it is removed, or else recorded.
    await client.delete(false).catch(() => Promise.reject(unfinished(state, error)));
    throw error;
  }
}

/** Creates the bucket, or takes over one that exists. */
async function establish(state: BucketState, olds?: BucketState): Promise<BucketState> {
  if (state.reference) return state;
  const client = clientOf(state);
  if (await client.exists()) {
    const begun = olds?.unfinished && olds.bucketName === state.bucketName && olds.endpoint.url === state.endpoint.url;
    if (!(begun && (await client.markIfUnused(markOf(state.owner))))) await takeOver(state);
    await configure(state);
  } else if (state.adopt) {
    throw new CroftError(
      `There is no bucket "${state.bucketName}" to adopt at ${state.endpoint.url}. Check its name, or remove "mode: adopt" to create it.`,
    );
  } else await make(state);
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
    if (olds.onDelete === "delete" && (await old.exists()) && (await old.holdsObjects())) {
      const target = renamed ? `"${news.bucketName}"` : `one at ${news.endpoint.url}`;
      throw new CroftError(
        `The bucket "${olds.bucketName}" holds objects, and would be replaced by ${target} without them. ${LIFT}`,
      );
    }
    return { changes: true, replaces: [renamed ? "bucketName" : "endpoint"] };
  },

  create: async (state) => ({ id: state.bucketName, outs: await establish(state) }),

  async read(id, state) {
    if (!state) throw new CroftError('A bucket cannot be imported. Set "mode: adopt" instead.');
    if (state.reference) return { id, props: state };
    const client = clientOf(state);
    if (!(await client.exists())) return {};
    const versioning = state.versioning === undefined ? undefined : await client.versioning();
    const live = state.rules && (await client.rules());
    const rules = live && state.rules && sameRules(live, state.rules) ? state.rules : live;
    return { id, props: compact({ ...state, versioning, rules }) };
  },

  async update(_id, olds, news) {
    if (olds.reference || news.reference || olds.unfinished) return { outs: await establish(news, olds) };
    const client = clientOf(news);
    if (!(await client.exists())) {
      throw new CroftError(
        `The bucket "${news.bucketName}" is gone from ${news.endpoint.url}. Run pulumi up --refresh to create it again.`,
      );
    }
    const mark = await client.mark();
    // An expiry rule may have removed a mark that is an object.
    const ours = mark === markOf(olds.owner) || (mark === undefined && olds.endpoint.url === news.endpoint.url);
    if (!ours) await takeOver(news);
    else if (mark !== markOf(news.owner)) await client.setMark(markOf(news.owner));
    await configure(news, olds);
    return { outs: news };
  },

  async delete(_id, state) {
    const client = clientOf(state);
    if (state.reference || state.onDelete === "retain" || !(await client.exists())) return;
    // Whoever has adopted the bucket since decides what becomes of it.
    const mark = await client.mark();
    if ((mark ?? markOf(state.owner)) !== markOf(state.owner)) return;
    // Nothing has used a bucket that was never finished, so one with objects is someone else's.
    if (state.unfinished && mark === undefined && (await client.holdsObjects())) return;
    if (state.onDelete !== "empty" && (await client.holdsObjects())) {
      throw new CroftError(`The bucket "${state.bucketName}" holds objects, so it was not deleted. ${LIFT}`);
    }
    await client.delete(state.onDelete === "empty");
  },
};
