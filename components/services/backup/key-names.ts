// The names of backup keys. A state, a kit and the folders of repositories all hold them.
import { CroftError } from "../../core/errors";
import { digest } from "../../core/names";

/** Ends the names of a backup key's component and of its secret, which begins as the names of its servers do. */
export const BACKUP_KEY_SUFFIX = "-backup-key";

/** The id of the key that a service has without a `keyRevision`. */
export const FIRST_KEY = "first";

const REVISED = /\.([0-9a-f]{8})-backup-key$/;

export const idOfRevision = (revision: string): string => digest(revision).slice(0, 8);

export const keyNameOf = (stem: string, id: string): string =>
  `${stem}${id === FIRST_KEY ? "" : `.${id}`}${BACKUP_KEY_SUFFIX}`;

export const idOfKey = (name: string): string => REVISED.exec(name)?.[1] ?? FIRST_KEY;

export const firstKeyOf = (name: string): string => name.replace(REVISED, BACKUP_KEY_SUFFIX);

/** What a release states of its backup keys. */
export interface KeysInUse {
  backups?: { keyName?: string; earlierKeys?: unknown };
}

/** A key is rotated because someone may know it, so no backup is written with it again. */
export function refuseEarlierKey(label: string, { backups: before }: KeysInUse, { backups: now }: KeysInUse): void {
  if (!Array.isArray(before?.earlierKeys) || !before.earlierKeys.includes(now?.keyName)) return;
  throw new CroftError(
    `The backups of ${label} would go back to a key that was rotated out, because backup.keyRevision was removed or set to an earlier value.\n` +
      "    fix: put its last value back, or give it a new one to rotate the key again",
  );
}
