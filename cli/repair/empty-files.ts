// What a kill does to state that is kept in a folder. A bucket writes each object whole or not at all.
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pulumi } from "../stack";

function backendFolder(): string | undefined {
  const { ok, stdout } = pulumi(undefined, ["whoami", "--json"]);
  const { url = "" } = ok ? (JSON.parse(stdout) as { url?: string }) : {};
  const [, folder] = /^file:\/\/([^?]*)/.exec(url) ?? [];
  return folder && decodeURIComponent(folder).replace(/^~(?=\/|$)/, homedir);
}

function emptyFilesIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return names
    .map((name) => join(folder, name))
    .filter((file) => {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats?.isFile() && stats.size === 0;
    });
}

/**
 * The CLI opens a state's `.attrs` file, or a lock, and then writes it. Killed in between, it leaves an empty one, and
 * fails on that ever after, though it does without one.
 */
export function removeEmptyFiles(): void {
  const folder = backendFolder();
  if (!folder) return;
  const attributes = emptyFilesIn(join(folder, ".pulumi/stacks")).filter((file) => file.endsWith(".attrs"));
  for (const file of [...attributes, ...emptyFilesIn(join(folder, ".pulumi/locks"))]) rmSync(file, { force: true });
}
