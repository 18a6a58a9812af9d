// The commands for a lost or damaged state. Each loads its code only when it runs.
import { Command } from "commander";
import { examples, group, withExits } from "../exits";

const kit = () => require("./kit") as typeof import("./kit");

function command(name: string, description: string, exits: Record<number, string>): Command {
  return withExits(new Command(name), exits)
    .description(description)
    .option("-s, --stack <name>", "the Pulumi stack to use (default: the selected stack)")
    .option("--kit <file>", "the recovery kit file (default: $CROFT_KIT, or croft-kit.STACK.json)");
}

export const recoveryCommands: Command[] = [
  group(new Command("kit"))
    .description(
      "Manage the recovery kit: an encrypted copy of the generated secrets, names and GUIDs that exist only in the Pulumi state.",
    )
    .addCommand(
      command(
        "save",
        "Save the recovery kit. Asks for a passphrase, unless CROFT_KIT_PASSPHRASE or --recipient is given.",
        {
          0: "the kit was saved",
          1: "the kit was not saved",
        },
      )
        .option(
          "-r, --recipient <key>",
          "encrypt to this age public key instead of a passphrase; can be repeated",
          (key, keys: string[] = []) => [...keys, key],
        )
        .option(
          "--identity <file>",
          "an age private key that decrypts the existing kit, so that backup keys found only there are copied to the new kit",
        )
        .option("--json", "print the result as JSON")
        .addHelpText(...examples("croft kit save --stack prod"))
        .action((options) => kit().save(options)),
    )
    .addCommand(
      command("check", "Check whether the recovery kit is up to date.", {
        0: "the kit is up to date, or the stack needs no kit",
        1: "the stack cannot be read",
        2: "the kit is missing or out of date",
      })
        .option("--json", "print the result as JSON")
        .action((options) => kit().check(options)),
    ),

  command(
    "adopt",
    "Rebuild a lost Pulumi state from the config, the recovery kit and the existing resources. No resource is duplicated or deleted.",
    {
      0: "the state was rebuilt",
      1: "the state was not rebuilt; fix the cause and run the command again",
    },
  )
    .option("--identity <file>", "the age private key that decrypts a kit that was saved with --recipient")
    .option(
      "--generate",
      "generate new values for secrets, names and GUIDs that are in neither the kit nor the secret store (default: fail)",
    )
    .option("-y, --yes", "do not ask for confirmation")
    .option("--json", "print the result as JSON, and all other output on standard error")
    .action((options) => (require("./adopt") as typeof import("./adopt")).adopt(options)),

  withExits(new Command("repair"), {
    0: "the state was repaired, or needed no repair",
    1: "the repair failed; fix the cause and run the command again",
    2: "the state was repaired, but the update may have created a resource that Croft cannot look up",
    3: "the stack is locked, and the lock was not removed",
  })
    .description(
      "Repair the Pulumi state after a cancelled, killed or failed update, so that pulumi up can finish. No resource is deleted.",
    )
    .option("-s, --stack <name>", "the Pulumi stack to use (default: the selected stack)")
    .option(
      "--copy <file>",
      "where to save a copy of the state before the repair (default: croft-state.STACK.TIME.json)",
    )
    .option("-y, --yes", "remove the stack's lock without asking for confirmation")
    .option("--json", "print the result as JSON")
    .action((options) => (require("../repair/repair") as typeof import("../repair/repair")).repair(options)),
];
