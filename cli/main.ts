import { Command } from "commander";
import { CroftError } from "../components/core/errors";
import { hostCommands } from "./hosts/commands";
import { locateCommand } from "./locate";
import { recoveryCommands } from "./recovery/commands";
import { sandboxCommand } from "./sandbox";
import { scanCommand } from "./scans/commands";
import { secretsCommand } from "./secrets";
import { validateCommand } from "./validate";

const program = new Command("croft")
  .description("What Pulumi has no verb for.")
  .enablePositionalOptions()
  .addCommand(validateCommand)
  .addCommand(sandboxCommand)
  .addCommand(secretsCommand)
  .addCommand(scanCommand)
  .addCommand(locateCommand);
for (const command of [...hostCommands, ...recoveryCommands]) program.addCommand(command);

program.parseAsync().catch((error: unknown) => {
  // Only a defect in Croft gets a stack trace.
  console.error(error instanceof CroftError ? error.message : error);
  process.exitCode = 1;
});
