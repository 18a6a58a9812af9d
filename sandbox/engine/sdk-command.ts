// Becomes the SDK entry point that the first argument names: the dynamic provider, or the runner of a policy pack.
import { report, SandboxError } from "../errors";
import { answerProbes } from "../probe";
import { sdkCommand } from "./sdk";
import { refuseUnbootedServers } from "./unbooted";

try {
  const [name = ""] = process.argv.splice(2, 1);
  // Only a sandbox that boots no server has a folder to render hosts to.
  const { CROFT_SANDBOX_DIR: dir, CROFT_SANDBOX_HOSTS_DIR: rendered } = process.env;
  if (dir && rendered) refuseUnbootedServers(dir);
  answerProbes();
  require(sdkCommand(name, process.cwd()));
} catch (error) {
  if (!(error instanceof SandboxError)) throw error;
  report(error);
}
