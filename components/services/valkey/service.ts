import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { digest, toLabel } from "../../core/names";
import { Component } from "../../core/pulumi/component";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import { groupOf } from "../../hosts/own-group";
import { FLEET_CHILDREN } from "../../hosts/servers";
import { byName } from "../../hosts/shared/declare";
import { slotFor } from "../../hosts/slot";
import { GeneratedSecret } from "../../secrets/generated-secret";
import type { Service, ServiceSummary } from "../contract";
import { declareCredential } from "../credential";
import { declareFleet, type Fleet, summarize } from "../fleet";
import type { Consumer, Grant, LinkTarget } from "../links/link";
import type { StoreArgs } from "../store";
import type { UserProps } from "./providers";
import { type ValkeyConfig, valkeyServiceSchema } from "./schema";
import { valkeyUrl } from "./variables";
import { valkeyData, valkeyPort, valkeyWorkload } from "./workload";

export interface ValkeyServiceArgs extends Omit<z.input<typeof valkeyServiceSchema>, "server">, StoreArgs {}

/**
 * Valkey on a dedicated or shared Hetzner server, with its data on a protected volume. Only linked services reach it.
 *
 * @example
 * const queue = new ValkeyService("queue", { group });
 * new DockerService("web", { group, image: "registry.example/shop:1.4", links: [queue] });
 */
export class ValkeyService extends Component implements Service {
  /** Its address on the private network. */
  readonly host: string;
  readonly port: number;
  readonly summary: pulumi.Output<ServiceSummary>;
  readonly nodes: Fleet & { group: HostGroup };
  readonly #config: ValkeyConfig;

  constructor(name: string, args: ValkeyServiceArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    super("ValkeyService", name, opts, true);
    const { subject } = this;
    const { group: shared, ...rest } = byName(subject, args);
    const valid = this.validate(valkeyServiceSchema, rest, FLEET_CHILDREN);
    const config = (this.#config = { ...valid, name: valid.name ?? toLabel(name) });
    const group = groupOf({ name, subject, config }, shared, this);
    const slot = slotFor(config);
    const fleet = declareFleet(
      name,
      {
        ...{ subject, group, config, named: false, stateless: config.cache, transform: args.transform },
        data: valkeyData(slot),
        workload: () => valkeyWorkload(slot, config),
      },
      this,
    );
    this.host = (fleet.hosts[0] as Host).privateAddress;
    this.port = valkeyPort(slot);
    this.summary = summarize("valkey", fleet, []);
    this.nodes = { ...fleet, group };
    this.finish({ summary: this.summary });
  }

  /** The service itself, for `links`. */
  linkTargets(): LinkTarget[] {
    const [{ name, renamedFrom }, { group, hosts }] = [this.#config, this.nodes];
    const listener = { group, hosts, port: this.port };
    return [{ kind: "valkey", name, renamedFrom, listener, grant: (consumer) => this.#grant(consumer) }];
  }

  #grant({ service, name, parent, releases }: Consumer): Grant {
    const { revokeAtOnce, ...rotation } = this.#config.rotation;
    const args = { ...this.nodes.group.scope, ...rotation, keys: ["password"] };
    const secret = new GeneratedSecret(name, args, { parent }).value("password");
    const user = pulumi.unsecret(secret.apply((known) => `${service}.${digest(`user ${known}`).slice(0, 8)}`));
    const step = declareCredential<UserProps>(
      ["ValkeyUser", "ValkeyOldUsers"],
      name,
      this.nodes.hosts[0] as Host,
      { consumer: service, user, password: secret, revokeAtOnce },
      { parent, dependsOn: [], users: releases },
    );
    const password = step.after(secret);
    const url = pulumi.all([user, password]).apply((login) => valkeyUrl(...login, this.host, this.port));
    const parts = {
      VALKEY_HOST: this.host,
      VALKEY_PORT: String(this.port),
      VALKEY_USER: user,
      VALKEY_PASSWORD: password,
    };
    return { variables: { REDIS_URL: url, VALKEY_URL: url, ...parts } };
  }
}
