// Keeps a secret's record in Pulumi's state, and in another store where one is chosen.
//
// The record is worked out in `check`, the one call that a preview makes too. What `check` returns is what the preview
// shows and what the program sees, so values that stay are known there, and only those that rotate are not.
import type { dynamic } from "@pulumi/pulumi";
import { CroftError } from "../../core/errors";
import { UNKNOWN } from "../../core/pulumi/provider";
import { canonicalJson, compact } from "../../core/values";
import { KEY_PREFIX, type RecordState } from "../state";
import { openStore, readRecord } from "../store";
import { advance, type SecretRecord, type Values, yieldToSeed } from "./rotation";

const mapKeys = (values: Values, f: (key: string) => string): Values =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [f(key), value]));

function recordIn({ history, values }: RecordState): SecretRecord | undefined {
  return history && { history, values: mapKeys(values, (key) => key.slice(KEY_PREFIX.length)) };
}

/** Of the state's record and the store's, the one to go on from. */
function latest(
  inState: SecretRecord | undefined,
  inStore: SecretRecord | undefined,
  subject: string,
): SecretRecord | undefined {
  if (!inState || !inStore) return inState ?? inStore;
  const [ours, theirs] = [inState.history.generatedAt, inStore.history.generatedAt];
  if (ours && theirs && ours !== theirs) {
    throw new CroftError(
      `${subject} was generated twice: the secret store and the state have different values. To keep the state's values, move or rename the store's entry.`,
    );
  }
  return inStore.history.changes > inState.history.changes ? inStore : inState;
}

function save(state: RecordState): RecordState {
  if (state.store)
    openStore(state.store)?.write(state.store.entry, `${JSON.stringify(recordIn(state), undefined, 2)}\n`);
  return state;
}

export const provider: dynamic.ResourceProvider<RecordState, RecordState> = {
  async check(olds, { request, ...news }) {
    // In a preview, the Secret to take over may be one that another resource is yet to make.
    if (!request || (request.seed as unknown) === UNKNOWN) {
      return { inputs: { ...news, history: UNKNOWN, values: UNKNOWN } as unknown as RecordState };
    }
    const store = openStore(news.store);
    const stored = store && news.store && readRecord(store, news.store.entry);
    const known = latest(recordIn(olds), stored, request.subject);
    const adopting =
      news.adopt && olds.history && (!olds.adopt || (olds.label !== news.label && news.label !== UNKNOWN));
    const old = known && adopting ? yieldToSeed(known, request) : known;
    const givenChanged = olds.history !== undefined && canonicalJson(olds.given) !== canonicalJson(news.given);
    const record = advance(old, { ...request, givenChanged }, Date.now());
    const saves = store && (olds.saves ?? 0) + Number(canonicalJson(stored) !== canonicalJson(record));
    const values = mapKeys(record.values, (key) => KEY_PREFIX + key);
    return { inputs: compact({ ...news, history: record.history, values, saves }) };
  },
  create: async (state) => ({ id: "record", outs: save(state) }),
  update: async (_id, _olds, news) => ({ outs: save(news) }),
};
