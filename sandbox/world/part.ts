import { execFile } from "node:child_process";
import type { World } from "./state";
import type { Supervisor } from "./supervisor";

/** What each part of the sandbox is started with. */
export interface Context {
  /** The `.sandbox` folder. */
  dir: string;
  world: World;
  supervisor: Supervisor;
}

/** What a started part adds to the sandbox: variables for the command, and lines for the banner. */
export interface Part {
  env: Record<string, string>;
  lines: [label: string, text: string][];
}

/** The version that a program reports, or "unknown version". */
export function versionOf(program: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  return new Promise((resolve) => {
    execFile(program, args, { env: { ...process.env, ...env } }, (_, stdout) => {
      resolve(/\d+\.\d+\.\d+[\w.+-]*|\d{4}-\d\d-\d\d/.exec(stdout)?.[0] ?? "unknown version");
    });
  });
}
