import { Command } from "commander";

interface Options {
  env?: string;
  json?: boolean;
}

function validate(file: string, { env, json }: Options): void {
  const { loadConfig } = require("../components/config/load") as typeof import("../components/config/load");
  const { printable } = require("../components/config/print") as typeof import("../components/config/print");
  const config = loadConfig(file, { environment: env });
  for (const warning of config.warnings) console.error(`warning: ${warning}`);
  if (json) console.log(JSON.stringify(printable(config), undefined, 2));
  else console.log(`${file} is valid${env === undefined ? "" : ` for the environment "${env}"`}.`);
}

export const validateCommand = new Command("validate")
  .description("Check a config file, and list every mistake in it. Exits with 0 if it is valid, and 1 if not.")
  .argument("<file>", "the config file")
  .option("--env <name>", "the environment to check (default: the base, and the keys of every environment)")
  .option("--json", "print the config with its defaults, less secret values and file paths")
  .action(validate);
