// The resources that act on a host over SSH.
import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../../core/dynamic";
import type { ReleaseProps, SetupProps } from "./props";

type Inputs<Props> = { [Key in keyof Props]: unknown };

/** First contact with a server, and the guard that unmounts its volumes before they are detached. */
export class HostSetup extends DynamicResource {
  constructor(name: string, props: Inputs<SetupProps>, opts: pulumi.CustomResourceOptions) {
    super("HostSetup", name, props, { ...opts, additionalSecretOutputs: ["clientKey", "hostPrivateKey"] });
  }
}

/** The packages, files and units of a host, switched as one and checked. */
export class HostRelease extends DynamicResource {
  constructor(name: string, props: Inputs<ReleaseProps>, opts: pulumi.CustomResourceOptions) {
    super("HostRelease", name, props, { ...opts, additionalSecretOutputs: ["clientKey", "secrets"] });
  }
}
