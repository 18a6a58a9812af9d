import type * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { CroftError, type Problem } from "../../core/errors";
import { toLabel } from "../../core/names";
import { Component } from "../../core/pulumi/component";
import { getOrAdd } from "../../core/values";
import { extrasWorkload } from "../base/extras";
import type { HostGroup } from "../group";
import { noteHeld } from "../held";
import { warnOfOrphans } from "../hetzner/orphans";
import type { Host } from "../host";
import { declareKeyring, hasKeyring } from "../keyring";
import { groupOf } from "../own-group";
import { DEFAULT_DATA_SIZE, originalName, placesOf } from "../placement";
import { declareRelease } from "../release/declare";
import { declareServers, FLEET_CHILDREN, type FleetTransforms } from "../servers";
import { OWN_SLOT } from "../slot";
import { sharedStorage } from "../volume-plan";
import { combine, type PublicPort, type Workload } from "../workload";
import { serverManual } from "./manual";
import { checkClaims, type Occupant } from "./rules";
import { serverSchema } from "./schema";

export interface ServerArgs extends z.input<typeof serverSchema> {
  /**
   * The network, SSH key and settings to share with other servers and services.
   * @default a new group, made from `cloud`, `environment`, `rootDomain`, `dnsZone` and `hosts`
   */
  group?: HostGroup;
  /** Changes the arguments of the resources that this component creates. */
  transform?: FleetTransforms;
}

const groups = new WeakMap<HostGroup, Map<string, Server>>();

/** The shared server of that name. */
export const serverIn = (group: HostGroup, name: string | undefined): Server | undefined =>
  name === undefined ? undefined : groups.get(group)?.get(name);

/**
 * A Hetzner server that several services share. Each has its own units, folders, ports, releases and backups there.
 *
 * @example
 * const server = new Server("main", { rootDomain: "example.org", hetznerInstanceType: "cx33" });
 * const db = new PostgresqlService("db", { server, databases: [{ name: "shop" }] });
 * new DockerService("web", { server, image: "registry.example/shop:1.4", links: [db] });
 */
export class Server extends Component {
  /** The name that services know it by. */
  readonly name: string;
  /** Its public IPv4 address. */
  readonly address: pulumi.Output<string>;
  /** Its address in the private network. */
  readonly privateAddress: string;
  /** The `release` of its host delivers the `extras`. */
  readonly nodes: { group: HostGroup; firewall: hcloud.Firewall; host: Host };
  /** @internal The name that it was first deployed under. */
  readonly id: string;
  /** @internal In GB. */
  readonly dataSize: number;
  /** @internal Those of its base. */
  readonly ports: PublicPort[];
  /** @internal What all its services ask of it. */
  readonly slots: Promise<Required<Pick<Workload, "ports" | "limits">>>;
  readonly #occupants: Occupant[];
  #hasFirewallRules = false;

  constructor(name: string, args: ServerArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    super("Server", name, opts, true);
    const { subject } = this;
    const { group: given, ...rest } = args;
    const valid = this.validate(serverSchema, rest, FLEET_CHILDREN);
    const config = { ...valid, name: valid.name ?? toLabel(name), instances: 1 };
    const group = groupOf({ name, subject, config }, given, this);
    const { hosts, protect: byDefault } = group.settings;
    const { stateless = false, protect = !stateless && byDefault } = config;
    const extras = extrasWorkload(subject, hosts?.extras, config.extras);
    const places = placesOf(config, group.scope, undefined).map((place) => ({ ...place, workload: combine() }));
    const parts = noteHeld({ subject, group, config, stateless }, {}, this);
    const own = { subject, group, config, places, extras, protect, parts, transform: args.transform };
    this.slots = this.#slots();
    const wanted = { ...own, volumes: sharedStorage(config, group.settings), slots: this.slots };
    const { firewall, servers, ports, survey, labels } = declareServers(name, wanted, this);
    const server = servers[0] as (typeof servers)[number];

    const workload = combine(extras, { files: [serverManual(server.name)] });
    const spec = { slot: OWN_SLOT, workload, watched: extras.units, data: false as const, described: {}, after: [] };
    const released = declareRelease(
      `${name}-0-release`,
      server,
      { ...spec, minHealthyTime: hosts?.minHealthyTime },
      this,
    );
    warnOfOrphans([firewall, server.ipv4, server.ipv6], labels, this, survey);

    this.name = config.name;
    this.id = originalName(config);
    this.address = server.address;
    this.privateAddress = server.privateAddress;
    this.dataSize = config.dataSize ?? DEFAULT_DATA_SIZE;
    this.ports = ports;
    this.nodes = { group, firewall, host: { ...server, ...released, records: [] } };
    this.#occupants = [{ subject: "the server itself", workload: combine(workload, { ports }) }];
    getOrAdd(groups, group, () => new Map()).set(this.name, this);
    if (!hasKeyring(this)) declareKeyring(`${name}-backup-keys`, this);
    this.finish({ address: this.address });
  }

  /** A program declares its services before anything asynchronous runs. */
  async #slots(): Server["slots"] {
    await Promise.resolve();
    this.#hasFirewallRules = true;
    const all = this.#occupants?.slice(1).map(({ workload }) => workload) ?? [];
    return { ports: all.flatMap(({ ports }) => ports), limits: all.flatMap(({ limits = [] }) => limits) };
  }

  /** @internal Takes a service in, and returns what stands against it. */
  admit(service: Occupant): Problem[] {
    if (this.#hasFirewallRules && service.workload.ports.length > 0) {
      throw new CroftError(
        `${service.subject} opens a port, but the firewall of ${this.subject} is declared already\n` +
          "    fix: declare the service and its server with no await between them",
      );
    }
    const problems = checkClaims(service.workload, this.name, this.#occupants);
    this.#occupants.push(service);
    return problems;
  }
}
