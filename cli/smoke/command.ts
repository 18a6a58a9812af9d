import { Command } from "commander";
import { withExits } from "../exits";

export const smokeCommand = withExits(new Command("smoke"), {
  0: "the test passed, and all its resources were deleted",
  1: "the test failed or was interrupted, and all its resources were deleted",
  2: "some resources may remain at Hetzner and keep costing money",
})
  .description(
    "Run a smoke test against Hetzner: deploy two small servers to the project of HCLOUD_TOKEN, check them, and delete them. This costs money.",
  )
  .option("--location <name>", "the Hetzner location (default: a location where the server type is available)")
  .option("--type <name>", "the server type (default: the smallest available x86 type)")
  .option(
    "--image <name>",
    "the public container image to deploy, which must serve HTTP",
    "docker.io/library/nginx:1.29",
  )
  .option("--port <number>", "the port that the container listens on", "80")
  .option("-y, --yes", "accept the cost without asking for confirmation")
  .option("--json", "print the result as JSON")
  .action((options) => (require("./smoke") as typeof import("./smoke")).smoke(options));
