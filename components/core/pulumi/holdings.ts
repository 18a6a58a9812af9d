// What the rules over an inventory share.
import type { Scope } from "../names";

/** One section of an inventory, by id. */
export type Holdings<Entry> = Readonly<Record<string, Entry>>;

export interface Refusal {
  message: string;
  fix: string;
}

export const formatRefusal = ({ message, fix }: Refusal): string => `${message}\n    fix: ${fix}`;

/** The entries that only the first has. */
export function only<Entry>(these: Holdings<Entry>, others: Holdings<Entry>): Entry[] {
  return Object.entries(these).flatMap(([id, entry]) => (Object.hasOwn(others, id) ? [] : [entry]));
}

/** The entries that both have, the old one first. */
export function both<Entry>(olds: Holdings<Entry>, news: Holdings<Entry>): [Entry, Entry][] {
  return Object.entries(olds).flatMap(([id, old]) => (Object.hasOwn(news, id) ? [[old, news[id] as Entry]] : []));
}

export const quoted = (entries: readonly { name: string }[]): string =>
  entries.map(({ name }) => `"${name}"`).join(" or ");

/** Ends the fix of what looks like a rename. */
export const IF_NO_RENAME =
  "If this is not a rename, add the new entry and run pulumi up, then remove the old entry and run pulumi up again";

export function checkScope(old: Scope, wanted: Scope): Refusal[] {
  const [what, was, now] =
    old.cloud === wanted.cloud
      ? ["environment", old.environment, wanted.environment]
      : ["platform", old.cloud, wanted.cloud];
  if (was === now) return [];
  return [
    {
      message:
        `The ${what} "${was}" would be renamed to "${now}". That name is the prefix of the names of servers, volumes and buckets, ` +
        "and of the folders that hold the backups, so the data would be left behind.",
      fix:
        `set the name back to "${was}". To move to another, deploy it as a new stack, copy the data over ` +
        "(croft db export and croft db import), and then destroy this one",
    },
  ];
}

/** Something with no rules of its own, which must not be deleted while it is protected. */
export interface HeldObject {
  subject: string;
  protected: boolean;
  /** A change to this would replace it. */
  identity?: string;
}

export function checkObjects(olds: Holdings<HeldObject>, news: Holdings<HeldObject>): Refusal[] {
  const replaced = both(olds, news).flatMap(([old, { identity }]) =>
    old.identity && identity && old.identity !== identity ? [old] : [],
  );
  return [...only(olds, news), ...replaced]
    .filter((old) => old.protected)
    .map(({ subject }) => ({
      message: `${subject} is protected, and would be deleted or replaced.`,
      fix: 'undo the change. To delete it, set "protect: false" on it or on the platform, run pulumi up, and then make this change',
    }));
}
