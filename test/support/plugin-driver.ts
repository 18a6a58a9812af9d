// Calls a stand-in in this process, in the order that the engine would.
import { randomBytes } from "node:crypto";
import type { Provider } from "../../sandbox/plugins/provider";
import { type Props, reveal } from "../../sandbox/plugins/values";

export interface Made {
  id: string;
  /** Without secret marks. */
  outputs: Props;
  /** As the state would hold them. */
  state: { type: string; name: string; id: string; olds: Props; oldInputs: Props };
}

/** A refusal that a preview would show. */
export class CheckFailed extends Error {}

export function drive(pkg: string, provider: Provider) {
  const operation = { signal: new AbortController().signal };
  const token = (name: string) => `${pkg}:index/${name.charAt(0).toLowerCase()}${name.slice(1)}:${name}`;
  const blank = (kind: string, id = "") => ({ type: token(kind), name: "it", id, olds: {}, oldInputs: {} });
  const made = (state: Made["state"]): Made => ({ id: state.id, outputs: reveal(state.olds), state });

  async function check(state: Made["state"], news: Props): Promise<Props> {
    const request = { ...state, olds: state.oldInputs, news, randomSeed: randomBytes(32) };
    const { inputs, failures = [] } = await provider.check(request);
    if (failures.length === 0) return inputs;
    throw new CheckFailed(failures.map(({ property = "", reason }) => `${property}: ${reason}`).join("\n"));
  }

  async function change({ state }: Made, edits: Props, ignoreChanges: string[] = []) {
    return { ...state, ...operation, ignoreChanges, news: await check(state, { ...state.oldInputs, ...edits }) };
  }

  async function read(state: Made["state"]): Promise<Made | undefined> {
    const found = await provider.read(state);
    return found && made({ ...state, id: found.id, olds: found.outputs, oldInputs: found.inputs });
  }

  return {
    async create(kind: string, news: Props, preview = false): Promise<Made> {
      const inputs = await check(blank(kind), news);
      const { id, outputs } = await provider.create({ ...blank(kind), ...operation, inputs, preview });
      return made({ ...blank(kind, id), olds: outputs, oldInputs: inputs });
    },
    /** What the engine would do after these edits to the inputs. */
    async plan(resource: Made, edits: Props = {}, ignoreChanges?: string[]) {
      const { changes, deleteBeforeReplace } = await provider.diff(await change(resource, edits, ignoreChanges));
      if (changes.some(({ replace }) => replace)) return deleteBeforeReplace ? "delete, then create" : "replace";
      return changes.length > 0 ? "update" : "same";
    },
    async update(resource: Made, edits: Props): Promise<Made> {
      const request = await change(resource, edits);
      const olds = await provider.update({ ...request, preview: false });
      return made({ ...resource.state, olds, oldInputs: request.news });
    },
    refresh: ({ state }: Made) => read(state),
    import: (kind: string, id: string) => read(blank(kind, id)),
    delete: async ({ state }: Made) => provider.delete({ ...state, ...operation }),
    invoke: async (name: string, args: Props) => provider.invoke?.(token(name), args),
  };
}
