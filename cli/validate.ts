import { Command } from "commander";
import { withExits } from "./exits";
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
  0: "it is valid",
  1: "it has mistakes, is past a limit, or cannot be read",
})
  .description("Check a config file, and list every mistake in it.")
  .argument("[file]", "the config file", "cloud.yaml")
  .option("--env <name>", "the environment to check (default: the base, and the keys of every environment)")
  .option("--json", "print the config with its defaults, less secret values and file paths")
  .action(validate);
