import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { CroftError, messageOf, type Problem, refuse } from "../core/errors";
import { digest, type Scope, scopedName, scopeLabels } from "../core/names";
import { registerFinders } from "../core/pulumi/adoption";
import { Component } from "../core/pulumi/component";
import { inventoryOf } from "../core/pulumi/inventory";
import { provided } from "../core/pulumi/mocked";
import { placeholderPublicKey } from "../core/pulumi/placeholders";
import { scopeOf } from "../core/pulumi/scope";
import { type Transform, transformed } from "../core/pulumi/transform";
import { holds } from "../core/ranges";
import { duplicates } from "../core/schema/suggest";
import { getOrAdd, lazy } from "../core/values";
import { S3Bucket } from "../s3/bucket";
import type { Peer } from "./base/watch/alerts";
import { hostGroupSchema } from "./group-schema";
import { FINDERS, selectorOf } from "./hetzner/finders";
import type { Offer } from "./hetzner/offers";
import { lookUpOffers } from "./hetzner/server-types";
import { DEFAULT_LOCATION, type Location, locationsIn, type Placed, PRIVATE_RANGE, ZONES } from "./placement";
import { checkPlacement, checkZone } from "./placement-rules";
import { HostGuard } from "./resources";
import { lastingKey, type LoginKey } from "./ssh/keys";

registerFinders(FINDERS);

type Named = { name: string; labels: Record<string, string> };

export interface HostGroupArgs extends z.input<typeof hostGroupSchema> {
  /**
   * A bucket that every service backs up to, in addition to its backup volume. It needs TLS, credentials and `onDelete:
   * "retain"`. To choose a bucket for each service, pass a function that takes the service's name and returns a bucket
   * or undefined.
   */
  backupBucket?: S3Bucket | ((service: string) => S3Bucket | undefined);
  /** Changes the arguments of the resources that this component creates. */
  transform?: {
    /** The private network. */
    network?: Transform<hcloud.NetworkArgs>;
    /** Its subnet. */
    subnet?: Transform<hcloud.NetworkSubnetArgs>;
    /** The public key that the group uploads to Hetzner. */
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
  readonly key: LoginKey;
  /** People's public keys, those named in `hosts.hetznerSshKeys` included. */
  readonly authorizedKeys: pulumi.Input<string>[];
  /** What is made at Hetzner depends on this, which fails where the state was lost. */
  readonly guard: pulumi.Resource;
  /** There is no network or subnet here where `hosts.network` names one. */
  readonly nodes: { network?: hcloud.Network; subnet?: hcloud.NetworkSubnet; sshKey: hcloud.SshKey };
  /** @internal The locations that the private network spans. */
  readonly locations: readonly Location[];
  /** @internal The private network's range. */
  readonly range: pulumi.Input<string>;
  /** @internal What Hetzner has on sale. */
  readonly offers: () => Promise<Offer[] | undefined> = lazy(() => lookUpOffers({ parent: this }));
  /** @internal Each resolves once Hetzner has delivered a service's servers. */
  readonly orders: Promise<unknown>[] = [];
  /** @internal Those of all its services. */
  readonly releases: pulumi.Resource[] = [];
  /** @internal All its servers, which watch each other. */
  readonly servers: Peer[] = [];
  readonly #foreignNetwork: Promise<hcloud.GetNetworkResult> | undefined;
  readonly #zones = new Map<string, pulumi.Output<string>>();
  readonly #networkLocation: Location;
  readonly #backupBucket: HostGroupArgs["backupBucket"];
  readonly #members: Placed[] = [];

  constructor(name: string, args: HostGroupArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    super("HostGroup", name, opts);
    const { backupBucket, ...rest } = args;
    const { transform } = args;
    const settings = this.validate(hostGroupSchema, rest, ["network", "subnet", "sshKey"]);
    this.#backupBucket = backupBucket;
    this.settings = settings;
    this.scope = scopeOf(settings);
    this.defaultLocation = settings.defaultLocation ?? DEFAULT_LOCATION;
    this.#networkLocation = settings.networkLocation ?? this.defaultLocation;
    this.locations = locationsIn(ZONES[this.#networkLocation]);

    const named = {
      name: scopedName(this.scope, ...(settings.name ? [settings.name] : [])),
      labels: scopeLabels(this.scope),
    };
    this.guard = this.#declareGuard(name, named, opts?.parent);
    this.authorizedKeys = this.#findAuthorizedKeys(name);
    const revision = settings.hosts?.keyRevision?.toString();
    this.key = lastingKey(`${name}-key`, { ...this.scope, name: `${named.name}-ssh-key`, revision }, this);
    const sshKey = this.#upload(name, named, transform);

    const foreign = settings.hosts?.network;
    if (foreign === undefined) {
      const own = this.#declareNetwork(name, named, transform);
      this.range = provided(own.network.ipRange, PRIVATE_RANGE);
      this.nodes = { ...own, sshKey };
    } else {
      this.#foreignNetwork = this.#find("network", foreign, hcloud.getNetwork, "correct hosts.network");
      this.range = this.#foreignNetwork.then((found) => found?.ipRange ?? PRIVATE_RANGE);
      this.nodes = { sshKey };
    }
    this.registerOutputs();
  }

  /** The options of a child whose name Hetzner allows only once. */
  get #unique(): pulumi.CustomResourceOptions {
    return { parent: this, deleteBeforeReplace: true, dependsOn: this.guard };
  }

  /**
   * A rotated key has a name of its own, so that it is made before the old one is deleted. The other way round, the engine would
   * first delete every server that was made with the old one.
   */
  #upload(name: string, named: Named, transform: HostGroupArgs["transform"]): hcloud.SshKey {
    const { publicKey, previous } = this.key;
    const options = { ...this.#unique, deleteBeforeReplace: !previous };
    const [child, args, opts] = transformed(transform?.sshKey, `${name}-ssh-key`, { ...named, publicKey }, options);
    const mark = publicKey.apply((key) => digest(key).slice(0, 8));
    // With no name, Pulumi makes up a new one each time.
    const own = previous && args.name !== undefined && { name: pulumi.interpolate`${args.name}.${mark}` };
    return new hcloud.SshKey(child, { ...args, ...own }, opts);
  }

  #declareGuard(name: string, named: Named, owner: pulumi.Resource | undefined): HostGuard {
    const existing = hcloud
      .getSshKeys({ withSelector: selectorOf(named.labels) }, { parent: this })
      .then((found) =>
        found?.sshKeys?.some((key) => key.name.split(".")[0] === named.name) ? [`the SSH key ${named.name}`] : [],
      );
    const guard = new HostGuard(`${name}-guard`, existing, { parent: this });
    inventoryOf(this)?.requireGuard(guard, owner);
    return guard;
  }

  #findAuthorizedKeys(name: string): pulumi.Input<string>[] {
    const { authorizedKeys = [], hetznerSshKeys = [] } = this.settings.hosts ?? {};
    const keys = hetznerSshKeys.map((key) =>
      this.#find("SSH key", key, hcloud.getSshKey, "correct hosts.hetznerSshKeys"),
    );
    return [
      ...authorizedKeys,
      ...keys.map((key) => provided(pulumi.output(key).publicKey, placeholderPublicKey(name))),
    ];
  }

