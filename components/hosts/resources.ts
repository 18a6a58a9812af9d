// The dynamic resources of a host.
import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../core/pulumi/dynamic";
import { Guard } from "../core/pulumi/inventory";
import type { SetupProps } from "./base/setup-provider";
import type { CertificatesProps } from "./domains/certificates-provider";
import type { MoveProps } from "./hetzner/move-provider";
import type { StopProps } from "./hetzner/stop-provider";
import type { Login } from "./ssh/target";

export type Inputs<Props> = { [Key in keyof Props]: unknown };

/** Lets protected addresses go before a move, where that loses nothing. */
export class HostMove extends DynamicResource {
  constructor(name: string, props: Inputs<MoveProps>, opts: pulumi.CustomResourceOptions) {
    super("HostMove", name, props, opts);
  }
}

/** Stops the service, unmounts the volumes and changes the server's type. */
export class HostStop extends DynamicResource {
  declare readonly stoppedAt: pulumi.Output<string>;

  constructor(name: string, props: Inputs<StopProps>, opts: pulumi.CustomResourceOptions) {
    super("HostStop", name, { ...props, stoppedAt: undefined }, opts);
  }
}

/** Stands for one revision of the stack's SSH key on a server. Its deletion revokes that key there. */
export class HostLoginKey extends DynamicResource {
  constructor(name: string, props: Inputs<Login>, opts: pulumi.CustomResourceOptions) {
    super("HostLoginKey", name, props, { ...opts, additionalSecretOutputs: ["clientKey"] });
  }
}

/** First contact with a server, and the guard that unmounts its volumes before they are detached. */
export class HostSetup extends DynamicResource {
  constructor(name: string, props: Inputs<SetupProps>, opts: pulumi.CustomResourceOptions) {
    super("HostSetup", name, props, { ...opts, additionalSecretOutputs: ["clientKey", "hostPrivateKey", "api"] });
  }
}

/** Waits until a host's proxy has a certificate for each of its names. */
export class HostCertificates extends DynamicResource {
  constructor(name: string, props: Inputs<CertificatesProps>, opts: pulumi.CustomResourceOptions) {
    super("HostCertificates", name, props, { ...opts, additionalSecretOutputs: ["clientKey"] });
  }
}

/** Fails where what depends on it exists at Hetzner, but not in the state. */
export class HostGuard extends Guard {
  constructor(name: string, found: Promise<string[]>, opts: pulumi.CustomResourceOptions) {
    super("HostGuard", name, { found }, opts);
  }
}
