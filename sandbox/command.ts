import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import { signal } from "./world/reaper";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Whether Ctrl-C at a terminal reaches this process's group, and so the command, by itself. */
function inForeground(): boolean {
  if (process.platform !== "linux") return Boolean(process.stdin.isTTY || process.stderr.isTTY);
  const stat = fs.readFileSync("/proc/self/stat", "utf8");
  const [, , group, , , foregroundGroup] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return group === foregroundGroup;
}

/**
 * Runs a command on this terminal, and returns its status as a shell would. A signal is the command's to handle, and
 * reaches it once: Pulumi winds down at the first Ctrl-C, but abandons its work at the second.
 */
export function runCommand(command: string[], env: NodeJS.ProcessEnv, cwd?: string): Promise<number> {
  const [program = "", ...args] = command;
  const terminal = inForeground();
  // With no terminal the command gets a group of its own, so a signal to our group is not delivered twice.
  const child = spawn(program, args, { env, cwd, stdio: "inherit", detached: !terminal });
  const forward = (name: NodeJS.Signals) => {
    if (child.pid === undefined || (terminal && name === "SIGINT")) return;
    signal(terminal ? child.pid : -child.pid, name);
  };
  for (const name of SIGNALS) process.on(name, forward);
  return new Promise<number>((resolve) => {
    child.on("exit", (code, name) => resolve(code ?? 128 + (name ? os.constants.signals[name] : 0)));
    child.on("error", (error: NodeJS.ErrnoException) => {
      const missing = error.code === "ENOENT";
      console.error(`croft sandbox: cannot run ${program}: ${missing ? "command not found" : error.code}`);
      resolve(missing ? 127 : 126);
    });
  }).finally(() => {
    for (const name of SIGNALS) process.off(name, forward);
  });
}
