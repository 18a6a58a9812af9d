// Reads and writes a stack's state through the Pulumi CLI.
import { spawnSync, type SpawnSyncOptions } from "node:child_process";
import { CroftError } from "../components/core/errors";
import { reveal, type StackResource } from "../components/core/stack";

/** What the engine had begun, and whose end it did not record. */
export interface PendingOperation {
  /** `creating`, `updating`, `deleting`, `reading` or `importing`. */
  type: string;
  resource: StackResource;
}

export interface Export {
  deployment?: {
    manifest?: { time?: string };
    resources?: StackResource[];
    pending_operations?: PendingOperation[];
    secrets_providers?: object;
  };
}

/** Runs the CLI on a stack, or on the selected one. */
export function pulumi(
  stack: string | undefined,
  args: readonly string[],
  options: SpawnSyncOptions = {},
): { ok: boolean; stdout: string; stderr: string } {
  const all = [...args, "--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  const { status, stdout, stderr, error } = spawnSync("pulumi", all, {
    maxBuffer: 1 << 30,
    ...options,
    encoding: "utf8",
  });
  if (error)
    throw new CroftError("Cannot run pulumi. Install it, or use the sandbox: npx croft sandbox -- npx croft ...");
  return { ok: status === 0, stdout, stderr: (stderr ?? "").trim() };
}

/** With `open`, each secret is still marked as one, but holds its plain text. */
export function exportStack(stack: string | undefined, open: boolean): Export {
  const { ok, stdout, stderr } = pulumi(stack, ["stack", "export", ...(open ? ["--show-secrets"] : [])]);
  if (!ok) throw new CroftError(`Cannot read the stack: ${stderr}`);
  return JSON.parse(stdout) as Export;
}

/** Replaces the state. Its open secrets go through a pipe, and the CLI encrypts them. */
export function importStack(stack: string | undefined, state: Export): { ok: boolean; stderr: string } {
  return pulumi(stack, ["stack", "import"], { input: JSON.stringify(state) });
}

export const providerUrn = ({ provider }: StackResource): string | undefined => provider?.replace(/::[^:]*$/, "");

export const resourcesIn = ({ deployment }: Export): StackResource[] =>
  (deployment?.resources ?? []).filter((resource) => !resource.delete);

/** The resources of a stack, or of the selected one. Secrets stay encrypted, unless `reveal` is set. */
export function readStack(stack: string | undefined, { reveal: open = false } = {}): StackResource[] {
  return reveal(resourcesIn(exportStack(stack, open)));
}

export interface Step {
  op: string;
  urn: string;
  /** In the inputs of both, each secret is the text `[secret]`. */
  oldState?: StackResource;
  newState?: StackResource;
}

/** Runs the stack's own program in a preview, for the steps that an update would take. */
export function preview(stack: string | undefined, env: NodeJS.ProcessEnv = process.env): Step[] {
  const { ok, stdout, stderr } = pulumi(stack, ["preview", "--json"], { env });
  const { steps = [], diagnostics = [] } = JSON.parse(stdout.slice(stdout.search(/^\{|$/)) || "{}") as {
    steps?: Step[];
    diagnostics?: { message: string; severity: string }[];
  };
  if (ok) return steps;
  const errors = diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => message.trim());
  throw new CroftError(["The preview failed:", ...errors, stderr].join("\n").trim());
}
