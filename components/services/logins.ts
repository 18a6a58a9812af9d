// Compares the passwords and keys in a database or store with those of the state, and sets them again.
import { dynamicIn, dynamicType, type StackResource } from "../core/stack";
import { labelOf } from "../hosts/slot";
import type { Logins, StepProps } from "../hosts/ssh/step-provider";
import type { Target } from "../hosts/ssh/target";
import { SERVICE_TYPES } from "./registry";

const KINDS = SERVICE_TYPES.flatMap(({ logins }) => logins?.() ?? []);

/** A state lists each step after those that it needs. */
function stepsOn(resources: readonly StackResource[], host: Target, kind: Logins<StepProps>) {
  const steps = resources.flatMap(({ type, outputs }) => {
    const provider = Object.entries(kind.steps).find(([name]) => dynamicType(name) === type)?.[1];
    const props = outputs as unknown as StepProps | undefined;
    return provider && props && labelOf(props) === labelOf(host) ? [{ provider, props }] : [];
  });
  return { steps, wanted: steps.map(({ props }) => props).filter(kind.isLogin) };
}

/** Says which of the state's passwords or keys the host refuses, if any. */
export async function lockedOut(resources: readonly StackResource[], host: Target): Promise<string | undefined> {
  for (const kind of KINDS) {
    const { wanted } = stepsOn(resources, host, kind);
    const refused = wanted.length > 0 ? await kind.refused(host, wanted) : [];
    if (refused.length > 0)
      return `The service does not accept ${refused.join(", ")}, so clients that use it are locked out. Run \`pulumi up --refresh\`.`;
  }
  return undefined;
}

/** Makes the databases, users, buckets and keys those of the state, and revokes the logins that were removed. */
export async function setLoginsAgain(resources: readonly StackResource[], host: Target): Promise<void> {
  for (const kind of KINDS) {
    const { steps, wanted } = stepsOn(resources, host, kind);
    for (const { provider, props } of steps) await provider.update?.(host.server, props, props);
    const inUse = dynamicIn<StepProps>(resources, kind.revoker).flatMap(({ state }) =>
      labelOf(state) === labelOf(host) ? [state] : [],
    );
    if (steps.length > 0) await kind.revokeOthers(host, [...wanted, ...inUse]);
  }
}
