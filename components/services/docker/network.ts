// What leads to a container on its host: Caddy's sites for HTTP, and the firewall's rules for TCP and UDP.
import { toCidr } from "../../core/ranges";
import { bytesOf } from "../../core/schema/size";
import { accessFiles } from "../../hosts/base/access";
import { forwardedPortFiles, privatePorts } from "../../hosts/base/firewall";
import type { Domain } from "../../hosts/domains/names";
import { type Settings, unitFile } from "../../hosts/formats";
import { nameIn, needsRelease, type Slot } from "../../hosts/slot";
import { combine, type HostFile, type Route, type Workload } from "../../hosts/workload";
import { type Endpoint, hasSite, isHttp, protocolOf } from "./endpoint-schema";
import { mainDomains, type PlacedEndpoint, placeEndpoints, portOf, privatePortsOf } from "./endpoints";
import type { DockerConfig } from "./schema";

/** The ports of the host that the gate sends to the endpoint. */
const gatesOf = ({ gatePort, publicPort }: PlacedEndpoint): number[] => [gatePort, ...(publicPort ? [publicPort] : [])];

/** For `gate.sh`. */
export function gateSettings(slot: Slot, endpoints: readonly Endpoint[]): Settings {
  const placed = placeEndpoints(slot, endpoints);
  return {
    GATES: placed.flatMap((it) => gatesOf(it).map((port) => `${it.type} ${port} ${it.containerPort}`)),
    CONTAINER_PORT: placed.find(isHttp)?.containerPort ?? "",
    TCP_PORTS: placed.filter((it) => protocolOf(it) === "tcp").map(({ containerPort }) => containerPort),
  };
}

function sites(slot: Slot, config: DockerConfig, site: string, domains: readonly Domain[]): Partial<Workload> {
  const placed = placeEndpoints(slot, config.endpoints).filter(isHttp);
  const upstreams = placed.map(({ gatePort }) => gatePort);
  const [main] = upstreams;
  if (main === undefined) return {};
  const named = domains.map(({ name, redirectTo, containerPort }): Route => {
    const upstream = placed.find((it) => it.containerPort === containerPort)?.gatePort ?? main;
    return { domain: name, upstream, redirectTo };
  });
  const bare = mainDomains(domains, config).length > 0 ? [] : [{ upstream: main }];
  const { access: { from, basicAuth = [] } = {}, maxBodySize } = config;
  const access = {
    ...{ closed: !hasSite(config), from, logins: [basicAuth].flat() },
    maxBodyBytes: maxBodySize === undefined ? undefined : bytesOf(maxBodySize),
  };
  return {
    routes: [
      ...(hasSite(config) ? [...named, ...bare] : []),
      ...placed.map(({ privatePort, gatePort }) => ({ port: privatePort, upstream: gatePort })),
    ],
    files: accessFiles(slot, site, upstreams, access),
  };
}

/** Containers have no IPv6, and the service's names have both kinds of address. So Docker's own relay takes those visitors to the gate. */
function relayUnit(slot: Slot, { type, publicPort }: Endpoint): HostFile {
  const [from, to] = [`-host-ip :: -host-port ${publicPort}`, `-container-ip 127.0.0.1 -container-port ${publicPort}`];
  return unitFile(nameIn(slot, `relay-${type}-${publicPort}.service`), {
    Unit: { Description: "Croft IPv6 relay", ...needsRelease(slot, { data: false }) },
    Service: {
      // It reports its start on descriptor 3.
      ExecStart: `/bin/sh -c 'exec /usr/sbin/docker-proxy -proto ${type} ${from} ${to} 3>/dev/null'`,
      // For `croft restart`: it has nothing to read again, and a restart would cut its connections.
      ExecReload: "/bin/true",
      DynamicUser: "yes",
      AmbientCapabilities: "CAP_NET_BIND_SERVICE",
      Restart: "always",
      RestartSec: 2,
    },
  });
}

function plainPorts(slot: Slot, { endpoints, access }: DockerConfig): Partial<Workload> {
  const placed = placeEndpoints(slot, endpoints).filter((it) => !isHttp(it));
  const open = placed.filter(({ publicPort }) => publicPort !== undefined);
  const relays = open.map((endpoint) => relayUnit(slot, endpoint));
  const units = relays.flatMap(({ restarts }) => restarts ?? []);
  const from = access?.from?.map(toCidr);
  return {
    packages: placed.some(({ type }) => type === "udp") ? ["conntrack"] : [],
    units,
    reloads: units,
    ports: open.map((it) => ({
      ...portOf(it, it.publicPort ?? 0),
      description: `Container port ${it.containerPort}`,
      from,
    })),
    files: [
      ...relays,
      ...forwardedPortFiles(
        slot,
        placed.flatMap((it) => gatesOf(it).map((port) => portOf(it, port))),
      ),
    ],
  };
}

/** `site` tells the service from all others, in any stack. */
export function networkWorkload(slot: Slot, config: DockerConfig, site: string, domains: readonly Domain[]): Workload {
  const placed = placeEndpoints(slot, config.endpoints);
  if (placed.length === 0) return combine();
  return combine(
    { loopbackPorts: placed.map(({ gatePort }) => gatePort) },
    sites(slot, config, site, domains),
    plainPorts(slot, config),
    privatePorts(slot, privatePortsOf(placed), config.allowFrom),
  );
}
