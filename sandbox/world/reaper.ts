// Ends every process of one sandbox run. Run as a program, it does so when its input closes, which the kernel sees to
// even if the sandbox is killed outright.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { readOrEmpty } from "../files";

/** Every process of a run inherits this variable. Pulumi puts plugins in groups of their own, so groups do not serve. */
export const RUN_VARIABLE = "CROFT_RUN_ID";

const GRACE_MS = 2000;

/** The ids of the living processes that the run started, directly or not. */
export function processesOf(run: string): number[] {
  const mark = `${RUN_VARIABLE}=${run}`;
  if (process.platform === "linux") {
    const pids = fs.readdirSync("/proc").filter((entry) => /^\d+$/.test(entry));
    return pids.filter((pid) => readOrEmpty(`/proc/${pid}/environ`).includes(mark)).map(Number);
  }
  const { stdout } = spawnSync("ps", ["-xEww", "-o", "pid=,command="], { encoding: "utf8", maxBuffer: 1 << 28 });
  const marked = stdout.split("\n").filter((line) => line.includes(mark));
  return marked.map((line) => parseInt(line, 10));
}

/** Sends a signal, and tells whether the process was there to get it. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

async function reap(run: string): Promise<void> {
  const start = Date.now();
  for (const pid of processesOf(run)) signal(pid, "SIGTERM");
  for (let left = processesOf(run); left.length > 0 && Date.now() - start < 10 * GRACE_MS; left = processesOf(run)) {
    if (Date.now() - start > GRACE_MS) for (const pid of left) signal(pid, "SIGKILL");
    await sleep(50);
  }
}

if (require.main === module) {
  const run = process.argv[2];
  if (run) process.stdin.on("close", () => void reap(run)).resume();
}
