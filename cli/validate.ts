import { Command } from "commander";
import { examples, withExits } from "./exits";
import { readConfig } from "./read-config";
import { printJson } from "./table";

interface Options {
  env?: string;
  json?: boolean;
}

function validate(file: string, { env, json }: Options): void {
  const { printable } = require("../components/config/print") as typeof import("../components/config/print");
  const config = readConfig(file, env);
  if (json) printJson(printable(config));
  else console.log(`${file} is valid${env === undefined ? "" : ` for the environment "${env}"`}.`);
}

export const validateCommand = withExits(new Command("validate"), {
  0: "the config is valid",
  1: "the config is invalid, exceeds a size limit, or cannot be read",
})
  .description("Check a config file, and list every mistake in it.")
  .argument("[file]", "the config file", "cloud.yaml")
  .option(
    "--env <name>",
    "the environment to check (default: the config without overrides, and the key names of every environment)",
  )
  .option("--json", "print the config as JSON with its defaults filled in, without secret values and file paths")
  .addHelpText(...examples("croft validate", "croft validate stacks/cloud.yaml --env prod"))
  .action(validate);
