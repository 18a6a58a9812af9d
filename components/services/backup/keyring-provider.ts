// The keys are worked out in `check`, so that those which stay are known in a preview.
import type { dynamic } from "@pulumi/pulumi";
import { groupBy } from "../../core/values";
import { firstKeyOf } from "./key-names";

export interface KeyringState {
  /** The keys of the services in the program. It is never stored. */
  current?: Record<string, string>;
  /** By the name of the key's secret. The program sends an empty secret, by which the engine knows to encrypt them. */
  keys: Record<string, string>;
  /** For each service whose key has rotated: the names of all its keys, by that of the first. */
  rotated?: Record<string, string[]>;
}

const rotatedIn = (keys: KeyringState["keys"]): KeyringState["rotated"] =>
  Object.fromEntries([...groupBy(Object.keys(keys).sort(), firstKeyOf)].filter(([, names]) => names.length > 1));

export const provider: dynamic.ResourceProvider<KeyringState, KeyringState> = {
  async check(olds, { current, ...news }) {
    const keys = { ...current, ...olds.keys };
    return { inputs: { ...news, keys, rotated: rotatedIn(keys) } };
  },
  create: async (state) => ({ id: "keyring", outs: state }),
  update: async (_id, _olds, news) => ({ outs: news }),
};
