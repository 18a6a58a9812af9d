// Where records are kept beside Pulumi's state.
import { isUtf8 } from "node:buffer";
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { CroftError } from "../core/errors";
import { fromJson } from "../core/planned";
import type { SecretRecord } from "./record/rotation";

/** Which store to use. It is kept in state, so `directory` is relative to the program's folder. */
export type StoreSettings = { type: "pulumi" } | { type: "pass"; directory?: string };

export class PassStore {
  readonly #env: NodeJS.ProcessEnv;

  constructor(directory: string | undefined) {
    this.#env = { ...process.env, LC_ALL: "C", ...(directory && { PASSWORD_STORE_DIR: path.resolve(directory) }) };
  }

  #run(args: readonly string[], input?: string): { ok: boolean; stdout: Buffer; stderr: string } {
    const { status, stdout, stderr, error } = spawnSync("pass", args, { env: this.#env, input, timeout: 120_000 });
    if (!error) return { ok: status === 0, stdout, stderr: stderr.toString().trim() };
    if ((error as NodeJS.ErrnoException).code !== "ENOENT")
      throw new CroftError(`pass did not finish: ${error.message}`);
    throw new CroftError("The secret store is pass, which is not installed. Install it.");
  }

  /** An entry's text, or undefined if there is no such entry. A store that cannot be read throws. */
  read(entry: string): string | undefined {
    const { ok, stdout, stderr } = this.#run(["show", "--", entry]);
    const { PASSWORD_STORE_DIR: directory = path.join(homedir(), ".password-store") } = this.#env;
    // Without its store, pass finds no entry, and new values would take the place of the lost ones.
    if (!existsSync(path.join(directory, ".gpg-id"))) {
      throw new CroftError(`There is no password store in ${directory}. Fetch the team's, or run: pass init GPG-ID`);
    }
    // For a folder of entries, pass prints a listing.
    if (!existsSync(path.join(directory, `${entry}.gpg`))) return undefined;
    if (ok && isUtf8(stdout)) return stdout.toString();
    throw new CroftError(
      `Cannot read "${entry}" from pass: ${ok ? "it is not UTF-8. Insert it again as UTF-8." : stderr}`,
    );
  }

  write(entry: string, text: string): void {
    const { ok, stderr } = this.#run(["insert", "--multiline", "--force", "--", entry], text);
    if (!ok) throw new CroftError(`Cannot write "${entry}" to pass: ${stderr}`);
  }
}

/** Undefined for Pulumi's own store, which is the state itself. */
export function openStore(settings: StoreSettings | undefined): PassStore | undefined {
  return settings?.type === "pass" ? new PassStore(settings.directory) : undefined;
}

export function readRecord(store: PassStore, entry: string): SecretRecord | undefined {
  const text = store.read(entry);
  if (text === undefined) return undefined;
  // JSON's own error would quote the entry.
  const { history, values } = (fromJson(text) ?? {}) as Partial<SecretRecord>;
  if (history?.keys && values) return { history, values };
  throw new CroftError(`The entry "${entry}" of the secret store was not written by Croft. Move or rename it.`);
}
