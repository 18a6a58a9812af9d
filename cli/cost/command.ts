import { Command } from "commander";
import { withExits } from "../exits";

export const costCommand = withExits(new Command("cost"), {
  0: "the prices are printed",
  1: "the config has mistakes, or Hetzner gives no price for it",
})
  .description("Print what a config's servers cost each month, at Hetzner's prices of today.")
  .argument("[file]", "the config file", "cloud.yaml")
  .option("--env <name>", "the environment to price (default: the base)")
  .option("--json", "print JSON")
  .action((file, options) => (require("./cost") as typeof import("./cost")).cost(file, options));
