// Becomes the SDK entry point that the first argument names: the dynamic provider, or the runner of a policy pack.
import { report, SandboxError } from "../errors";
import { sdkCommand } from "./sdk";

try {
  const [name = ""] = process.argv.splice(2, 1);
  require(sdkCommand(name, process.cwd()));
} catch (error) {
  if (!(error instanceof SandboxError)) throw error;
  report(error);
}
