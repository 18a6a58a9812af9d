import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../../core/pulumi/dynamic";
import { after, type Dependencies, withMore } from "../../core/pulumi/outputs";
import type { Host } from "../host";
import type { StepProps } from "./step-provider";

export type OwnInputs<Props> = { [Key in keyof Omit<Props, keyof StepProps>]: pulumi.Input<Props[Key]> };

interface StepOptions {
  parent: pulumi.Resource;
  dependsOn?: Dependencies;
}

/** Where a step acts, what it follows, and what leaves it nothing to undo by going. */
export type StepHost = Pick<Host, "target" | "setup" | "endsWith"> & { release: pulumi.Resource };

const SECRET_KEYS = ["clientKey", "password", "accessKey", "secretKey", "adminToken"];

/** A step on a host, after its release. `type` names a provider that `stepProvider` made. */
export class HostStep<Props extends StepProps> extends DynamicResource {
  constructor(
    type: string,
    name: string,
    host: StepHost,
    own: OwnInputs<Props>,
    { parent, dependsOn = [] }: StepOptions,
  ) {
    const props = { ...host.target, setupId: host.setup.id, ...own };
    super(type, name, props, {
      parent,
      dependsOn: withMore(dependsOn, () => [host.release]),
      deletedWith: host.endsWith,
      additionalSecretOutputs: SECRET_KEYS.filter((key) => key in props),
    });
  }

  /** One that its provider adds to the inputs. */
  output(key: keyof Props & string): pulumi.Output<string | undefined> {
    return Reflect.get(this, key) as pulumi.Output<string | undefined>;
  }

  /** The value, for what must wait until this step is done. It stays known in a preview. */
  after(value: pulumi.Input<string>): pulumi.Output<string> {
    return after([this], value);
  }
}
