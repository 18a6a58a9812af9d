// What became of the creates that an update had begun, and whose end the state does not have.
import { inputsOf, providerOf, reveal, type StackResource } from "../../components/core/stack";
import { recoverBucket } from "../../components/s3/commands";
import { storedBucket } from "../../components/s3/state";
import { askProviders } from "../scratch";
import type { Lookup } from "./hetzner-program";
import { isReplaced } from "./snapshot";

/** These live in the state alone, or their create takes over what it finds. */
const REPEATABLE =
  /^(random:|tls:|pulumi:|pulumi-nodejs:dynamic\/croft:|kubernetes:.*Patch$|hcloud:index\/serverNetwork:)/;
const LABELLED = /^hcloud:.*:(Server|Volume|PrimaryIp|Firewall|Network|SshKey|ZoneRrset)$/;
const LINKING = /^hcloud:.*:(NetworkSubnet|VolumeAttachment)$/;

interface Metadata {
  name?: string;
  namespace?: string;
  labels?: Record<string, string>;
  managedFields?: { manager?: string }[];
}

export interface HalfMade {
  /** Entries for the state. A refresh then reads each, and drops those that do not exist. */
  made: StackResource[];
  /** Those that Croft has no way to look for. */
  unknown: StackResource[];
}

const metadataOf = (props: StackResource["inputs"]): Metadata => (reveal(props ?? {}).metadata ?? {}) as Metadata;
const isObject = ({ type }: StackResource): boolean => type.startsWith("kubernetes:");
/** Within which an id means one thing. */
const idScopeOf = (resource: StackResource): string =>
  [resource.type, inputsOf<{ zone?: string }>(resource).zone, storedBucket(resource)?.endpoint.url].join();

/** Without Croft's labels, a name could be that of someone else's resource. */
function isFindable(resource: StackResource): boolean {
  const { labels } = inputsOf<{ labels?: Record<string, string> }>(resource);
  return LINKING.test(resource.type) || (LABELLED.test(resource.type) && labels?.["croft/cloud"] !== undefined);
}

function idsAtHetzner(creates: readonly StackResource[], state: readonly StackResource[]): string[] {
  if (creates.length === 0) return [];
  const lookups = creates.map((resource): Lookup => {
    const provider = providerOf(resource, state);
    // User data holds a key, and is of no use in a search.
    const { userData: _, ...inputs } = inputsOf<Record<string, unknown>>(resource);
    return { type: resource.type, inputs, settings: provider ? inputsOf(provider) : {} };
  });
  const ids = askProviders<string[]>(require.resolve("./hetzner-program"), lookups);
  // A record set is imported as ZONE/NAME/TYPE, and kept as NAME/TYPE.
  return ids.map((id, index) => (lookups[index]?.type.endsWith(":ZoneRrset") ? id.slice(id.indexOf("/") + 1) : id));
}

function objectId({ inputs }: StackResource): string | undefined {
  const { name, namespace } = metadataOf(inputs);
  return name && [namespace, name].filter(Boolean).join("/");
}

/** Its inputs stand for its outputs until the refresh, with their secrets still marked. */
function entryOf(resource: StackResource, id: string): StackResource {
  const { __defaults: _, ...outputs } = resource.inputs ?? {};
  if (isObject(resource)) return { ...resource, id, outputs: { ...outputs, __inputs: outputs } };
  // Pulumi's bridge reads some of Hetzner's types by the id among their outputs, and never by the entry's own.
  return { ...resource, id, outputs: resource.type.startsWith("hcloud:") ? { ...outputs, id } : outputs };
}

export async function findHalfMade(
  creates: readonly StackResource[],
  state: readonly StackResource[],
): Promise<HalfMade> {
  const findable = creates.filter(isFindable);
  const ids = idsAtHetzner(findable, state);
  const [made, unknown]: [StackResource[], StackResource[]] = [[], []];
  for (const resource of creates) {
    const bucket = storedBucket(resource);
    let id: string | undefined;
    if (findable.includes(resource)) id = ids[findable.indexOf(resource)];
    else if (bucket) id = await recoverBucket(bucket);
    else if (REPEATABLE.test(resource.type)) continue;
    else if (isObject(resource) && objectId(resource)) id = objectId(resource);
    else unknown.push(resource);
    // A pending create outlives later updates, and one of those may have recorded the resource.
    const isKnown = (other: StackResource) =>
      other.id === id && idScopeOf(other) === idScopeOf(resource) && !isReplaced(other);
    if (id && ![...state, ...made].some(isKnown)) made.push(entryOf(resource, id));
  }
  return { made, unknown };
}

/** Whether a Kubernetes object that a refresh has read is someone else's, which the killed create would have failed on. */
export function isForeign(wanted: StackResource, read: StackResource): boolean {
  if (!isObject(wanted)) return false;
  const { labels = {}, managedFields = [] } = metadataOf(read.outputs);
  const byOthers = managedFields.length > 0 && !managedFields.some(({ manager }) => manager?.startsWith("pulumi-"));
  return (
    byOthers || Object.entries(metadataOf(wanted.inputs).labels ?? {}).some(([key, value]) => labels[key] !== value)
  );
}
