// A recovery kit on disk: a plain header, and the contents in age's format.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import type * as Age from "age-encryption" with { "resolution-mode": "import" };
import { CroftError, messageOf, orFail } from "../../components/core/errors";
import { decodeText, readText } from "../../components/core/files";
import { ask } from "../ask";
import { placeOf, type StackResource } from "../../components/core/stack";
import { fingerprintOf } from "./kit-contents";

const SHORTEST_PASSPHRASE = 12;

export interface Kit {
  format: 1;
  project: string;
  stack: string;
  /** When the state that it was saved from began. */
  born?: string;
  savedAt: string;
  fingerprint?: string;
  /** A mark of each backup key that it holds. Unset in a kit that may hold any. */
  backupKeys?: string[];
  sealed: string;
}

export interface KitStatus {
  status: "current" | "missing" | "out of date" | "unreadable" | "not needed";
  file: string;
  savedAt?: string;
  /** For people. */
  message: string;
}

const age = (): typeof Age => require("age-encryption") as typeof Age;

export const kitPath = (given: string | undefined, stack: string): string =>
  given ?? (process.env.CROFT_KIT || `croft-kit.${stack}.json`);

export function readKit(file: string): Kit | undefined {
  if (!existsSync(file)) return undefined;
  let kit: { format?: unknown; sealed?: unknown } | null;
  try {
    // A large stack's kit may be past the size that `readText` takes.
    kit = JSON.parse(decodeText(readFileSync(file))) as typeof kit;
  } catch {
    kit = null;
  }
  if (typeof kit?.sealed !== "string") throw new CroftError(`${file} is not a recovery kit. Name another with --kit.`);
  if (kit.format !== 1) throw new CroftError(`${file} was saved by a newer pulumi-croft. Upgrade the package.`);
  return kit as Kit;
}

export function writeKit(file: string, kit: Kit): void {
  orFail(`Cannot write ${file}`, () => {
    writeFileSync(`${file}.new`, `${JSON.stringify(kit, undefined, 2)}\n`, { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  });
}

/** It needs no passphrase. */
export function kitStatus(resources: readonly StackResource[], given: string | undefined): KitStatus {
  const file = kitPath(given, placeOf(resources[0]?.urn ?? "").stack);
  const fingerprint = fingerprintOf(resources);
  if (!fingerprint) return { status: "not needed", file, message: "This stack needs no recovery kit." };
  let kit: Kit | undefined;
  try {
    kit = readKit(file);
  } catch (error) {
    return { status: "unreadable", file, message: messageOf(error) };
  }
  const { savedAt, fingerprint: saved } = kit ?? {};
  if (saved === fingerprint)
    return { status: "current", file, savedAt, message: `The recovery kit ${file} is current.` };
  const status = savedAt ? "out of date" : "missing";
  const message = `The recovery kit ${file} is ${status}, so losing the Pulumi state would lose secrets. Run: croft kit save`;
  return { status, file, savedAt, message };
}

async function newPassphrase(): Promise<string> {
  const given = process.env.CROFT_KIT_PASSPHRASE;
  const passphrase = given || (await ask("A passphrase for the kit: ", { hidden: true }));
  if (passphrase.length < SHORTEST_PASSPHRASE) {
    throw new CroftError(
      `A kit needs a passphrase of at least ${SHORTEST_PASSPHRASE} characters. Type one, set CROFT_KIT_PASSPHRASE, or use --recipient.`,
    );
  }
  if (given || (await ask("Repeat the passphrase: ", { hidden: true })) === passphrase) return passphrase;
  throw new CroftError("The passphrases differ, so nothing was saved.");
}

/** Age's public keys, or a passphrase. */
export type Encryption = readonly string[] | string;

export const chooseEncryption = async (recipients: readonly string[]): Promise<Encryption> =>
  recipients.length > 0 ? recipients : newPassphrase();

export async function seal(contents: readonly StackResource[], encryption: Encryption): Promise<string> {
  const encrypter = new (age().Encrypter)();
  const recipients = typeof encryption === "string" ? [] : encryption;
  if (typeof encryption === "string") encrypter.setPassphrase(encryption);
  try {
    for (const recipient of recipients) encrypter.addRecipient(recipient);
  } catch {
    throw new CroftError("A recipient must be an age public key, which starts with age1.");
  }
  return age().armor.encode(await encrypter.encrypt(JSON.stringify(contents)));
}

export async function unseal(
  { sealed }: Kit,
  identityFile: string | undefined,
  passphrase?: string,
): Promise<StackResource[]> {
  const decrypter = new (age().Decrypter)();
  if (identityFile === undefined) {
    decrypter.addPassphrase(
      passphrase || process.env.CROFT_KIT_PASSPHRASE || (await ask("The kit's passphrase: ", { hidden: true })),
    );
  } else if (!existsSync(identityFile)) throw new CroftError(`There is no file ${identityFile}.`);
  try {
    const identities = identityFile && readText(identityFile).match(/^AGE-SECRET-KEY-\S+/gm);
    for (const identity of identities || []) decrypter.addIdentity(identity);
    return JSON.parse(await decrypter.decrypt(age().armor.decode(sealed), "text")) as StackResource[];
  } catch {
    // The library's error could quote the key.
    throw new CroftError(
      `The kit does not open with that ${identityFile ? "identity" : "passphrase"}, or is damaged. ` +
        "A kit that was saved with --recipient needs --identity.",
    );
  }
}
