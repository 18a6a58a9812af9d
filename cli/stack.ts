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

/** Pulumi's mark of a secret, which is a key and its value. */
const SECRET = ["4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"] as const;

function revealed(_key: string, value: Record<string, unknown> | null): unknown {
  const isOpen = value?.[SECRET[0]] === SECRET[1] && typeof value.plaintext === "string";
  return isOpen ? JSON.parse(value.plaintext as string, revealed) : value;
}

/** The resources of a stack, or of the selected one. Secrets stay encrypted, unless `reveal` is set. */
export function readStack(stack: string | undefined, { reveal = false } = {}): StackResource[] {
  const args = ["stack", "export", "--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  if (reveal) args.push("--show-secrets");
  const { status, stdout, stderr, error } = spawnSync("pulumi", args, { encoding: "utf8", maxBuffer: 1 << 30 });
  if (error)
    throw new CroftError("Cannot run pulumi. Install it, or use the sandbox: npx croft sandbox -- npx croft ...");
  if (status !== 0) throw new CroftError(`Cannot read the stack: ${stderr.trim()}`);
  const { deployment } = JSON.parse(stdout, revealed) as { deployment?: { resources?: StackResource[] } };
  return (deployment?.resources ?? []).filter((resource) => !resource.delete);
}
