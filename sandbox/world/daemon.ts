import { type ChildProcess, spawn } from "node:child_process";
import fs from "node:fs";

export interface Daemon {
  child: ChildProcess;
  ended: Promise<unknown>;
}

type Options = { cwd?: string; env?: NodeJS.ProcessEnv; stdin?: "pipe"; log?: number };

/** Starts a program that gets no Ctrl-C, and no variable but PATH and `env`. `log` is an open file, which this closes. */
export function startDaemon(program: string, args: string[], { cwd, env, stdin, log }: Options): Daemon {
  const stdio = [stdin, log, log].map((stream) => stream ?? "ignore");
  const child = spawn(program, args, { cwd, stdio, detached: true, env: { PATH: process.env.PATH, ...env } });
  if (log !== undefined) fs.closeSync(log);
  return { child, ended: new Promise((resolve) => child.on("exit", resolve).on("error", resolve)) };
}
