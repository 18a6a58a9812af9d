// The backup keys in a state or a kit. One may be all that opens the backups of a service that is long gone.
import { createHash } from "node:crypto";
import { conceal, dynamicType, reveal, type StackResource } from "../../components/core/stack";
import { fromBase64 } from "../../components/core/text";
import { KEY_PREFIX, type RecordState } from "../../components/secrets/record/provider";
import type { KeyringState } from "../../components/services/backup/keyring-provider";

export const KEYRING = dynamicType("BackupKeyring");

/** The name and value of the key in a secret's record, if it is a backup key's. */
export function keyInRecord({ type, urn, outputs }: StackResource): [name: string, key: string] | undefined {
  if (type !== dynamicType("SecretRecord") || !urn.endsWith("-backup-key-record")) return undefined;
  const { label, values } = reveal(outputs) as unknown as RecordState;
  const value = values[`${KEY_PREFIX}key`];
  return value === undefined ? undefined : [label, fromBase64(value)];
}

export const keysInRing = ({ type, outputs }: StackResource): KeyringState["keys"] =>
  type === KEYRING ? (reveal(outputs) as unknown as KeyringState).keys : {};

/** By name. Where both have one, hosts use the keyring's. */
export function backupKeysIn(resources: readonly StackResource[]): Map<string, string> {
  const inRecords = resources.map(keyInRecord).filter((pair) => pair !== undefined);
  return new Map([...inRecords, ...resources.flatMap((resource) => Object.entries(keysInRing(resource)))]);
}

/** Tells a key from others. Its 48 random characters cannot be guessed from this. */
export const markOf = (key: string): string => createHash("sha256").update(key).digest("hex").slice(0, 16);

/** Whether a release has passed with the key of that name, so that backups may have been written with it. */
export function isInUse(state: readonly StackResource[], name: string): boolean {
  const servers = name.replace(/backup-key$/, "");
  return state.some(({ type, id }) => type === dynamicType("HostRelease") && id?.replace(/\d+$/, "") === servers);
}

/** The keyrings among the resources, with these keys too. */
export function withKeysInRing(resources: readonly StackResource[], keys: Map<string, string>): StackResource[] {
  return resources.map((resource) => {
    if (resource.type !== KEYRING) return resource;
    const all = { keys: conceal({ ...keysInRing(resource), ...Object.fromEntries(keys) }) };
    return { ...resource, inputs: { ...resource.inputs, ...all }, outputs: { ...resource.outputs, ...all } };
  });
}
