// What a service has at Hetzner now. Hetzner's provider plans some changes that lose data or fail halfway, and a
// component sees no state, so these are found out by asking.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { messageOf, ValidationError } from "../../core/errors";
import { selectorOf } from "./finders";

type LiveServer = Pick<
  hcloud.types.output.GetServersServer,
  "id" | "name" | "serverType" | "location" | "status" | "labels"
>;
type LiveVolume = Pick<hcloud.GetVolumeResult, "id" | "name" | "size" | "location" | "serverId" | "labels">;

const oneLine = (error: unknown): string => messageOf(error).trim().replace(/\s+/g, " ");

interface Clearance {
  checked: pulumi.Output<unknown>;
  /** Takes the output of the check, which is declared after what waits for it. */
  follow(check: pulumi.Output<unknown>): void;
}

function newClearance(): Clearance {
  const [checked, follow] = pulumi.deferredOutput<unknown>();
  return { checked, follow };
}

export class Survey {
  readonly #servers: Promise<LiveServer[]>;
  readonly #volumes: Promise<LiveVolume[]>;
  readonly #offers = new Map<string, Promise<void>>();
  readonly #clearances = new Map<string, Clearance>();
  #shrinking: ValidationError | undefined;

  /** `subject` names the service in errors, and `labels` are those of all its resources. */
  constructor(
    private readonly subject: string,
    private readonly labels: Record<string, string>,
    private readonly parent: pulumi.Resource,
  ) {
    const withSelector = selectorOf(labels);
    // The answers are empty while the provider's own settings are unknown.
    this.#servers = hcloud.getServers({ withSelector }, { parent }).then((found) => found?.servers ?? []);
    this.#volumes = hcloud.getVolumes({ withSelector }, { parent }).then((found) => found?.volumes ?? []);
  }

  /** Its servers and volumes, in words. */
  async inventory(): Promise<string[]> {
    const [servers, volumes] = await Promise.all([this.#servers, this.#volumes]);
    return [...servers.map(({ name }) => `the server ${name}`), ...volumes.map(({ name }) => `the volume ${name}`)];
  }

  async server(name: string): Promise<LiveServer | undefined> {
    return (await this.#servers).find((server) => server.name === name);
  }

  /** The location, unless one of these volumes is in another. Its provider would delete it, and make an empty one. */
  async location(wanted: string, volumes: readonly string[]): Promise<string> {
    const stays = (await this.#volumes).find(({ name, location }) => volumes.includes(name) && location !== wanted);
    if (stays) this.#refuseMove(stays, wanted);
    return wanted;
  }

  /** The size, unless the volume is larger. `key` is where the user gave it. */
  async size(wanted: number, name: string, key: string): Promise<number> {
    const { size = wanted } = (await this.#volumes).find((volume) => volume.name === name) ?? {};
    if (size <= wanted) return wanted;
    const message = `is ${wanted}, but the volume ${name} has ${size} GB and cannot shrink`;
    // The backup volume's default size follows the data volume's, so only the first refusal names the cause.
    throw (this.#shrinking ??= new ValidationError(this.subject, [
      { path: [key], message, fix: `set ${key} to ${size} or more` },
    ]));
  }

  /** A server is stopped or deleted before Hetzner is asked for its new type, so that must be on offer. */
  requireType(name: string, location: string): Promise<void> {
    const key = `${name} ${location}`;
    const asked = this.#offers.get(key) ?? this.#requireType(name, location);
    this.#offers.set(key, asked);
    return asked;
  }

  /** Holds back what must not change before it is known that the server of that name can be built. */
  clearance(server: string): Clearance {
    const clearance = this.#clearances.get(server) ?? newClearance();
    this.#clearances.set(server, clearance);
    return clearance;
  }

  async #requireType(name: string, location: string): Promise<void> {
    const path = ["hetznerInstanceType"];
    const fix = "choose a type from Hetzner's price list for this location";
    const type = await hcloud
      .getServerType({ name }, { parent: this.parent })
      .catch((error: unknown) => this.#refuse(path, `cannot look up ${name}: ${oneLine(error)}`, fix));
    // The answer is empty while the provider's own settings are unknown.
    if (!type?.locations) return;
    const places = type.locations.filter(({ available }) => available).map((offer) => offer.name);
    if (places.includes(location)) return;
    const elsewhere = places.length > 0 ? ` (only in ${places.join(", ")})` : "";
    const message = `${name} is not available in ${location} now${elsewhere}, so no server is made, stopped or deleted`;
    this.#refuse(path, message, `try again later, or ${fix}`);
  }

  /** The id of a volume that another tool made, if the server of that name can use it. */
  async foreignVolume(name: string, role: string, server: string, location: string): Promise<string> {
    const path = ["existingVolumes", role];
    const volume = await hcloud
      .getVolume({ name }, { parent: this.parent })
      .catch((error: unknown) =>
        this.#refuse(path, `cannot find the volume "${name}": ${oneLine(error)}`, "name one in this Hetzner project"),
      );
    if (["croft/cloud", "croft/environment"].every((label) => volume.labels?.[label] === this.labels[label])) {
      const message = `the volume ${name} is this stack's own, and would be deleted as no longer declared`;
      this.#refuse(path, message, "remove it from the list");
    }
    if (volume.location && volume.location !== location) this.#refuseMove(volume, location);
    if (volume.serverId && volume.serverId !== (await this.server(server))?.id) {
      this.#refuse(path, `the volume ${name} is attached to server ${volume.serverId}`, "unmount and detach it there");
    }
    return String(volume.id);
  }

  #refuseMove({ name, location }: LiveVolume, wanted: string): never {
    this.#refuse(
      ["hetznerLocation"],
      `is ${wanted}, but the volume ${name} is in ${location} and cannot move`,
      `set hetznerLocation to ${location}; to move, add a service of another name and copy the data to it`,
    );
  }

  #refuse(path: string[], message: string, fix: string): never {
    throw new ValidationError(this.subject, [{ path, message, fix }]);
  }
}
