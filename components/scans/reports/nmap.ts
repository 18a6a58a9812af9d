// Findings from nmap's XML, in the form of secureCodeBox's parser.
import { isIPv6 } from "node:net";
import { compact } from "../../core/values";
import type { RawFinding } from "../model";
import { scriptFindings } from "./nmap-scripts";
import { addressesOf, attribute, type Element, hostnameOf, placeOf, readNmap } from "./nmap-xml";

export const OPEN_PORT = "Open Port";
export const HOST = "Host";

export const isClosed = ({ category, attributes }: RawFinding): boolean =>
  category === OPEN_PORT && String(attributes?.state).startsWith("closed");

function scriptsOf(element: Element | undefined): Record<string, string> | null {
  const outputs = element?.script?.map((script) => [attribute(script, "id"), attribute(script, "output") ?? ""]);
  return outputs ? (Object.fromEntries(outputs) as Record<string, string>) : null;
}

function findingsOf(host: Element): Record<"ports" | "host" | "scripts", RawFinding[]> {
  const shared = {
    ip_addresses: addressesOf(host),
    hostname: hostnameOf(host) ?? null,
    operating_system: attribute(host.os?.[0]?.osmatch?.[0], "name") ?? null,
  };
  const place = placeOf(host);
  const common = { severity: "INFORMATIONAL", osi_layer: "NETWORK" } as const;
  const all = (host.ports?.[0]?.port ?? []).map((element) => {
    const [port, protocol] = [Number(attribute(element, "portid")), attribute(element, "protocol")];
    const state = attribute(element.state?.[0], "state");
    const about = (name: string): string | undefined => attribute(element.service?.[0], name);
    const finding: RawFinding = {
      name: `${OPEN_PORT}: ${port}${about("name") ? ` (${about("name")})` : ""}`,
      description: `nmap found ${port}/${protocol} ${state}.`,
      category: OPEN_PORT,
      location: `${protocol}://${isIPv6(place) ? `[${place}]` : place}:${port}`,
      ...common,
      attributes: compact({
        ...{ port, state, protocol, ...shared },
        mac_address: addressesOf(host, /^mac$/)[0] ?? null,
        method: about("method"),
        service: about("name"),
        serviceProduct: about("product") ?? null,
        serviceVersion: about("version") ?? null,
        scripts: scriptsOf(element),
        tunnel: about("tunnel") ?? "none",
      }),
    };
    return { finding, scripts: element.script ?? [] };
  });
  const ports = all.filter(({ finding }) => !isClosed(finding));
  const self: RawFinding = {
    ...{ name: `${HOST}: ${place}`, description: "nmap found this host up.", category: HOST, location: place },
    ...common,
    attributes: compact({ ...shared, scripts: scriptsOf(host.hostscript?.[0]) ?? undefined }),
  };
  return {
    ports: ports.map(({ finding }) => finding),
    host: [self],
    scripts: scriptFindings({ finding: self, scripts: host.hostscript?.[0]?.script ?? [] }, ports),
  };
}

export function parseNmap(text: string): RawFinding[] {
  const hosts = readNmap(text).hosts.map(findingsOf);
  return (["ports", "host", "scripts"] as const).flatMap((kind) => hosts.flatMap((host) => host[kind]));
}
