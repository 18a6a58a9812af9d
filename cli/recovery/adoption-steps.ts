// What a preview says that an adoption would do.
import { nameOf } from "../../components/core/stack";
import { newlyGenerated } from "../../components/secrets/state";
import type { Step } from "../preview";
import { isGenerated, isLasting } from "./kit-contents";

/** The secrets, GUIDs and names that would be generated, as nothing from before `began` holds them. */
export function toGenerate(steps: readonly Step[], began: string): string[] {
  return steps.flatMap(({ op, urn, oldState, newState }) => {
    if (!newState || !["create", "update"].includes(op)) return [];
    return op === "create" && isLasting(newState) ? [nameOf(urn)] : newlyGenerated(oldState, newState, began);
  });
}

/** The steps that would delete something outside the state. */
export function destructive(steps: readonly Step[]): string[] {
  return steps.flatMap(({ op, urn, oldState, newState: resource = oldState }) => {
    const onlyInState = resource && (isGenerated(resource) || /^(pulumi:providers|croft):/.test(resource.type));
    return /^(delete|replace|import-replacement)$/.test(op) && !onlyInState ? [`${op} ${nameOf(urn)}`] : [];
  });
}

/** What Hetzner lacks, and would be made. */
export function toCreate(steps: readonly Step[]): string[] {
  return steps
    .filter(({ op, newState }) => op === "create" && /^hcloud:(?!.*ServerNetwork)/.test(newState?.type ?? ""))
    .map(({ urn }) => nameOf(urn));
}
