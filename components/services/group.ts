import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { Component } from "../core/component";
import { CroftError, messageOf, type Problem } from "../core/errors";
import { type Scope, scopedName, scopeLabels } from "../core/names";
import { scopeOf } from "../core/scope";
import { duplicates } from "../core/suggest";
import { type Transform, transformed } from "../core/transform";
import { lazy } from "../core/values";
import { hostGroupSchema } from "./group-schema";
import { type KeyPair, keyPair } from "./keys";
import {
  checkAddresses,
  checkNames,
  checkZone,
  type Location,
  type Placed,
  PRIVATE_RANGE,
  ZONES,
} from "./placement-resolve";

export interface HostGroupArgs extends z.input<typeof hostGroupSchema> {
  /** Edits the arguments of the children. */
  transform?: {
    network?: Transform<hcloud.NetworkArgs>;
    subnet?: Transform<hcloud.NetworkSubnetArgs>;
    sshKey?: Transform<hcloud.SshKeyArgs>;
  };
}

/**
 * What the hosts of several services share: a private network, the SSH key that Croft connects with, and settings.
 *
 * @example
 * const group = new HostGroup("hosts", { rootDomain: "example.org" });
 * new DockerService("web", { group, image: "nginx:1.29", endpoints: [{ containerPort: 80 }] });
 */
export class HostGroup extends Component {
  readonly scope: Scope;
  readonly settings: z.output<typeof hostGroupSchema>;
  readonly defaultLocation: Location;
  /** The key that logs in as root on every host of the group. */
  readonly key: KeyPair;
  /** The DNS zone's name, once Hetzner has confirmed that it exists. It is looked up on first use. */
  readonly zone: () => pulumi.Output<string>;
  readonly nodes: { network: hcloud.Network; subnet: hcloud.NetworkSubnet; sshKey: hcloud.SshKey };
  readonly #networkLocation: Location;
  readonly #members: Placed[] = [];

  constructor(name: string, args: HostGroupArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    super("HostGroup", name, opts);
    const { transform } = args;
    const settings = this.validate(hostGroupSchema, args, ["network", "subnet", "sshKey"]);
    this.settings = settings;
    this.scope = scopeOf(settings);
    this.defaultLocation = settings.defaultLocation;
    this.#networkLocation = settings.networkLocation ?? settings.defaultLocation;
    this.zone = lazy(() => pulumi.output(this.#findZone(settings.dnsZone ?? settings.rootDomain ?? "")));
    this.key = keyPair(`${name}-key`, this);

    const named = {
      name: scopedName(this.scope, ...(settings.name ? [settings.name] : [])),
      labels: scopeLabels(this.scope),
    };
    const unique = { parent: this, deleteBeforeReplace: true };
    const network = new hcloud.Network(
      ...transformed(transform?.network, `${name}-network`, { ...named, ipRange: PRIVATE_RANGE }, unique),
    );
    const subnetArgs = {
      networkId: network.id.apply(Number),
      type: "cloud",
      networkZone: ZONES[this.#networkLocation],
      ipRange: PRIVATE_RANGE,
    };
    const subnet = new hcloud.NetworkSubnet(...transformed(transform?.subnet, `${name}-subnet`, subnetArgs, unique));
    const sshKey = new hcloud.SshKey(
      ...transformed(transform?.sshKey, `${name}-ssh-key`, { ...named, publicKey: this.key.publicKey }, unique),
    );
    this.nodes = { network, subnet, sshKey };
    this.registerOutputs();
  }

  /** Takes a service in, and returns what stands against it. */
  admit(service: Placed): Problem[] {
    const namesakes = this.#members.filter((member) => member.name === service.name);
    const problems = [
      ...duplicates([], "service", [...namesakes, service]).map((problem) => ({ ...problem, path: ["name"] })),
      ...checkNames(this.scope, service),
      ...checkZone(service.hetznerLocation ?? this.defaultLocation, this.#networkLocation),
      ...checkAddresses(service, this.#members),
    ];
    this.#members.push(service);
    return problems;
  }

  async #findZone(name: string): Promise<string> {
    try {
      await hcloud.getZone({ name }, { parent: this });
      return name;
    } catch (error) {
      throw new CroftError(
        `${this.subject} cannot find the DNS zone "${name}" at Hetzner: ${messageOf(error).trim()}\n` +
          "    fix: create the zone in the Hetzner project, or set dnsZone to the zone that holds rootDomain",
      );
    }
  }
}
