// Keeps a secret's record in Pulumi's state.
//
// The record is worked out in `check`, the one call that a preview makes too. What `check` returns is what the preview
// shows and what the program sees, so values that stay are known there, and only those that rotate are not.
import type { dynamic } from "@pulumi/pulumi";
import { UNKNOWN } from "../core/provider";
import { canonicalJson } from "../core/values";
import { advance, type History, type Request, type Values } from "./record-resolve";

export interface RecordState {
  /** The secret's name, for `croft secrets status`. */
  label: string;
  /** Sent by the program, and never stored: it holds the candidates. */
  request?: Omit<Request, "givenChanged">;
  /** The static values and the templates. */
  given: unknown;
  history?: History;
  /** The program sends an empty secret here, by which the engine knows to encrypt what comes back. */
  values: Values;
}

/** Starts each key of the stored values, so that one named `apply` or `get` is not taken for a method of its output. */
export const KEY_PREFIX = "key:";

const mapKeys = (values: Values, f: (key: string) => string): Values =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [f(key), value]));

export const provider: dynamic.ResourceProvider<RecordState, RecordState> = {
  async check(olds, { request, ...news }) {
    const old = olds.history && {
      history: olds.history,
      values: mapKeys(olds.values, (key) => key.slice(KEY_PREFIX.length)),
    };
    // In a preview, the Secret to take over may be one that another resource is yet to make.
    if (!request || (request.seed as unknown) === UNKNOWN)
      return { inputs: { ...news, history: UNKNOWN, values: UNKNOWN } as unknown as RecordState };
    const givenChanged = canonicalJson(olds.given) !== canonicalJson(news.given);
    const { history, values } = advance(old, { ...request, givenChanged }, Date.now());
    return { inputs: { ...news, history, values: mapKeys(values, (key) => KEY_PREFIX + key) } };
  },
  create: async (state) => ({ id: state.label, outs: state }),
  update: async (_id, _olds, news) => ({ outs: news }),
};
