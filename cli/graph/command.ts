import { Command } from "commander";
import { examples, withExits } from "../exits";
import { readConfig } from "../read-config";
import { printJson } from "../table";
import { toMermaid } from "./mermaid";

function graph(file: string, { env, json }: { env?: string; json?: boolean }): void {
  const { graphOf } = require("./graph") as typeof import("./graph");
  const config = readConfig(file, env);
  if (json) printJson(graphOf(config));
  else console.log(toMermaid(graphOf(config)));
}

export const graphCommand = withExits(new Command("graph"), {
  0: "the diagram was printed",
  1: "the config is invalid or cannot be read",
})
  .description("Print a config's servers, services, links, buckets, secrets and scans as a Mermaid diagram.")
  .argument("[file]", "the config file", "cloud.yaml")
  .option("--env <name>", "the environment to draw (default: the config without overrides)")
  .option("--json", "print the nodes and edges as JSON")
  .addHelpText(...examples("croft graph --env prod > platform.mmd"))
  .action(graph);
