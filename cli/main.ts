import { Command } from "commander";

const program = new Command("croft").description("What Pulumi has no verb for.").enablePositionalOptions();

void program.parseAsync();
