// A password or key whose predecessor works until all who use it have the new one.
import type * as pulumi from "@pulumi/pulumi";
import { seconds } from "../core/duration";
import { withMore } from "../core/pulumi/outputs";
import { HostStep, type OwnInputs, type StepHost } from "../hosts/ssh/host-step";
import type { StepProps } from "../hosts/ssh/step-provider";

/** When a predecessor stops working, if not as soon as its users are done. */
export interface Revocation {
  /** For the step that sets the new one. */
  revokeAtOnce?: boolean;
  /** For the step that revokes the old ones. */
  overlapSeconds?: number;
}

export interface Succession {
  parent: pulumi.Resource;
  dependsOn: pulumi.Resource[];
  /** What hands the credential to its users. This is asked once the program has declared them. */
  users(): pulumi.Resource[];
  /** How long the old one works after that. */
  overlap?: string;
}

/** Returns the step that sets it. The other is its child, and so may wait for a service that depends on the whole store. */
export function declareCredential<Props extends StepProps & Revocation>(
  [setter, revoker]: [setter: string, revoker: string],
  name: string,
  host: StepHost,
  props: OwnInputs<Props>,
  { parent, dependsOn, users, overlap }: Succession,
): HostStep<Props> {
  const step = new HostStep<Props>(setter, name, host, props, { parent, dependsOn });
  const later = { ...props, overlapSeconds: overlap && !props.revokeAtOnce ? seconds(overlap) : undefined };
  new HostStep<Props>(revoker, `${name}-old`, host, later, { parent: step, dependsOn: withMore([step], users) });
  return step;
}
