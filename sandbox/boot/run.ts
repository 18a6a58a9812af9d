import { execFile } from "node:child_process";
import path from "node:path";
import { SandboxError } from "../errors";

export const scriptPath = (name: string) => path.join(__dirname, "scripts", name);

/** Runs a program to its end, and returns what it printed. Ctrl-C is the command's, so it does not get there. */
export function run(command: string[], input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile("setsid", ["--wait", ...command], { maxBuffer: 1 << 26 }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout.trim());
      const reason = (stderr || stdout || error.message).trim().split("\n").slice(-10).join("\n  ");
      reject(new SandboxError(`${command.slice(0, 2).join(" ")} failed:\n  ${reason}`));
    });
    child.stdin?.on("error", () => undefined).end(input);
  });
}

/** Runs `ip` commands. `enter` is a command that enters another network namespace first. */
export function ip(commands: string[], enter: string[] = []): Promise<string> {
  return run([...enter, "ip", "-batch", "-"], `${commands.join("\n")}\n`);
}
