// What creates that failed have left at Hetzner. The state has no trace of those, so their labels tell that there are any, and
// a preview of the program tells which resource each is.
import { scopeLabels } from "../../components/core/names";
import { hasUnknown } from "../../components/core/pulumi/provider";
import { inputsOf, providerOf, type StackResource } from "../../components/core/stack";
import { canonicalJson } from "../../components/core/values";
import { askProviders } from "../scratch";
import type { Step } from "../stack";
import type { Labelled, Search } from "./labelled-program";

/** The inputs by which a resource is looked for. */
const IDENTITY = ["name", "labels", "zone", "type", "networkId", "ipRange", "volumeId", "serverId"];

const isHetzner = ({ type }: StackResource): boolean => type.startsWith("hcloud:");

function searchesFor(state: readonly StackResource[]): Search[] {
  const searches = state.filter(isHetzner).flatMap((resource): Search[] => {
    const { labels = {} } = inputsOf<{ labels?: Record<string, string> }>(resource);
    const { "croft/cloud": cloud, "croft/environment": environment } = labels;
    const provider = providerOf(resource, state);
    // A volume that was only read may be another stack's.
    if (!cloud || !environment || !provider || resource.external) return [];
    return [{ labels: scopeLabels({ cloud, environment }), settings: inputsOf(provider) }];
  });
  return [...new Map(searches.map((search) => [canonicalJson(search), search])).values()];
}

export function isRecorded({ type, id, zone }: Labelled, state: readonly StackResource[]): boolean {
  return state.some((it) => it.type === type && it.id === id && inputsOf<{ zone?: string }>(it).zone === zone);
}

/** What bears the labels of the state's own resources, and is not among them. */
export function findUnrecorded(state: readonly StackResource[]): Labelled[] {
  const searches = searchesFor(state);
  if (searches.length === 0) return [];
  const found = askProviders<Labelled[]>(require.resolve("./labelled-program"), searches);
  // Two providers may see the same project.
  const distinct = new Map(found.map((item) => [canonicalJson(item), item]));
  return [...distinct.values()].filter((item) => !isRecorded(item, state));
}

/** Those of a preview's creates that an earlier update can have tried, without the inputs that a preview does not show. */
export function triedBefore(steps: readonly Step[], state: readonly StackResource[]): StackResource[] {
  const isShown = (value: unknown): boolean => !hasUnknown(value) && !JSON.stringify(value).includes('"[secret]"');
  return steps.flatMap(({ op, newState: wanted }) => {
    if (op !== "create" || !wanted || !isHetzner(wanted)) return [];
    if (!providerOf(wanted, state) || !state.some(({ urn }) => urn === wanted.parent)) return [];
    const inputs = Object.entries(wanted.inputs ?? {});
    if (inputs.some(([key, value]) => IDENTITY.includes(key) && !isShown(value))) return [];
    return [{ ...wanted, inputs: Object.fromEntries(inputs.filter(([, value]) => isShown(value))) }];
  });
}
