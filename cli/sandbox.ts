import { Command } from "commander";
import { examples } from "./exits";

export const sandboxCommand = new Command("sandbox")
  .description(
    "Run a command in a local sandbox that provides Pulumi, a Kubernetes API server and S3. Needs no cloud account.",
  )
  .usage("[options] -- COMMAND...")
  .argument("<command...>", "the command to run, such as: pulumi up")
  .option("--boot", "boot each server as a local Debian guest, which needs Linux and root (default: no server boots)")
  .option(
    "--official",
    "use the official kubernetes, random and tls plugins, if installed (default: built-in stand-ins)",
  )
  .option("--kubeconfig <file>", "use this disposable cluster (default: start a local API server)")
  .addHelpText("after", "\nExit status: that of COMMAND, or 1 if the sandbox cannot start.")
  .passThroughOptions()
  .addHelpText(...examples("croft sandbox -- pulumi up", "croft sandbox --boot -- bash"))
  .action(async (command: string[], options: { boot?: boolean; official?: boolean; kubeconfig?: string }) => {
    const { report, runCommand, withSandbox } = require("../sandbox") as typeof import("../sandbox");
    await withSandbox(options, (env) => runCommand(command, env)).catch(report);
  });
