import { Command } from "commander";
import { CroftError } from "../components/core/errors";
import { locateCommand } from "./locate";
import { sandboxCommand } from "./sandbox";
import { secretsCommand } from "./secrets";
import { validateCommand } from "./validate";

new Command("croft")
  .description("What Pulumi has no verb for.")
  .enablePositionalOptions()
  .addCommand(validateCommand)
  .addCommand(sandboxCommand)
  .addCommand(secretsCommand)
  .addCommand(locateCommand)
  .parseAsync()
  .catch((error: unknown) => {
    // Only a defect in Croft gets a stack trace.
    console.error(error instanceof CroftError ? error.message : error);
    process.exitCode = 1;
  });
