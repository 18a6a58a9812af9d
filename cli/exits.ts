import type { Command } from "commander";

/** The signals that end a command, and after which it may have to clean up. */
export const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Ends a command's help with what each of its exit statuses means. */
export function withExits(command: Command, statuses: Record<number, string>): Command {
  const lines = Object.entries(statuses).map(([status, meaning]) => `\n  ${status}  ${meaning}`);
  return command.addHelpText("after", `\nExit status:${lines.join("")}`);
}

/** Ends a command's help with examples of its use. */
export const examples = (...lines: string[]) =>
  ["after", `\n${lines.length > 1 ? "Examples" : "Example"}:\n  ${lines.join("\n  ")}`] as const;

/** For a command that only holds others. */
export function group(command: Command): Command {
  return command.addHelpText("after", "\nExit status: see each command's --help. A usage error exits with 1.");
}

/** A command that acts on several hosts exits with the worst of their statuses. */
export function raiseExit(status: number): void {
  process.exitCode = Math.max(Number(process.exitCode ?? 0), status);
}

/** The exit statuses for a host that has failed, and for one that cannot be reached. */
export const FAILED = 2;
export const UNREACHABLE = 3;
