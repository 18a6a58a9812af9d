// What a service has at Hetzner now. Hetzner's provider plans some changes that lose data or fail halfway, and a
// component sees no state, so these are found out by asking.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { messageOf, ValidationError } from "../../core/errors";
import { getOrAdd } from "../../core/values";
import type { HostGroup } from "../group";
import { DEFAULT_INSTANCE_TYPE, type Location } from "../placement";
import { selectorOf } from "./finders";
import { adviseOnOrder, checkOrder } from "./offers";

type LiveServer = Pick<
  hcloud.types.output.GetServersServer,
  "id" | "name" | "serverType" | "location" | "primaryDiskSize" | "labels"
>;
type LiveVolume = Pick<hcloud.GetVolumeResult, "id" | "name" | "size" | "location" | "serverId" | "labels">;
type LiveAddress = Pick<hcloud.types.output.GetPrimaryIpsPrimaryIp, "id" | "name" | "location" | "deleteProtection">;

export interface Surveyed {
  /** How errors name the service. */
  subject: string;
  /** Those of all its resources. */
  labels: Record<string, string>;
  /** Whose volumes it has: none, its own alone, or some that another tool made. */
  storage: "none" | "own" | "foreign";
  protect: boolean;
  group: Pick<HostGroup, "defaultLocation" | "locations" | "offers">;
}

const oneLine = (error: unknown): string => messageOf(error).trim().replace(/\s+/g, " ");

interface Precondition {
  checked: pulumi.Output<unknown>;
  /** Takes the output of the check, which is declared after what waits for it. */
  follow(check: pulumi.Output<unknown>): void;
}

export class Survey {
  readonly #servers: Promise<LiveServer[]>;
  readonly #volumes: Promise<LiveVolume[]>;
  readonly #addresses: Promise<LiveAddress[]>;
  readonly #advice = new Set<string>();
  #unavailable: ValidationError | undefined;
  readonly #preconditions = new Map<string, Precondition>();
  #shrinking: ValidationError | undefined;

  constructor(
    private readonly service: Surveyed,
    private readonly parent: pulumi.Resource,
  ) {
    const withSelector = selectorOf(service.labels);
    // The answers are empty while the provider's own settings are unknown.
    this.#servers = hcloud.getServers({ withSelector }, { parent }).then((found) => found?.servers ?? []);
    this.#volumes = hcloud.getVolumes({ withSelector }, { parent }).then((found) => found?.volumes ?? []);
    this.#addresses = hcloud.getPrimaryIps({ withSelector }, { parent }).then((found) => found?.primaryIps ?? []);
  }

