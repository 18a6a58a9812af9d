import { z } from "zod";
import { CroftError, messageOf } from "../../core/errors";
import { readText } from "../../core/files";
import { filePath, name, object } from "../../core/schema/parts";
import type { ProviderType } from "../contract";

const schema = object({
  /** A key with which a person can log in. Croft itself always connects with the key that the stack generates. */
  type: z.literal("ssh_key"),
  /** A name, by which an environment can override this entry. */
  name: name.optional(),
  /**
   * The path of a private key without a passphrase. Only its public key is sent to the servers.
   * @default none: only the stack's key and `hosts.authorizedKeys` are admitted
   */
  privateKey: filePath.optional(),
});

function publicHalf(file: string): string {
  const { utils } = require("ssh2") as typeof import("ssh2");
  try {
    const key = utils.parseKey(readText(file));
    if (key instanceof Error) throw key;
    return `${key.type} ${key.getPublicSSH().toString("base64")}`;
  } catch (error) {
    throw new CroftError(
      `The ssh_key provider cannot use ${file}: ${messageOf(error)}\n` +
        "    fix: name a key with no passphrase, or put its public key under hosts.authorizedKeys",
    );
  }
}

export const sshKey: ProviderType<typeof schema> = {
  type: "ssh_key",
  kind: "sshKey",
  schema,
  build: ({ privateKey }) => ({ authorizedKeys: privateKey ? [publicHalf(privateKey)] : [] }),
};
