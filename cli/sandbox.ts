import { Command } from "commander";

export const sandboxCommand = new Command("sandbox")
  .description("Run a command against a local world: Pulumi, a Kubernetes API server and S3, with no account.")
  .usage("[options] -- COMMAND...")
  .argument("<command...>", "what to run, such as: pulumi up")
  .option("--official", "use the official kubernetes, random and tls plugins where they are installed")
  .option("--kubeconfig <file>", "use this throwaway cluster, and start none")
  .passThroughOptions()
  .action(async (command: string[], options: { official?: boolean; kubeconfig?: string }) => {
    const { report, runCommand, startSandbox } = require("../sandbox") as typeof import("../sandbox");
    try {
      const sandbox = await startSandbox(options);
      try {
        process.exitCode = await runCommand(command, sandbox.env);
      } finally {
        await sandbox.stop();
      }
    } catch (error) {
      report(error);
    }
  });
