// What of a state goes into a recovery kit, and how it goes back in.
import { CroftError } from "../../components/core/errors";
import { digest } from "../../components/core/names";
import { nameOf, type StackResource } from "../../components/core/stack";
import { isBootstrapKey } from "../../components/hosts/state";
import { isLiveContent, isOfSecret, isRecordOrClock, storedSecret } from "../../components/secrets/state";
import { backupKeysIn, isInUse, isKeyring, keyInRecord, markOf, withKeysInRing } from "../../components/services/state";
import { providerUrn } from "../stack";

const isRandomOrTls = (type: string): boolean => /^(random|tls):/.test(type);

/** Whether it exists nowhere but in the state. */
export const isGenerated = (resource: StackResource): boolean =>
  isRandomOrTls(resource.type) || isRecordOrClock(resource.type) || isKeyring(resource);

/** Whether a random or tls resource's value is in use, unlike a secret's candidate or a key for first contact. */
export const isLasting = (resource: StackResource): boolean =>
  isRandomOrTls(resource.type) && !isOfSecret(resource) && !isBootstrapKey(resource);

/** Tells one generation of a value from another, and nothing of the value. */
function originOf(resource: StackResource): string | undefined {
  const secret = storedSecret(resource);
  return secret ? secret.history?.generatedAt : resource.created;
}

/** Changes whenever something does that only a kit could bring back. Undefined where there is no such thing. */
export function fingerprintOf(resources: readonly StackResource[]): string | undefined {
  const lines = resources.flatMap((resource) => {
    const { store, history } = storedSecret(resource) ?? {};
    const needed = history ? !store : isLasting(resource);
    return needed ? [`${resource.urn} ${originOf(resource)} ${history?.changes}`] : [];
  });
  // The other keys of a keyring are those of records, which have their lines.
  const recorded = resources.map((resource) => keyInRecord(resource)?.[1]);
  for (const [name, key] of backupKeysIn(resources)) if (!recorded.includes(key)) lines.push(`${name} ${markOf(key)}`);
  return lines.length > 0 ? digest(lines.sort().join("\n")) : undefined;
}

/** The generated resources, with the parents and providers that a state needs to hold them. */
export function contentsOf(resources: readonly StackResource[], isWanted = isGenerated): StackResource[] {
  const wanted = new Set<string | undefined>();
  // A state lists parents and providers first.
  for (const resource of [...resources].reverse()) {
    const { urn, parent } = resource;
    if (isWanted(resource) || wanted.has(urn)) wanted.add(urn).add(parent).add(providerUrn(resource));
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
function withMissing(resources: readonly StackResource[], others: readonly StackResource[]): StackResource[] {
  const ids = new Map(resources.map(({ urn, id }) => [urn, id]));
  const added = others
    .filter(({ urn }) => !ids.has(urn))
    .map((resource) => {
      const provider = providerUrn(resource);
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
  if (contents.some(isKeyring)) return withKeysInRing(contents, lost);
  return withMissing(
    contents,
    contentsOf(earlier, (resource) => isKeyring(resource) || lost.has(keyInRecord(resource)?.[0] ?? "")),
  );
}

/**
 * A state with a kit's contents in it. Values that a failed `up` has generated since give way to the kit's, and those
 * that are in use never do.
 */
export function merge(state: readonly StackResource[], kit: readonly StackResource[]): StackResource[] {
  const deployed = state.some((resource) => resource.type.startsWith("hcloud:") || isLiveContent(resource));
  const saved = new Map(kit.map((resource) => [resource.urn, resource]));
  const kept = state.map((resource) => {
    const other = saved.get(resource.urn);
    const holdsValue = storedSecret(resource) || isLasting(resource);
    if (!other || !holdsValue || originOf(other) === originOf(resource)) return resource;
    const [backupKey] = keyInRecord(resource) ?? [];
    if (!(backupKey ? isInUse(state, backupKey) : deployed)) return { ...other, provider: resource.provider };
    throw new CroftError(
      `"${nameOf(resource.urn)}" differs between the kit and the state, and the state is in use, so nothing was changed.\n` +
        "    fix: if the state is right, there is no need for a kit; if it is not, adopt into a new, empty stack of this name",
    );
  });
  const unused = new Map([...backupKeysIn(kit)].filter(([name]) => !isInUse(state, name)));
  return withKeysInRing(withMissing(kept, kit), unused);
}
