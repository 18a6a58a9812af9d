// The commands for a lost state. Each loads its code only when it runs.
import { Command } from "commander";

const kit = () => require("./kit") as typeof import("./kit");

function command(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .option("-s, --stack <name>", "the stack (default: the selected one)")
    .option("--kit <file>", "the recovery kit (default: CROFT_KIT, or else croft-kit.STACK.json)");
}

export const recoveryCommands: Command[] = [
  new Command("kit")
    .description("Keep what only the state holds in an encrypted file: generated secrets, names and GUIDs.")
    .addCommand(
      command("save", "Write the kit. It asks for a passphrase, unless CROFT_KIT_PASSPHRASE or a recipient is given.")
        .option(
          "-r, --recipient <key>",
          "a public key of age's to encrypt to; repeatable",
          (key, keys: string[] = []) => [...keys, key],
        )
        .action((options) => kit().save(options)),
    )
    .addCommand(
      command("check", "Say whether the kit is current. Exits with 2 if it is missing or out of date.")
        .option("--json", "print JSON")
        .action((options) => kit().check(options)),
    ),

  command("adopt", "Rebuild a lost state from the config and what exists. It duplicates and deletes nothing.")
    .option("--identity <file>", "age's private key, for a kit that was saved with --recipient")
    .option("--generate", "generate the secrets, names and GUIDs that neither the kit nor the secret store holds")
    .option("-y, --yes", "do not ask")
    .action((options) => (require("./adopt") as typeof import("./adopt")).adopt(options)),
];
