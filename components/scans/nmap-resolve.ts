// Findings from nmap's XML, in the form of secureCodeBox's parser.
import { isIPv6 } from "node:net";
import { XMLParser } from "fast-xml-parser";
import { CroftError } from "../core/errors";
import { compact } from "../core/values";
import { INCOMPLETE } from "./findings-resolve";
import type { RawFinding } from "./model";

/** Attributes are under `$`, and every child is a list. */
type Element = { $?: Record<string, string | undefined> } & { [child in Child]?: Element[] };
type Child =
  | "host"
  | "status"
  | "address"
  | "hostnames"
  | "hostname"
  | "os"
  | "osmatch"
  | "ports"
  | "port"
  | "state"
  | "service"
  | "script"
  | "hostscript";

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "",
  attributesGroupName: "$",
  trimValues: false,
  // Entities are decoded below, so that a document cannot define its own.
  processEntities: false,
  isArray: (_name, _path, _leaf, isAttribute) => !isAttribute,
});

const NAMED: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

function attribute(element: Element | undefined, name: string): string | undefined {
  return element?.$?.[name]?.replace(
    /&(?:#(x[\da-f]{1,5}|\d{1,6})|(amp|lt|gt|quot|apos));/gi,
    (whole, code?: string, word = "") =>
      code ? String.fromCodePoint(Number(code.replace(/^x/i, "0x"))) : (NAMED[word] ?? whole),
  );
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
      try {
        return (parser.parse(whole) as Element).host ?? [];
      } catch {
        // The library's error quotes the text, which comes from the host that was scanned.
        throw new CroftError("The result is not nmap's XML: a host's element is malformed.");
      }
    });
}

function scriptsOf(element: Element | undefined): Record<string, string> | null {
  const outputs = element?.script?.map((script) => [attribute(script, "id"), attribute(script, "output") ?? ""]);
  return outputs ? (Object.fromEntries(outputs) as Record<string, string>) : null;
}

function findingsOf(host: Element): { ports: RawFinding[]; host: RawFinding } {
  const addresses = (types: RegExp): string[] =>
    (host.address ?? [])
      .filter((it) => types.test(attribute(it, "addrtype") ?? ""))
      .flatMap((it) => attribute(it, "addr") ?? []);
  const names = host.hostnames?.[0]?.hostname ?? [];
  const shared = {
    ip_addresses: addresses(/^ipv[46]$/),
    hostname: attribute(names.find((it) => attribute(it, "type") === "user") ?? names[0], "name") ?? null,
    operating_system: attribute(host.os?.[0]?.osmatch?.[0], "name") ?? null,
  };
  const place = shared.hostname ?? shared.ip_addresses[0] ?? "unknown-address";
  const common = { severity: "INFORMATIONAL", osi_layer: "NETWORK" } as const;
  const ports = (host.ports?.[0]?.port ?? []).map((element): RawFinding => {
    const [port, protocol] = [Number(attribute(element, "portid")), attribute(element, "protocol")];
    const state = attribute(element.state?.[0], "state");
    const about = (name: string): string | undefined => attribute(element.service?.[0], name);
    return {
      name: `Open Port: ${port}${about("name") ? ` (${about("name")})` : ""}`,
      description: `nmap found ${port}/${protocol} ${state}.`,
      category: "Open Port",
      location: `${protocol}://${isIPv6(place) ? `[${place}]` : place}:${port}`,
      ...common,
      attributes: compact({
        ...{ port, state, protocol, ...shared },
        mac_address: addresses(/^mac$/)[0] ?? null,
        method: about("method"),
        service: about("name"),
        serviceProduct: about("product") ?? null,
        serviceVersion: about("version") ?? null,
        scripts: scriptsOf(element),
        tunnel: about("tunnel") ?? "none",
      }),
    };
  });
  const attributes = compact({ ...shared, scripts: scriptsOf(host.hostscript?.[0]) ?? undefined });
  const description = "nmap found this host up.";
  return {
    ports,
    host: { name: `Host: ${place}`, description, category: "Host", location: place, ...common, attributes },
  };
}

export function parseNmap(text: string): RawFinding[] {
  const xml = text.replace(/<!--.*?(-->|$)/gs, "");
  if (!/<nmaprun[\s>]/.test(xml)) throw new CroftError("The result is not nmap's XML.");
  const elements = hostsIn(xml);
  const hosts = elements.filter((host) => attribute(host.status?.[0], "state") !== "down").map(findingsOf);
  const findings = [...hosts.flatMap(({ ports }) => ports), ...hosts.map(({ host }) => host)];
  const finished = /<finished\s[^<>]*exit="success"/.test(xml) && xml.includes("</nmaprun>");
  if (finished && !elements.some((host) => attribute(host, "timedout") === "true")) return findings;
  const description = "nmap did not finish every host, so open ports may be missing from these findings.";
  return [...findings, { name: "The scan is incomplete", description, category: INCOMPLETE, severity: "MEDIUM" }];
}
