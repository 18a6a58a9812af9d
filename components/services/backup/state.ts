// The backup keys in a state or a kit. One may be all that opens the backups of a service that is long gone.
import { createHash } from "node:crypto";
import { listAt, textAt } from "../../core/planned";
import { conceal, dynamicIn, dynamicType, type StackResource } from "../../core/stack";
import { storedSecret } from "../../secrets/state";
import { BACKUP_KEY_SUFFIX } from "./key-names";
import type { KeyringState } from "./keyring-provider";

export const isKeyring = ({ type }: { type: string }): boolean => type === dynamicType("BackupKeyring");

/** The name and value of the key in a secret's record, if it is a backup key's. */
export function keyInRecord(resource: StackResource): [name: string, key: string] | undefined {
  const secret = storedSecret(resource);
  const key = secret?.component.endsWith(BACKUP_KEY_SUFFIX) && secret.value("key");
  return secret && key ? [secret.label, key] : undefined;
}

const keysInRings = (resources: readonly StackResource[]): [name: string, key: string][] =>
  dynamicIn<KeyringState>(resources, "BackupKeyring").flatMap(({ state }) => Object.entries(state.keys));

/** By name. Where both have one, hosts use the keyring's. */
export function backupKeysIn(resources: readonly StackResource[]): Map<string, string> {
  const inRecords = resources.map(keyInRecord).filter((pair) => pair !== undefined);
  return new Map([...inRecords, ...keysInRings(resources)]);
}

/** Tells a key from others. Its 48 random characters cannot be guessed from this. */
export const markOf = (key: string): string => createHash("sha256").update(key).digest("hex").slice(0, 16);

/** Whether a release has passed with the key of that name, so that backups may have been written with it. */
export function isInUse(state: readonly StackResource[], name: string): boolean {
  const releases = state.filter(({ type }) => type === dynamicType("HostRelease"));
  // A release of format version 1 does not name its key, and its id is its server's name.
  return releases.some(({ id, outputs }) =>
    [
      textAt(outputs, "backups", "keyName") ?? id?.replace(/-\d+$/, BACKUP_KEY_SUFFIX),
      ...listAt(outputs, "backups", "earlierKeys"),
    ].includes(name),
  );
}

/** The keyrings among the resources, with these keys too. */
export function withKeysInRing(resources: readonly StackResource[], keys: Map<string, string>): StackResource[] {
  return resources.map((resource) => {
    if (!isKeyring(resource)) return resource;
    const all = { keys: conceal(Object.fromEntries([...keysInRings([resource]), ...keys])) };
    return { ...resource, inputs: { ...resource.inputs, ...all }, outputs: { ...resource.outputs, ...all } };
  });
}
