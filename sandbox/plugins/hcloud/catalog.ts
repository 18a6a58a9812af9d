// What Hetzner offers. Real availability changes from day to day; here all is in stock until `setAvailable` says otherwise.
import { demand, refuse } from "./api";
import { hasFault, setFault } from "./faults";

export const NETWORK_ZONES: Record<string, string> = {
  fsn1: "eu-central",
  nbg1: "eu-central",
  hel1: "eu-central",
  ash: "us-east",
  hil: "us-west",
  sin: "ap-southeast",
};
export const LOCATIONS = Object.keys(NETWORK_ZONES);

export function checkLocation(location: string): string {
  demand(LOCATIONS.includes(location), "location", `'${location}' is none of ${LOCATIONS.join(", ")}`);
  return location;
}

export const IMAGES = [
  ...["debian-12", "debian-13", "ubuntu-22.04", "ubuntu-24.04", "ubuntu-26.04"],
  ...["alma-9", "alma-10", "rocky-9", "rocky-10", "centos-stream-9", "centos-stream-10"],
];

const EUROPE = ["fsn1", "nbg1", "hel1"];

/** Each size is `NUMBER:cores/GB of memory/GB of disk`. */
const FAMILIES = [
  { prefix: "cx", locations: EUROPE, sizes: "23:2/4/40 33:4/8/80 43:8/16/160 53:16/32/320" },
  { prefix: "cax", locations: EUROPE, sizes: "11:2/4/40 21:4/8/80 31:8/16/160 41:16/32/320" },
  {
    prefix: "cpx",
    locations: [...EUROPE, "sin"],
    sizes: "12:1/2/40 22:2/4/80 32:4/8/160 42:8/16/320 52:12/24/480 62:16/32/640",
  },
  { prefix: "cpx", locations: ["ash", "hil"], sizes: "11:2/2/40 21:3/4/80 31:4/8/160 41:8/16/240 51:16/32/360" },
  {
    prefix: "ccx",
    locations: LOCATIONS,
    sizes: "13:2/8/80 23:4/16/160 33:8/32/240 43:16/64/360 53:32/128/600 63:48/192/960",
  },
];

export const SERVER_TYPES = FAMILIES.flatMap(({ prefix, locations, sizes }) =>
  sizes.split(" ").map((size) => {
    const [number, cores = 0, memory = 0, disk = 0] = size.split(/[:/]/).map(Number);
    const architecture = prefix === "cax" ? "arm" : "x86";
    const cpuType = prefix === "ccx" ? "dedicated" : "shared";
    return { name: `${prefix}${number}`, cores, memory, disk, architecture, cpuType, locations };
  }),
);
type ServerType = (typeof SERVER_TYPES)[number];

export function serverType(name: string): ServerType {
  const type = SERVER_TYPES.find((candidate) => candidate.name === name);
  if (!type) throw new Error(`server type ${name} not found`);
  return type;
}

export const isAvailable = (type: string, location: string, sandbox?: string): boolean =>
  !hasFault("sold-out", `${type}-${location}`, sandbox);

export const setAvailable = (type: string, location: string, available: boolean, sandbox?: string): void =>
  setFault("sold-out", `${type}-${location}`, !available, sandbox);

type Order = { name: string; location: string };

/** Refuses to give this type to the server of that name. */
export function checkOffered(type: ServerType, { name, location }: Order, sandbox?: string): void {
  demand(type.locations.includes(location), "server_type", `${type.name} is not offered in ${location}`);
  if (!isAvailable(type.name, location, sandbox) || hasFault("no-capacity", `${name}-${location}`, sandbox)) {
    refuse("resource_unavailable", "error during placement");
  }
}
