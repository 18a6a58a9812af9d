// Stops a stack that has lost its state. A guard is made before what it guards, and deleted after it, so whatever exists
// while there is no guard in the state is unknown to the state too.
import type { dynamic } from "@pulumi/pulumi";
import { CroftError } from "../../core/errors";
import { ADOPTION } from "../../core/pulumi/adoption";

export interface GuardProps {
  /** What exists at Hetzner, such as `the server acme-prod-web-0`. It is never stored. */
  found?: string[];
  guarding?: true;
}

export const provider: dynamic.ResourceProvider<GuardProps, GuardProps> = {
  async check(olds, { found, ...news }) {
    if (!olds.guarding && Array.isArray(found) && found.length > 0 && !process.env[ADOPTION]) {
      throw new CroftError(
        `Hetzner already has ${found.join(" and ")}, which this stack's state does not contain.\n` +
          "    fix: if the state was lost, run `croft adopt`; if another stack has the same platform name and " +
          "environment, rename one of the two; if you renamed a component, give it an alias",
      );
    }
    return { inputs: { ...news, guarding: true } };
  },
  create: async (props) => ({ id: "guard", outs: props }),
};
