// What of a state goes into a recovery kit, and how it goes back in.
import { CroftError } from "../../components/core/errors";
import { digest } from "../../components/core/names";
import { dynamicType, nameOf, reveal, type StackResource } from "../../components/core/stack";
import type { RecordState } from "../../components/secrets/record/provider";
import { backupKeysIn, isInUse, keyInRecord, KEYRING, markOf, withKeysInRing } from "./backup-keys";

export const RECORD = dynamicType("SecretRecord");

/** Whether a resource of this type exists nowhere but in the state. */
export const isGenerated = (type: string): boolean =>
  /^(random|tls):|^pulumi-nodejs:dynamic\/croft:(SecretRecord|RotationClock|BackupKeyring)$/.test(type);

/** Whether a random or tls resource's value is in use, unlike a secret's candidate or a key for first contact. */
export const isLasting = (urn: string): boolean =>
  /[$:](random|tls):[^$]*::/.test(urn) &&
  !urn.includes("croft:index:GeneratedSecret$") &&
  !/-bootstrap-key-\d+$/.test(urn);

const recordOf = ({ outputs }: StackResource): Partial<RecordState> => reveal(outputs ?? {});

/** Tells one generation of a value from another, and nothing of the value. */
const originOf = (resource: StackResource): string | undefined =>
  resource.type === RECORD ? recordOf(resource).history?.generatedAt : resource.created;

/** Changes whenever something does that only a kit could bring back. Undefined where there is no such thing. */
export function fingerprintOf(resources: readonly StackResource[]): string | undefined {
  const lines = resources.flatMap((resource) => {
    const { store, history } = resource.type === RECORD ? recordOf(resource) : ({} as Partial<RecordState>);
    const needed = history ? !store : isLasting(resource.urn);
    return needed ? [`${resource.urn} ${originOf(resource)} ${history?.changes}`] : [];
  });
  // The other keys of a keyring are those of records, which have their lines.
  const recorded = resources.map((resource) => keyInRecord(resource)?.[1]);
  for (const [name, key] of backupKeysIn(resources)) if (!recorded.includes(key)) lines.push(`${name} ${markOf(key)}`);
  return lines.length > 0 ? digest(lines.sort().join("\n")) : undefined;
}

/** The generated resources, with the parents and providers that a state needs to hold them. */
export function contentsOf(
  resources: readonly StackResource[],
  counts: (resource: StackResource) => boolean = ({ type }) => isGenerated(type),
): StackResource[] {
  const wanted = new Set<string | undefined>();
  // A state lists parents and providers first.
  for (const resource of [...resources].reverse()) {
    const { urn, parent, provider } = resource;
    if (counts(resource) || wanted.has(urn))
      wanted
        .add(urn)
        .add(parent)
        .add(provider?.replace(/::[^:]*$/, ""));
  }
  return resources
    .filter(({ urn }) => wanted.has(urn))
    .map((resource) => ({
      ...resource,
      ...(resource.id === undefined && { outputs: undefined }),
      // The next update records them anew.
      ...{ dependencies: undefined, propertyDependencies: undefined, deletedWith: undefined, protect: undefined },
    }));
}

/** The resources, and those of the others that they lack. A provider that both have keeps its id. */
function joined(resources: readonly StackResource[], others: readonly StackResource[]): StackResource[] {
  const ids = new Map(resources.map(({ urn, id }) => [urn, id]));
  const added = others
    .filter(({ urn }) => !ids.has(urn))
    .map((resource) => {
      const provider = resource.provider?.replace(/::[^:]*$/, "");
      return provider && ids.has(provider) ? { ...resource, provider: `${provider}::${ids.get(provider)}` } : resource;
    });
  return [...resources, ...added];
}

/** A kit's contents, with the backup keys that only an earlier kit has. A service outside a platform has no keyring. */
export function withEarlierKeys(
  contents: readonly StackResource[],
  earlier: readonly StackResource[],
): StackResource[] {
  const present = backupKeysIn(contents);
  const lost = new Map([...backupKeysIn(earlier)].filter(([name]) => !present.has(name)));
  if (contents.some(({ type }) => type === KEYRING)) return withKeysInRing(contents, lost);
  return joined(
    contents,
    contentsOf(earlier, (resource) => resource.type === KEYRING || lost.has(keyInRecord(resource)?.[0] ?? "")),
  );
}

/**
 * A state with a kit's contents in it. Values that a failed `up` has generated since give way to the kit's, and those
 * that are in use never do.
 */
export function merge(state: readonly StackResource[], kit: readonly StackResource[]): StackResource[] {
  // Of the patches, only that of a secret's content holds generated values.
  const deployed = state.some(
    ({ type, urn }) => type.startsWith("hcloud:") || (type.endsWith(":SecretPatch") && urn.endsWith("-content")),
  );
  const saved = new Map(kit.map((resource) => [resource.urn, resource]));
  const kept = state.map((resource) => {
    const other = saved.get(resource.urn);
    const counts = resource.type === RECORD || isLasting(resource.urn);
    if (!other || !counts || originOf(other) === originOf(resource)) return resource;
    const [backupKey] = keyInRecord(resource) ?? [];
    if (!(backupKey ? isInUse(state, backupKey) : deployed)) return { ...other, provider: resource.provider };
    throw new CroftError(
      `The state has another "${nameOf(resource.urn)}" than the kit, and is in use, so nothing was changed.\n` +
        "    fix: if the state is right, there is no need for a kit; if it is not, adopt into a new, empty stack of this name",
    );
  });
  const unused = new Map([...backupKeysIn(kit)].filter(([name]) => !isInUse(state, name)));
  return withKeysInRing(joined(kept, kit), unused);
}
