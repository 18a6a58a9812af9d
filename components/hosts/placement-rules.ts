// What stands against a service's names, certificates, addresses, volumes and location.
import type { Problem } from "../core/errors";
import { type Scope, scopedName } from "../core/names";
import { LONGEST_DOMAIN } from "../core/schema/domain-name";
import { type AcmeSettings, checkCertificates } from "./domains/certificate-limits";
import { checkDomains, isUnder } from "./domains/names";
import {
  isFirstAddress,
  LAST_START,
  type Location,
  locationsIn,
  originalName,
  type Placed,
  placesOf,
  privateAddresses,
  ZONES,
} from "./placement";
import { checkTenant } from "./shared/rules";

const MAX_VOLUME_NAME = 64;

/** What the services of a group share. */
export interface Site extends Scope, AcmeSettings {
  hosts?: AcmeSettings["hosts"] & { network?: string };
}

function checkRename(service: Placed, others: readonly Placed[]): Problem[] {
  const id = originalName(service);
  const other = others.find((one) => one.name !== service.name && originalName(one) === id);
  if (!other) return [];
  const [renamed, path] =
    service.renamedFrom === id && service.name !== id ? [service, "renamedFrom"] : [other, "name"];
  const message = `"${service.name}" and "${other.name}" would share servers, because the servers of "${renamed.name}" keep the name "${id}"`;
  return [{ path: [path], message, fix: "give the newer service another name" }];
}

function checkNames(scope: Scope, { instances = 1, ...names }: Placed): Problem[] {
  const longest = scopedName(scope, originalName(names), instances - 1, "backup");
  const excess = longest.length - MAX_VOLUME_NAME;
  if (excess <= 0) return [];
  const message = `results in the volume name "${longest}", but Hetzner allows at most ${MAX_VOLUME_NAME} characters`;
  const fix = `shorten the names of the service, platform or environment by ${excess} in all`;
  return [{ path: ["name"], message, fix }];
}

/** A server's name is the longest that a service gets under the root domain. */
function checkDomainLength({ rootDomain, ...scope }: Site, { instances = 1, ...names }: Placed): Problem[] {
  const longest = `${scopedName(scope, originalName(names), instances - 1)}.${rootDomain ?? ""}`;
  if (longest.length <= LONGEST_DOMAIN) return [];
  const message = `results in a name of ${longest.length} characters under rootDomain, but the DNS allows ${LONGEST_DOMAIN}`;
  return [{ path: ["name"], message, fix: "use a shorter rootDomain" }];
}

/** Each server's own name under the root domain, if there is one. */
export const serverDomains = (service: Placed, site: Site): (string | undefined)[] =>
  placesOf(service, site, site.rootDomain).map(({ domain }) => domain);

export function checkZone(location: Location, network: Location): Problem[] {
  if (ZONES[location] === ZONES[network]) return [];
  const allowed = locationsIn(ZONES[network]);
  return [
    {
      path: ["hetznerLocation"],
      message: `${location} is in the zone ${ZONES[location]}, but the private network is in ${ZONES[network]}`,
      fix: `use one of: ${allowed.join(", ")}; or use a separate environment for that zone`,
    },
  ];
}

/** The problem, if any, with a service whose private addresses overlap those of one of the others. */
function checkAddresses(service: Placed, others: readonly Placed[]): Problem[] {
  const own = privateAddresses(service);
  const other = others.find((o) => o.name !== service.name && privateAddresses(o).some((ip) => own.includes(ip)));
  if (!other) return [];
  return [
    {
      path: [service.privateIp ? "privateIp" : "name"],
      message: `the private addresses of "${service.name}" (from ${own[0]}) overlap those of "${other.name}"`,
      fix: "give the newer of the two a free privateIp, such as 10.0.1.1",
    },
  ];
}

