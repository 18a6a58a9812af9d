import { Command } from "commander";
import { withExits } from "../exits";

export const smokeCommand = withExits(new Command("smoke"), {
  0: "it passed, and nothing is left",
  1: "it failed or was interrupted, and nothing is left",
  2: "something may be left at Hetzner, and goes on costing money",
})
  .description(
    "Deploy the smallest stack to the Hetzner project of HCLOUD_TOKEN, check it and remove it. This costs money.",
  )
  .option("--location <name>", "Hetzner's location", "fsn1")
  .option("--type <name>", "the server type", "cx23")
  .option("--image <name>", "a public image that answers HTTP", "docker.io/library/nginx:1.29")
  .option("--port <number>", "the port that it listens on", "80")
  .option("-y, --yes", "accept the cost, and do not ask")
  .option("--json", "print JSON")
  .action((options) => (require("./smoke") as typeof import("./smoke")).smoke(options));
