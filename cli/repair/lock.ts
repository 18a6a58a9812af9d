// The lock on a stack whose state is in a bucket or a folder.
import { spawnSync } from "node:child_process";
import { hostname } from "node:os";
import { formatDuration } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { pulumi } from "../stack";

export interface Lock {
  user: string;
  host: string;
  pid: number;
  since: string;
}

/** The locks that the CLI names when it refuses to start. */
export function locksIn(refusal: string): Lock[] {
  return [...refusal.matchAll(/created by (.*)@(\S*) \(pid (\d+)\) at (\S+)/g)].map(
    ([, user = "", host = "", pid, since = ""]) => ({ user, host, pid: Number(pid), since }),
  );
}

/**
 * The CLI shows a lock only by failing to take it. This refresh takes it, and changes nothing: it is a preview, and of
 * no resource. Whatever else is wrong shows in the steps that follow.
 */
export function readLocks(stack: string | undefined): Lock[] {
  const args = ["refresh", "--preview-only", "--target=**::no-such-resource", "--disable-integrity-checking"];
  const { ok, stderr } = pulumi(stack, args);
  return ok ? [] : locksIn(stderr);
}

export function describeLock({ user, host, pid, since }: Lock): string {
  return `${user}@${host} (process ${pid}) since ${since}, ${formatDuration(Date.now() - Date.parse(since))} ago`;
}

/** Whether the holder is a CLI that still runs on this machine. Of another machine, nothing can be told. */
export function isRunningHere({ host, pid }: Lock): boolean {
  if (host !== hostname()) return false;
  const { stdout } = spawnSync("ps", ["-o", "stat=,comm=", "-p", String(pid)], { encoding: "utf8" });
  return /^\s*[^Z\s]\S*\s+(.*\/)?pulumi\s*$/.test(stdout ?? "");
}

export function removeLocks(stack: string | undefined): void {
  const { ok, stderr } = pulumi(stack, ["cancel", "--yes"]);
  if (!ok) throw new CroftError(`Cannot remove the lock: ${stderr}`);
}
