import { Command } from "commander";
import { costCommand } from "./cost/command";
import { dbCommand } from "./db/commands";
import { group } from "./exits";
import { graphCommand } from "./graph/command";
import { hostCommands } from "./hosts/commands";
import { initCommand } from "./init/command";
import { locateCommand } from "./locate";
import { recoveryCommands } from "./recovery/commands";
import { sandboxCommand } from "./sandbox";
import { scanCommand } from "./scans/commands";
import { secretsCommand } from "./secrets";
import { smokeCommand } from "./smoke/command";
import { validateCommand } from "./validate";

export const program = group(new Command("croft"))
  .description("Create, check and operate a Croft platform. To deploy it, run pulumi up.")
  .version((require("pulumi-croft/package.json") as { version: string }).version)
  .enablePositionalOptions()
  .addCommand(initCommand)
  .addCommand(validateCommand)
  .addCommand(graphCommand)
  .addCommand(costCommand)
  .addCommand(sandboxCommand)
  .addCommand(secretsCommand)
  .addCommand(dbCommand)
  .addCommand(scanCommand)
  .addCommand(smokeCommand)
  .addCommand(locateCommand);
for (const command of [...hostCommands, ...recoveryCommands]) program.addCommand(command);
