// The keys are worked out in `check`, so that those which stay are known in a preview.
import type { dynamic } from "@pulumi/pulumi";

export interface KeyringState {
  /** The keys of the services in the program. It is never stored. */
  current?: Record<string, string>;
  /** By the name of the key's secret. The program sends an empty secret, by which the engine knows to encrypt them. */
  keys: Record<string, string>;
}

export const provider: dynamic.ResourceProvider<KeyringState, KeyringState> = {
  check: async (olds, { current, ...news }) => ({ inputs: { ...news, keys: { ...current, ...olds.keys } } }),
  create: async (state) => ({ id: "keyring", outs: state }),
  update: async (_id, _olds, news) => ({ outs: news }),
};
