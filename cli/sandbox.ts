import { Command } from "commander";

export const sandboxCommand = new Command("sandbox")
  .description("Run a command against a local world: Pulumi, a Kubernetes API server and S3, with no account.")
  .usage("[options] -- COMMAND...")
  .argument("<command...>", "what to run, such as: pulumi up")
  .option("--boot", "boot each server as a Debian guest (needs Linux and root)")
  .option("--official", "use the official kubernetes, random and tls plugins where they are installed")
  .option("--kubeconfig <file>", "use this throwaway cluster, and start none")
  .addHelpText("after", "\nExit status: that of COMMAND, or 1 if the sandbox cannot start.")
  .passThroughOptions()
  .action(async (command: string[], options: { boot?: boolean; official?: boolean; kubeconfig?: string }) => {
    const { report, runCommand, withSandbox } = require("../sandbox") as typeof import("../sandbox");
    await withSandbox(options, (env) => runCommand(command, env)).catch(report);
  });
