// Runs the stack's own program in a preview, for the steps that an update would take.
import { CroftError } from "../components/core/errors";
import type { StackResource } from "../components/core/stack";
import { pulumi } from "./stack";

export interface Step {
  op: string;
  urn: string;
  /** In the inputs of both, each secret is the text `[secret]`. */
  oldState?: StackResource;
  newState?: StackResource;
}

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
