// The ports of a slot that lead to a container's endpoints, and what links are told of them.
import type { Input } from "@pulumi/pulumi";
import type { Problem } from "../../core/errors";
import type { Domain } from "../../hosts/domains/names";
import { portIn, type Slot } from "../../hosts/slot";
import type { Port } from "../../hosts/workload";
import { type Endpoint, hasSite, isHttp, protocolOf, type Reach } from "./endpoint-schema";

const FIRST_PRIVATE = 8000;
const FIRST_UPSTREAM = 8080;

export interface PlacedEndpoint extends Endpoint {
  /** Where links reach it. Caddy listens there for `http`. */
  privatePort: number;
  /** The port on loopback that leads to the container which serves. */
  gatePort: number;
}

/** The main one comes first, which is the first `http` one if there is any. */
export function placeEndpoints(slot: Slot, endpoints: readonly Endpoint[]): PlacedEndpoint[] {
  const ordered = [...endpoints.filter(isHttp), ...endpoints.filter((it) => !isHttp(it))];
  const numbers = [...new Set(ordered.map(({ containerPort }) => containerPort))];
  return ordered.map((endpoint) => {
    const at = (first: number): number => portIn(slot, first + numbers.indexOf(endpoint.containerPort));
    return {
      ...endpoint,
      privatePort: at(FIRST_PRIVATE),
      gatePort: at(isHttp(endpoint) ? FIRST_UPSTREAM : FIRST_PRIVATE),
    };
  });
}

export const portOf = (endpoint: Endpoint, port: number): Port => ({ port, protocol: protocolOf(endpoint) });

export const privatePortsOf = (placed: readonly PlacedEndpoint[]): Port[] =>
  placed.map((it) => portOf(it, it.privatePort));

export function checkPublicPorts(slot: Slot, endpoints: readonly Endpoint[]): Problem[] {
  const own = placeEndpoints(slot, endpoints).flatMap(({ privatePort, gatePort }) => [privatePort, gatePort]);
  return endpoints.flatMap(({ publicPort = 0 }, index) => {
    const message = `${publicPort} is already used by the service on the private network or on loopback`;
    return own.includes(publicPort)
      ? [{ path: ["endpoints", index, "publicPort"], message, fix: "choose another" }]
      : [];
  });
}

/** Those of the domains that lead to the main endpoint. */
export const mainDomains = (domains: readonly Domain[], { endpoints }: Reach): string[] =>
  domains
    .filter(
      ({ redirectTo, containerPort }) =>
        !redirectTo && [undefined, endpoints.find(isHttp)?.containerPort].includes(containerPort),
    )
    .map(({ name }) => name);

/** What a link to it sets. `publicUrl` is used where it has a site. */
export function linkVariables(
  slot: Slot,
  config: Reach,
  host: string,
  publicUrl: Input<string>,
): Record<string, Input<string>> {
  const [main, ...others] = placeEndpoints(slot, config.endpoints);
  if (!main) return {};
  const each = others.length > 0 ? [main, ...others] : [];
  return {
    ...(isHttp(main) && { SERVICE_URL: `http://${host}:${main.privatePort}` }),
    SERVICE_HOST: host,
    SERVICE_PORT: String(main.privatePort),
    ...(hasSite(config) && { SERVICE_PUBLIC_URL: publicUrl }),
    ...Object.fromEntries(each.map((it) => [`SERVICE_PORT_${it.containerPort}`, String(it.privatePort)])),
  };
}
