// Who uses a shared server's disks and memory, from what usage.sh reports.
import { basename } from "node:path/posix";
import { groupBy } from "../../components/core/values";
import type { Report } from "./job";

/** `percent` is of the volume or of the server's memory. Both are null where measuring took too long. */
export interface Share {
  bytes: number | null;
  percent: number | null;
}

/** A service that has no folder on a volume has no key for it. A server has only `memory`, which is all that is in use. */
export type Usage = Partial<Record<"data" | "backups" | "memory", Share>>;

/** What a service that is no longer on a server, or is stateless now, has left there. */
export interface Leftover {
  service: string;
  folders: { path: string; bytes: number | null }[];
  /** The command that deletes the folders. */
  deleteWith: string;
}

export function usageIn(facts: Report["facts"]): Usage {
  const shareOf = (bytes: string | undefined, total: string | undefined): Share =>
    bytes
      ? { bytes: Number(bytes), percent: Math.round((100 * Number(bytes)) / Number(total)) }
      : { bytes: null, percent: null };
  return Object.fromEntries(facts("usage").map(([kind, bytes, total]) => [kind, shareOf(bytes, total)]));
}

export function leftoversIn(facts: Report["facts"], server: string, stack: string | undefined): Leftover[] {
  const folders = facts("leftover")
    .map(([path = "", bytes]) => ({ path, bytes: bytes ? Number(bytes) : null }))
    .sort((a, b) => basename(a.path).localeCompare(basename(b.path)) || b.path.localeCompare(a.path));
  // In another stack, the same folders may be in use.
  const ssh = `croft ssh ${server}${stack === undefined ? "" : ` --stack ${stack}`}`;
  return [...groupBy(folders, ({ path }) => basename(path))].map(([service, folders]) => ({
    service,
    folders,
    deleteWith: `${ssh} -- rm -rf ${folders.map(({ path }) => path).join(" ")}`,
  }));
}
