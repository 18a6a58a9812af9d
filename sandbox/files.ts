import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { shellQuote } from "../components/core/text";

export function readIfPresent(file: string): string | undefined {
  return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;
}

/** For a file that may vanish at any moment or be another user's, as those of a process may. */
export function readOrEmpty(file: string): string {
  try {
    return fs.readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** Writes a private file by rename, so that a reader in another process never sees half of it. */
export function writeFile(file: string, content: string, mode = 0o600): string {
  if (readIfPresent(file) === content) return file;
  const temporary = `${file}.${randomUUID()}`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(temporary, content, { mode });
  fs.renameSync(temporary, file);
  return file;
}

/** Joins words into a shell command in which each stays one literal word. */
export function shellWords(words: string[]): string {
  return words.map(shellQuote).join(" ");
}

export function writeScript(file: string, body: string): void {
  writeFile(file, `#!/bin/sh\n${body}\n`, 0o755);
}

/** Writes an executable that runs `command` with the arguments it is given. */
export function writeLauncher(file: string, command: string[]): void {
  writeScript(file, `exec ${shellWords(command)} "$@"`);
}
