// Reads a stack's state through the Pulumi CLI.
import { spawnSync } from "node:child_process";
import { CroftError } from "../components/core/errors";

export interface StackResource {
  urn: string;
  type: string;
  parent?: string;
  /** Set on a resource that waits to be deleted. */
  delete?: boolean;
  outputs?: Record<string, unknown>;
}

/** The resources of a stack, or of the selected one. Secrets stay encrypted. */
export function readStack(stack: string | undefined): StackResource[] {
  const args = ["stack", "export", "--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  const { status, stdout, stderr, error } = spawnSync("pulumi", args, { encoding: "utf8", maxBuffer: 1 << 30 });
  if (error)
    throw new CroftError("Cannot run pulumi. Install it, or use the sandbox: npx croft sandbox -- npx croft ...");
  if (status !== 0) throw new CroftError(`Cannot read the stack: ${stderr.trim()}`);
  const { deployment } = JSON.parse(stdout) as { deployment?: { resources?: StackResource[] } };
  return (deployment?.resources ?? []).filter((resource) => !resource.delete);
}
