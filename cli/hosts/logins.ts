// Compares the passwords and keys in a database or store with those of the state, and sets them again.
import { dynamicType, type StackResource } from "../../components/core/stack";
import type { Logins, StepProps } from "../../components/hosts/ssh/step-provider";
import { load } from "../../components/providers";
import { logins as garage } from "../../components/services/garage/logins";
import { logins as postgresql } from "../../components/services/postgresql/logins";
import { CONNECT, type StackHost } from "./select";

const KINDS = [postgresql, garage] as Logins<StepProps>[];

/** A state lists each step after those that it needs. */
function stepsOn(resources: readonly StackResource[], { server }: StackHost, kind: Logins<StepProps>) {
  const steps = resources.flatMap(({ type, outputs }) => {
    const provider = kind.steps.find((name) => dynamicType(name) === type);
    return provider && outputs?.server === server ? [{ provider, props: outputs as unknown as StepProps }] : [];
  });
  return { steps, wanted: steps.map(({ props }) => props).filter(kind.isLogin) };
}

/** Says which of the state's passwords or keys the host refuses, if any. */
export async function lockedOut(resources: readonly StackResource[], host: StackHost): Promise<string | undefined> {
  for (const kind of KINDS) {
    const { wanted } = stepsOn(resources, host, kind);
    const refused = wanted.length > 0 ? await kind.refused({ ...host, connectTimeout: CONNECT.timeout }, wanted) : [];
    if (refused.length > 0)
      return `It does not accept ${refused.join(", ")}, so whatever uses that is locked out. Run \`pulumi up --refresh\`.`;
  }
  return undefined;
}

/** Makes the databases, users, buckets and keys those of the state, and revokes the logins that were removed. */
export async function setLoginsAgain(resources: readonly StackResource[], host: StackHost): Promise<void> {
  for (const kind of KINDS) {
    const { steps, wanted } = stepsOn(resources, host, kind);
    for (const { provider, props } of steps) await load(provider).update?.(host.server, props, props);
    if (steps.length > 0) await kind.revokeOthers(host, wanted);
  }
}