  /** Its servers and volumes, in words. */
  async inventory(): Promise<string[]> {
    const [servers, volumes] = await Promise.all([this.#servers, this.#volumes]);
    return [...servers.map(({ name }) => `the server ${name}`), ...volumes.map(({ name }) => `the volume ${name}`)];
  }

  async server(name: string | undefined): Promise<LiveServer | undefined> {
    return (await this.#servers).find((server) => server.name === name);
  }

  async volume(name: unknown): Promise<LiveVolume | undefined> {
    return (await this.#volumes).find((volume) => volume.name === name);
  }

  async addresses(names: readonly unknown[]): Promise<LiveAddress[]> {
    return (await this.#addresses).filter(({ name }) => names.includes(name));
  }

  /** For a server whose type no one has named: the one that it has, or that its siblings have. */
  async presentType(server: string): Promise<string> {
    return ((await this.server(server)) ?? (await this.#servers)[0])?.serverType ?? DEFAULT_INSTANCE_TYPE;
  }

  /**
   * The location that is named, or else the one that the service is in. It is refused if one of these volumes is in
   * another, as its provider would delete it, and make an empty one.
   */
  async location(named: string | undefined, volumes: readonly string[]): Promise<string> {
    const { defaultLocation, locations } = this.service.group;
    const present = (await Promise.all([this.#volumes, this.#servers, this.#addresses]))
      .flat()
      .map(({ location }) => location as Location);
    const wanted = named ?? present.find((location) => locations.includes(location)) ?? defaultLocation;
    const stays = (await this.#volumes).find(({ name, location }) => volumes.includes(name) && location !== wanted);
    if (stays) this.#refuseMove(stays, wanted);
    return wanted;
  }

  /** The size, unless the volume is larger. `key` is where the user gave it. */
  async size(wanted: number, name: string, key: string): Promise<number> {
    const { size = wanted } = (await this.volume(name)) ?? {};
    if (size <= wanted) return wanted;
    const message = `is ${wanted}, but the volume ${name} has ${size} GB and cannot shrink`;
    // The backup volume's default size follows the data volume's, so only the first refusal names the cause.
    throw (this.#shrinking ??= new ValidationError(this.service.subject, [
      { path: [key], message, fix: `set ${key} to ${size} or more` },
    ]));
  }

  /** The ids of the server's protected addresses that a move would delete. It is refused if they are in use, and `held`. */
  async leavingAddresses(server: string, names: readonly unknown[], wanted: string, held: boolean): Promise<number[]> {
    const leaving = (await this.addresses(names)).filter((ip) => ip.location !== wanted && ip.deleteProtection);
    if (leaving[0] && held && !(await this.#hasNeverRun())) {
      this.#refuse(
        ["hetznerLocation"],
        `is ${wanted}, but the addresses of ${server} are protected, and cannot move from ${leaving[0].location}`,
        `set hetznerLocation to ${leaving[0].location}; or, to get new addresses, set "protect: false"`,
      );
    }
    return leaving.map(({ id }) => id);
  }

  /** Refuses a server that Hetzner would not give. `resizes` is the one that is to change its type, and not be made anew. */
  async requireType(server: string, type: string, location: string, resizes?: LiveServer): Promise<void> {
    const { subject, storage, group } = this.service;
    const offers = await group.offers();
    if (!offers) return;
    const isFree = storage === "none" ? (await this.#servers).length === 0 : await this.#hasNeverRun();
    const order = { type, location, choices: isFree ? group.locations : [], resizes };
    const problems = checkOrder(offers, order);
    const isMissing = !(await this.server(server));
    // A refusal would keep the user from giving up, and there is no server that the order could harm.
    if (problems.length > 0 && isMissing && (await this.#liftsProtection(location))) {
      const message = `${type} is not available in ${location}, so this update will remove the protection, and then fail to create the server.`;
      return pulumi.log.warn(message, this.parent);
    }
    // One error is printed once, however many instances meet it.
    if (problems.length > 0) throw (this.#unavailable ??= new ValidationError(subject, problems));

    // Addresses with no server are what a failed order has left.
    const retries = isMissing && (await this.addresses([`${server}-ipv4`])).length > 0;
    const advice = adviseOnOrder(offers, order);
    if (resizes || (pulumi.runtime.isDryRun() && !retries) || this.#advice.has(advice)) return;
    this.#advice.add(advice);
    await pulumi.log.info(advice, this.parent);
  }

  /** Holds back what must not change before it is known that the server of that name can be built. */
  precondition(server: string): Precondition {
    return getOrAdd(this.#preconditions, server, () => {
      const [checked, follow] = pulumi.deferredOutput<unknown>();
      return { checked, follow };
    });
  }

  /** The id of a volume that another tool made, if the server of that name can use it. */
  async foreignVolume(name: string, role: string, server: string, location: string): Promise<string> {
    const path = ["existingVolumes", role];
    const volume = await hcloud
      .getVolume({ name }, { parent: this.parent })
      .catch((error: unknown) =>
        this.#refuse(path, `cannot find the volume "${name}": ${oneLine(error)}`, "name one in this Hetzner project"),
      );
    if (["croft/cloud", "croft/environment"].every((label) => volume.labels?.[label] === this.service.labels[label])) {
      const message = `the volume ${name} is managed by this stack, and would be deleted because it is no longer declared`;
      this.#refuse(path, message, "remove it from the list");
    }
    if (volume.location && volume.location !== location) this.#refuseMove(volume, location);
    if (volume.serverId && volume.serverId !== (await this.server(server))?.id) {
      this.#refuse(path, `the volume ${name} is attached to server ${volume.serverId}`, "unmount and detach it there");
    }
    return String(volume.id);
  }

  async #liftsProtection(location: string): Promise<boolean> {
    return (
      !this.service.protect && (await this.#addresses).some((ip) => ip.deleteProtection && ip.location === location)
    );
  }

  /** A service's volumes are made once it has its servers, and nothing is released to it before that. */
  async #hasNeverRun(): Promise<boolean> {
    return this.service.storage === "own" && (await this.#volumes).length === 0;
  }

  #refuseMove({ name, location }: LiveVolume, wanted: string): never {
    this.#refuse(
      ["hetznerLocation"],
      `is ${wanted}, but the volume ${name} is in ${location} and cannot move`,
      `set hetznerLocation to ${location}; to move, add a service with another name and copy the data to it`,
    );
  }

  #refuse(path: string[], message: string, fix: string): never {
    throw new ValidationError(this.service.subject, [{ path, message, fix }]);
  }
}
