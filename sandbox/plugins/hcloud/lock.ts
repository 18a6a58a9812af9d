import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const TIMEOUT_MS = 60_000;

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** A folder can be renamed over another only while that one is empty, so one process at a time succeeds. */
function acquire(lock: string): boolean {
  const claim = fs.mkdtempSync(`${lock}-`);
  fs.writeFileSync(path.join(claim, String(process.pid)), "");
  try {
    fs.renameSync(claim, lock);
    return true;
  } catch (error) {
    fs.rmSync(claim, { recursive: true });
    if (codeOf(error) !== "ENOTEMPTY" && codeOf(error) !== "EEXIST") throw error;
    return false;
  }
}

const release = (lock: string, pid: number) => fs.rmSync(path.join(lock, String(pid)), { force: true });

/** The lock is a folder with a file named for its holder, so freeing a dead holder's lock never frees a live one's. */
export async function withLock<T>(lock: string, work: () => T): Promise<T> {
  const deadline = Date.now() + TIMEOUT_MS;
  while (!acquire(lock)) {
    const holders = fs.readdirSync(lock).map(Number);
    // `work` is synchronous, so this process's own id can only be left over from an earlier process.
    for (const pid of holders) if (pid === process.pid || !isAlive(pid)) release(lock, pid);
    if (Date.now() > deadline) throw new Error(`process ${holders.join()} has not let go of ${lock}`);
    await sleep(10);
  }
  try {
    return work();
  } finally {
    release(lock, process.pid);
  }
}
