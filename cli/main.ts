import { Command } from "commander";
import { sandboxCommand } from "./sandbox";

const program = new Command("croft").description("What Pulumi has no verb for.").enablePositionalOptions();

program.addCommand(sandboxCommand);

void program.parseAsync();
