// What a preview says that an adoption would do.
import { nameOf, type StackResource } from "../../components/core/stack";
import type { History } from "../../components/secrets/record/rotation";
import type { Step } from "../preview";
import { isGenerated, isLasting, RECORD } from "./contents";

const typeOf = ({ oldState, newState }: Step): string => (newState ?? oldState)?.type ?? "";

function historyOf(state: StackResource | undefined): History | undefined {
  const history = state?.inputs?.history as History | string | undefined;
  return typeof history === "object" ? history : undefined;
}

/** The secrets, GUIDs and names that would be made anew, as nothing from before `began` holds them. */
export function madeAnew(steps: readonly Step[], began: string): string[] {
  return steps.flatMap((step) => {
    const name = nameOf(step.urn).replace(/-record$/, "");
    if (step.op === "create" && isLasting(step.urn)) return [name];
    if (typeOf(step) !== RECORD || !["create", "update"].includes(step.op)) return [];
    const [before, after] = [historyOf(step.oldState), historyOf(step.newState)];
    const fresh = Object.entries(after?.keys ?? {}).filter(
      ([key, { since, rotated }]) => !before?.keys[key] && !rotated && since >= began,
    );
    return fresh.length > 0 ? [name] : [];
  });
}

/** The steps that would delete something outside the state. */
export function destructive(steps: readonly Step[]): string[] {
  return steps
    .filter((step) => /^(delete|replace|import-replacement)$/.test(step.op) && !isGenerated(typeOf(step)))
    .filter((step) => !typeOf(step).startsWith("pulumi:providers:") && !typeOf(step).startsWith("croft:"))
    .map(({ op, urn }) => `${op} ${nameOf(urn)}`);
}

/** What Hetzner lacks, and would be made. */
export function lacking(steps: readonly Step[]): string[] {
  return steps
    .filter((step) => step.op === "create" && /^hcloud:(?!.*ServerNetwork)/.test(typeOf(step)))
    .map(({ urn }) => nameOf(urn));
}