/** `network` is the name of the one that another tool made, if that is used. */
function checkPrivateIp({ privateIp, instances = 1 }: Placed, network: string | undefined): Problem[] {
  const problem = (message: string, fix: string): Problem[] => [{ path: ["privateIp"], message, fix }];
  if (network === undefined) {
    if (privateIp === undefined || isFirstAddress(privateIp)) return [];
    const rule = `must be 10.0.x.y, with x from 1 to 254 and y from 1 to ${LAST_START}`;
    return problem(`got "${privateIp}", but ${rule}`, "use an address such as 10.0.1.1");
  }
  if (privateIp === undefined) {
    const message = `is required in the existing network "${network}"`;
    return [{ path: ["privateIp"], message, fix: "give a free address in one of its subnets", missing: "privateIp" }];
  }
  if (Number(privateIp.split(".")[3]) + instances <= 255) return [];
  return problem(`got "${privateIp}", which leaves no room for ${instances} instances`, "use a lower address");
}

/** The problems with the volumes that a service names, given the services before it. */
function checkExistingVolumes(service: Placed, others: readonly Placed[]): Problem[] {
  const { existingVolumes = {}, instances = 1 } = service;
  if ((existingVolumes.backup?.length ?? instances) < instances) {
    return [
      {
        path: ["existingVolumes", "backup"],
        message: "has fewer volumes than there are instances",
        fix: "name one volume for each instance",
      },
    ];
  }
  const taken = new Set(others.flatMap((other) => Object.values(other.existingVolumes ?? {}).flat()));
  return Object.entries(existingVolumes).flatMap(([role, names = []]) =>
    names.flatMap((name, index): Problem[] => {
      const path = ["existingVolumes", role, index];
      if (index >= instances)
        return [{ path, message: `there is no instance ${index}`, fix: "name one volume for each instance" }];
      if (taken.has(name))
        return [{ path, message: `"${name}" is named twice`, fix: "use each volume for only one server" }];
      taken.add(name);
      return [];
    }),
  );
}

/** A server is addressed by its name wherever a service is. */
function checkNamesake({ name, isServer }: Placed, others: readonly Placed[]): Problem[] {
  if (!others.some((other) => other.name === name && other.isServer !== isServer)) return [];
  return [
    { path: ["name"], message: `"${name}" names both a server and a service`, fix: "rename the newer of the two" },
  ];
}

function checkMachines(service: Placed, others: readonly Placed[], site: Site): Problem[] {
  const machines = others.filter(({ server }) => server === undefined);
  const unshared = { path: ["portOffset"], message: "has an effect only on a shared server", fix: "remove it" };
  return [
    ...checkNames(site, service),
    ...checkPrivateIp(service, site.hosts?.network),
    ...checkAddresses(service, machines),
    ...checkExistingVolumes(service, machines),
    ...(service.portOffset === undefined ? [] : [unshared]),
  ];
}

/** All that stands against a service or a shared server, but for its location, given those before it. Servers come first. */
export function checkPlacement(service: Placed, others: readonly Placed[], site: Site): Problem[] {
  const shared = [...checkNamesake(service, others), ...checkRename(service, others)];
  if (shared.length > 0) return shared;
  const machines = service.server === undefined ? checkMachines(service, others, site) : checkTenant(service, others);
  if (service.isServer) return machines;
  const services = others.filter(({ isServer }) => !isServer);
  return [
    ...machines,
    ...checkDomainLength(site, service),
    ...checkDomains(service, services, site),
    ...checkCertificates(service, services, site),
  ];
}

export function checkDnsZone({ rootDomain, dnsZone }: { rootDomain?: string; dnsZone?: string }): Problem[] {
  if (dnsZone === undefined || isUnder(rootDomain ?? "", dnsZone)) return [];
  return [
    {
      path: ["dnsZone"],
      message: `got "${dnsZone}", but must be rootDomain or a domain above it`,
      fix: rootDomain ? `name the zone that holds ${rootDomain}` : "add rootDomain, or remove dnsZone",
    },
  ];
}