  #declareNetwork(name: string, named: Named, transform: HostGroupArgs["transform"]) {
    const whole = { ...named, ipRange: PRIVATE_RANGE };
    const network = new hcloud.Network(...transformed(transform?.network, `${name}-network`, whole, this.#unique));
    const networkZone = ZONES[this.#networkLocation];
    const part = { networkId: network.id.apply(Number), type: "cloud", networkZone, ipRange: PRIVATE_RANGE };
    const subnet = new hcloud.NetworkSubnet(...transformed(transform?.subnet, `${name}-subnet`, part, this.#unique));
    return { network, subnet };
  }

  /** @internal Its guard must not wait for an inventory. */
  get precedesInventory(): true {
    return true;
  }

  /** A DNS zone's name, once Hetzner has confirmed that it exists. The default is the zone of the root domain. */
  zone(name: string = this.settings.dnsZone ?? this.settings.rootDomain ?? ""): pulumi.Output<string> {
    const fix = "name the zone that holds the domain: in dnsZone, or in the zone of an entry of domains";
    const find = () => pulumi.output(this.#find("DNS zone", name, hcloud.getZone, fix).then(() => name));
    return getOrAdd(this.#zones, name, find);
  }

  /** The bucket that a service backs up to, if any. */
  backupBucket(service: string): S3Bucket | undefined {
    const bucket = typeof this.#backupBucket === "function" ? this.#backupBucket(service) : this.#backupBucket;
    if (bucket !== undefined && !(bucket instanceof S3Bucket)) {
      refuse(this.subject, [
        { path: ["backupBucket"], message: "must be an S3Bucket", fix: "pass the component itself" },
      ]);
    }
    return bucket;
  }

  /** The arguments with which a server joins the private network at this address. */
  membership(ip: string): Omit<hcloud.ServerNetworkArgs, "serverId"> {
    const networkId = this.#foreignNetwork?.then(({ id, name, ipRange }) => {
      if (!ipRange || holds(ipRange, ip)) return id;
      throw new CroftError(
        `${this.subject} cannot place a server at ${ip}: the network "${name}" spans ${ipRange}\n` +
          "    fix: set the service's privateIp to a free address in one of its subnets",
      );
    });
    return { ip, networkId, subnetId: this.nodes.subnet?.id };
  }

  /** Takes a service or a shared server in, and returns what stands against it. */
  admit(service: Placed): Problem[] {
    const namesakes = this.#members.filter(
      ({ name, isServer }) => name === service.name && isServer === service.isServer,
    );
    const problems = [
      ...duplicates([], service.isServer ? "server" : "service", [...namesakes, service]).map((problem) => ({
        ...problem,
        path: ["name"],
      })),
      ...(service.server ? [] : checkZone(service.hetznerLocation ?? this.defaultLocation, this.#networkLocation)),
      ...checkPlacement(service, this.#members, { ...this.settings, ...this.scope }),
    ];
    this.#members.push(service);
    return problems;
  }

  /** Looks up what another tool made. `fix` completes "create it, or ...". */
  async #find<Found>(
    what: string,
    name: string,
    lookup: (args: { name: string }, opts: pulumi.InvokeOptions) => Promise<Found>,
    fix: string,
  ): Promise<Found> {
    try {
      return await lookup({ name }, { parent: this });
    } catch (error) {
      throw new CroftError(
        `${this.subject} cannot find the ${what} "${name}" at Hetzner: ${messageOf(error).trim()}\n` +
          `    fix: create it in the Hetzner project, or ${fix}`,
      );
    }
  }
}
