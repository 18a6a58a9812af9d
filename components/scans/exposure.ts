// What nmap scans for `exposureOf`, and which of its findings the config does not declare.
import { isIP, SocketAddress } from "node:net";
import type { RawFinding, ScanModel } from "./model";
import { gap } from "./reports/findings";
import type { Exposure } from "./schema";

/** Every TCP port. Most are silently dropped, so without a least rate that would take hours. */
const EVERY_PORT = ["-p-", "--min-rate=1000", "--max-retries=2"];

export const asNmapWrites = (address: string): string =>
  isIP(address) === 6 ? new SocketAddress({ address, family: "ipv6" }).address : address;

/** In a config that is not yet deployed, a service is only a name. */
export function exposureOf({ exposureOf }: ScanModel): Exposure[] | undefined {
  return exposureOf?.flatMap((it) => (it.addresses ? [{ ...it, addresses: it.addresses.map(asNmapWrites) }] : []));
}

/** The parameters of one scan for each family of addresses, as nmap takes only one at a time. */
export function exposureParameters(scan: ScanModel): string[][] {
  const { parameters = EVERY_PORT, ipFamilies = ["IPv4", "IPv6"] } = scan;
  const all = new Set(exposureOf(scan)?.flatMap(({ addresses }) => addresses));
  return ([4, 6] as const).flatMap((family) => {
    const addresses = [...all].filter((address) => isIP(address) === family);
    if (addresses.length === 0 || !ipFamilies.includes(`IPv${family}`)) return [];
    return [[...(family === 6 ? ["-6"] : []), "-Pn", "-n", ...parameters, ...addresses]];
  });
}

/** The part of it that a scan with these parameters is to see. */
export const scannedBy = (exposure: readonly Exposure[], parameters: readonly string[] = []): Exposure[] =>
  exposure.map((it) => ({ ...it, addresses: it.addresses.filter((address) => parameters.includes(address)) }));

/** A finding for each open port that no service at that address declares, and for each address that was not scanned. */
export function undeclaredPorts(findings: readonly RawFinding[], exposure: readonly Exposure[]): RawFinding[] {
  const addressesOf = ({ attributes }: RawFinding): unknown[] => [attributes?.ip_addresses].flat();
  const ports = findings.flatMap((finding): RawFinding[] => {
    const { port, protocol, state, service, ip_addresses } = finding.attributes ?? {};
    const holders = exposure.filter(({ addresses }) => addresses.some((it) => addressesOf(finding).includes(it)));
    const declared = holders.some(({ ports, udpPorts }) =>
      ({ tcp: ports, udp: udpPorts })[String(protocol)]?.includes(port as number),
    );
    if (finding.category !== "Open Port" || state !== "open" || holders.length === 0 || declared) return [];
    return [
      {
        name: `Undeclared open port: ${String(port)}/${String(protocol)}`,
        description: "This port answers from outside, and the config does not declare it.",
        mitigation: "Stop what listens there, and run `pulumi up --refresh` to put the firewall's rules back.",
        category: "Undeclared Port",
        severity: "HIGH",
        location: finding.location,
        osi_layer: "NETWORK",
        attributes: { port, protocol, service, ip_addresses },
      },
    ];
  });
  const missed = exposure
    .flatMap(({ addresses }) => addresses)
    .filter((address) => !findings.some((finding) => addressesOf(finding).includes(address)));
  return [
    ...ports,
    ...missed.map((address) => gap("A host was not scanned", "nmap reported nothing about this address.", address)),
  ];
}
