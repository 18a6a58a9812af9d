// Reads nmap's XML, also where it is cut short.
import { XMLParser } from "fast-xml-parser";
import { CroftError } from "../../core/errors";

/** Attributes are under `$`, text is under `#text`, and every child is a list. */
export type Element = { $?: Record<string, string | undefined>; "#text"?: string } & { [child in Child]?: Element[] };
type Child =
  | "host"
  | "hosts"
  | "target"
  | "scaninfo"
  | "status"
  | "address"
  | "hostnames"
  | "hostname"
  | "os"
  | "osmatch"
  | "ports"
  | "extraports"
  | "extrareasons"
  | "port"
  | "state"
  | "service"
  | "script"
  | "hostscript"
  | "table"
  | "elem";

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "",
  attributesGroupName: "$",
  trimValues: false,
  parseTagValue: false,
  alwaysCreateTextNode: true,
  // Entities are decoded below, so that a document cannot define its own.
  processEntities: false,
  isArray: (_name, _path, _leaf, isAttribute) => !isAttribute,
});

const NAMED: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

export function attribute(element: Element | undefined, name: string): string | undefined {
  return element?.$?.[name]?.replace(
    /&(?:#(x[\da-f]{1,5}|\d{1,6})|(amp|lt|gt|quot|apos));/gi,
    (whole, code?: string, word = "") =>
      code ? String.fromCodePoint(Number(code.replace(/^x/i, "0x"))) : (NAMED[word] ?? whole),
  );
}

function parse(text: string): Element {
  try {
    return parser.parse(text) as Element;
  } catch {
    // The library's error quotes the text, which comes from the host that was scanned.
    throw new CroftError("The result is not nmap's XML: an element is malformed.");
  }
}

/** Each host's element. Of one that is cut short, the ports that are whole are kept. */
function hostsIn(xml: string): Element[] {
  return xml
    .split(/(?=<host[\s>])/)
    .slice(1)
    .flatMap((text) => {
      const [end, lastPort] = [text.indexOf("</host>"), text.lastIndexOf("</port>")];
      if (end < 0 && lastPort < 0) return [];
      const whole = end >= 0 ? `${text.slice(0, end)}</host>` : `${text.slice(0, lastPort)}</port></ports></host>`;
      return parse(whole).host ?? [];
    });
}

export interface NmapRun {
  /** Those that nmap does not call down. */
  hosts: Element[];
  /** How many hosts were up and down. `--open` counts more than it lists. */
  counts?: Element;
  /** The targets that nmap could not resolve. */
  skipped: Element[];
  /** One for each protocol, with the ports that were scanned. */
  scans: Element[];
  finished: boolean;
}

export function readNmap(text: string): NmapRun {
  const xml = text.replace(/<!--.*?(-->|$)/gs, "");
  if (!/<nmaprun[\s>]/.test(xml)) throw new CroftError("The result is not nmap's XML.");
  const rest = parse(xml.match(/<(hosts|target|scaninfo)\s[^<>]*\/>/g)?.join("") ?? "");
  return {
    hosts: hostsIn(xml).filter((host) => attribute(host.status?.[0], "state") !== "down"),
    counts: rest.hosts?.[0],
    skipped: rest.target ?? [],
    scans: rest.scaninfo ?? [],
    finished: /<finished\s[^<>]*exit="success"/.test(xml) && xml.includes("</nmaprun>"),
  };
}

export function addressesOf(host: Element, types: RegExp = /^ipv[46]$/): string[] {
  return (host.address ?? [])
    .filter((address) => types.test(attribute(address, "addrtype") ?? ""))
    .flatMap((address) => attribute(address, "addr") ?? []);
}

/** The name that the scan was given, or else the one that DNS has for the address. */
export function hostnameOf(host: Element): string | undefined {
  const names = host.hostnames?.[0]?.hostname ?? [];
  return attribute(names.find((name) => attribute(name, "type") === "user") ?? names[0], "name");
}

export const placeOf = (host: Element): string => hostnameOf(host) ?? addressesOf(host)[0] ?? "unknown-address";
