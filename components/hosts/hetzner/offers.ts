// What Hetzner has on sale, and what to do where that is not the server that is wanted.
import type { Problem } from "../../core/errors";
import { type Location, ZONES } from "../placement";

interface Size {
  name: string;
  architecture: string;
  cores: number;
  /** In GB, like `disk`. */
  memory: number;
  disk: number;
}

/** A server type as Hetzner lists it. */
export interface ListedType extends Size {
  locations: { name: string; available: boolean; unavailableAfter?: string }[];
}

export interface Offer extends Size {
  /** Where it can be ordered now. */
  locations: Location[];
}

export interface Order {
  type: string;
  location: string;
  /** The locations in which the service could be. */
  choices: readonly string[];
  /** For a resize: the server that runs now. */
  resizes?: { name: string; primaryDiskSize: number };
}

/** From the cheapest to the dearest. Hetzner's provider tells no prices. */
const FAMILIES = [/^cx/, /^cax/, /^cpx/, /./];
const LOCATIONS = Object.keys(ZONES) as Location[];

const rank = ({ name }: Size): number => FAMILIES.findIndex((family) => family.test(name));

/** By family, and then by size. `now` is in milliseconds. */
export function offersOf(types: readonly ListedType[], now: number): Offer[] {
  return types
    .map(({ name, architecture, cores, memory, disk, locations }) => {
      const open = locations.filter((at) => at.available && !(Date.parse(at.unavailableAfter ?? "") <= now));
      const places = LOCATIONS.filter((location) => open.some((at) => at.name === location));
      return { name, architecture, cores, memory, disk, locations: places };
    })
    .sort((a, b) => rank(a) - rank(b) || a.memory - b.memory || a.cores - b.cores);
}

const isIn = ({ locations }: Offer, location: string): boolean => locations.includes(location as Location);

/** A line for each set of locations that offer the same types. */
export function listOffers(offers: readonly Offer[]): string {
  const places = new Map<string, string[]>();
  for (const location of LOCATIONS) {
    const names = offers.filter((offer) => isIn(offer, location)).map(({ name }) => name);
    const key = names.join(", ") || "none";
    places.set(key, [...(places.get(key) ?? []), location]);
  }
  const lines = [...places].map(([types, locations]) => `\n      ${locations.join(", ")}: ${types}`);
  return `These can be ordered now:${lines.join("")}`;
}

/** The changes that give the service a server that is on sale, and no smaller than the one that it asks for. */
function alternatives(offers: readonly Offer[], { type, location, choices, resizes }: Order): string[] {
  // Whoever follows this advice each time tries every location before any again.
  const at = choices.indexOf(location);
  const elsewhere = [...choices.slice(at + 1), ...choices.slice(0, Math.max(at, 0))];
  const wanted = offers.find(({ name }) => name === type);
  if (!wanted) return [];
  const fits = (offer: Offer): boolean =>
    offer !== wanted &&
    offer.cores >= wanted.cores &&
    offer.memory >= wanted.memory &&
    offer.disk >= (resizes?.primaryDiskSize ?? 0) &&
    // Far from all images are built for ARM.
    [wanted.architecture, "x86"].includes(offer.architecture);
  const describe = ({ name, cores, memory, architecture }: Offer): string =>
    `"hetznerInstanceType: ${name}" (${architecture}, ${cores} vCPUs, ${memory} GB, at another price)`;
  const place = elsewhere.find((other) => isIn(wanted, other));
  const here = offers.find((offer) => fits(offer) && isIn(offer, location));
  const both = elsewhere.flatMap((other) => {
    const offer = offers.find((one) => fits(one) && isIn(one, other));
    return offer ? [`set "hetznerLocation: ${other}" and ${describe(offer)}`] : [];
  });
  const single = [...(place ? [`set "hetznerLocation: ${place}"`] : []), ...(here ? [`set ${describe(here)}`] : [])];
  return single.length > 0 ? single : both.slice(0, 1);
}

const FOR_ALL =
  "For all services, set defaultLocation or defaultInstanceType on the hcloud entry of providers, or the HostGroup";

/** A server is stopped or deleted before Hetzner is asked for its new type, so what Hetzner would refuse is refused first. */
export function checkOrder(offers: readonly Offer[], order: Order): Problem[] {
  const { type, location, resizes } = order;
  const path = ["hetznerInstanceType"];
  const wanted = offers.find(({ name }) => name === type);
  if (!wanted) {
    return [{ path, message: `Hetzner has no type ${type}. ${listOffers(offers)}`, fix: "choose one of those" }];
  }
  if (resizes && wanted.disk < resizes.primaryDiskSize) {
    const { name, primaryDiskSize } = resizes;
    const message = `${type} has a disk of ${wanted.disk} GB, but that of ${name} has ${primaryDiskSize} GB and cannot shrink`;
    const fix = "also raise generation, which rebuilds the server and keeps its volumes and addresses";
    return [{ path, message, fix }];
  }
  if (isIn(wanted, location)) return [];
  const only = wanted.locations.length > 0 ? ` (only in ${wanted.locations.join(", ")})` : "";
  const message = `${type} is not available in ${location} now${only}, so no server is created, stopped or deleted. ${listOffers(offers)}`;
  return [{ path, message, fix: `${[...alternatives(offers, order), "try again later"].join("; or ")}. ${FOR_ALL}` }];
}

/** What to do if an order fails. A program never learns that one has, so this is said beforehand. */
export function adviseOnOrder(offers: readonly Offer[], order: Order): string {
  return [
    `Ordering ${order.type} in ${order.location}. You need the following only if Hetzner refuses the order. In that case, do what its error calls for, and run pulumi up --refresh:`,
    `  resource_unavailable: ${[...alternatives(offers, order), "wait"].join("; or ")}`,
    "  resource_limit_exceeded: ask for a higher limit in Hetzner's console, under Limits",
    '  to remove a server instead: first run pulumi up with "protect: false" as the only change. It takes effect even if the order fails',
    "If the next run fails with not_found or uniqueness_error, run croft repair.",
  ].join("\n");
}

/** The cheapest x86 server that is on sale, among those with this type and in this location, where either is given. */
export function pickOffer(
  offers: readonly Offer[],
  { type, location }: { type?: string; location?: string },
): { type: string; location: string } | undefined {
  return offers
    .filter(({ name, architecture }) => (type === undefined ? architecture === "x86" : name === type))
    .flatMap(({ name, locations }) => locations.map((place) => ({ type: name, location: place })))
    .sort((a, b) => Number(ZONES[a.location] !== ZONES.fsn1) - Number(ZONES[b.location] !== ZONES.fsn1))
    .find((offer) => location === undefined || offer.location === location);
}
