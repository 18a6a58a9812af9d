import { Command } from "commander";
import { examples, withExits } from "../exits";

export const costCommand = withExits(new Command("cost"), {
  0: "the cost was printed",
  1: "the config is invalid, or Hetzner's prices are not available",
})
  .description("Estimate the monthly cost of a config's servers at Hetzner's current prices. Needs a Hetzner token.")
  .argument("[file]", "the config file", "cloud.yaml")
  .option("--env <name>", "the environment to price (default: the config without overrides)")
  .option("--json", "print the result as JSON")
  .addHelpText(...examples("croft cost --env prod"))
  .action((file, options) => (require("./cost") as typeof import("./cost")).cost(file, options));
