import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const checkout = path.resolve(__dirname, "../..");
/** The start of a command that runs this checkout's CLI. */
export const CROFT = [process.execPath, path.join(checkout, "bin/croft.js")];

/** The environment of a command in the test run's sandbox. */
export const sandboxEnv = JSON.parse(process.env.CROFT_TEST_ENV ?? "{}") as Record<string, string>;

export const uniqueName = (prefix: string) => `${prefix}-${randomBytes(4).toString("hex")}`;

/** A new folder, removed when the test run ends. */
export function tempDir(): string {
  if (!sandboxEnv.CROFT_SANDBOX_DIR) throw new Error("There is no sandbox. Only engine and system tests get one.");
  return fs.mkdtempSync(path.join(path.dirname(sandboxEnv.CROFT_SANDBOX_DIR), "work-"));
}

export interface ExecOptions {
  cwd?: string;
  /** Added to the sandbox's environment. `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  input?: string;
  /** Return a failure, and do not throw it. */
  mayFail?: boolean;
  /** Called whenever the command prints to stdout. */
  onPrint?: () => void;
}

export interface ExecResult {
  status: number | null;
  stdout: string;
  stderr: string;
  /** Both streams. */
  output: string;
}

export async function exec([program = "", ...args]: string[], options: ExecOptions = {}): Promise<ExecResult> {
  const child = spawn(program, args, { cwd: options.cwd, env: { ...sandboxEnv, ...options.env } });
  const result: ExecResult = { status: null, stdout: "", stderr: "", output: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      result[stream] += text;
      result.output += text;
    });
  }
  if (options.onPrint) child.stdout.on("data", options.onPrint);
  child.stdin.on("error", () => undefined).end(options.input);
  result.status = await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
  if (result.status !== 0 && !options.mayFail) {
    throw new Error(`${program} ${args.join(" ")} exited with ${result.status}:\n${result.output}`);
  }
  return result;
}

/** Polls until `probe` returns something truthy, and returns that. */
export async function eventually<T>(probe: () => T | Promise<T>, seconds = 120): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(100)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Still false after ${seconds} s: ${probe.toString()}`);
}
