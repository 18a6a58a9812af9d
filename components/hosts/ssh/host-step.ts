import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../../core/pulumi/dynamic";
import { after } from "../../core/pulumi/outputs";
import type { Host } from "../host";
import type { StepProps } from "./step-provider";

type OwnInputs<Props> = { [Key in keyof Omit<Props, keyof StepProps>]: pulumi.Input<Props[Key]> };

interface StepOptions {
  parent: pulumi.Resource;
  dependsOn?: pulumi.Resource[];
}

const SECRET_KEYS = ["clientKey", "password", "accessKey", "secretKey", "adminToken"];

/** A step on a host, after its release. `type` names a provider that `stepProvider` made. */
export class HostStep<Props extends StepProps> extends DynamicResource {
  constructor(type: string, name: string, host: Host, own: OwnInputs<Props>, { parent, dependsOn = [] }: StepOptions) {
    const props = { ...host.target, setupId: host.setup.id, ...own };
    super(type, name, props, {
      parent,
      dependsOn: [host.release, ...dependsOn],
      // The address outlives each server, and goes with the service. Then nothing is left to revoke, even on a dead host.
      deletedWith: host.ipv4,
      additionalSecretOutputs: SECRET_KEYS.filter((key) => key in props),
    });
  }

  /** The value, for what must wait until this step is done. It stays known in a preview. */
  after(value: pulumi.Input<string>): pulumi.Output<string> {
    return after([this], value);
  }
}
