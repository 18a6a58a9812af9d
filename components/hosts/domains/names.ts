// The DNS names that all instances of a service answer to.
import type { Problem } from "../../core/errors";

/** That of every record. */
export const TTL_SECONDS = 60;

/** An entry of `domains`. */
export type DomainEntry = string | (Omit<Domain, "zone"> & { zone?: string | false });

export interface Domain {
  name: string;
  /** The zone at Hetzner in which Croft keeps the records. Without one, the user makes them. */
  zone?: string;
  /** Where its visitors are sent instead. */
  redirectTo?: string;
  /** The endpoint that serves it, if not the first. */
  containerPort?: number;
}

export interface DnsSettings {
  environment: string;
  rootDomain?: string;
  dnsZone?: string;
}

export interface Named {
  name: string;
  domains?: readonly DomainEntry[];
}

export const isUnder = (domain: string, zone: string): boolean => `.${domain}`.endsWith(`.${zone}`);

const expand = (entry: DomainEntry): Exclude<DomainEntry, string> =>
  typeof entry === "string" ? { name: entry } : entry;

/** The environment is part of the name, so that several can share a zone. */
function sharedName(service: string, { environment, rootDomain }: DnsSettings): string | undefined {
  return rootDomain && `${service}.${environment}.${rootDomain}`;
}

/** A service's own domains, and then its name under the root domain. */
export function domainsOf({ name, domains = [] }: Named, settings: DnsSettings): Domain[] {
  const home = settings.dnsZone ?? settings.rootDomain;
  const own = domains.map(expand).map(({ name, zone, ...rest }) => ({
    name,
    ...rest,
    zone: (zone ?? (home !== undefined && isUnder(name, home) && home)) || undefined,
  }));
  const shared = sharedName(name, settings);
  return shared && !own.some(({ name }) => name === shared) ? [...own, { name: shared, zone: home }] : own;
}

/** The problems with a service's own domains, given the services before it. */
export function checkDomains(service: Named, others: readonly Named[], settings: DnsSettings): Problem[] {
  const own = (service.domains ?? []).map(expand);
  const fix = "give each domain to one service, once";
  const shared = sharedName(service.name, settings);
  const holder = (domain: string | undefined): Named | undefined =>
    others.find((other) => other.name !== service.name && domainsOf(other, settings).some((it) => it.name === domain));
  const rival = holder(shared);
  return [
    ...(rival
      ? [{ path: ["name"], message: `results in the DNS name ${shared}, which "${rival.name}" also uses`, fix }]
      : []),
    ...own.flatMap(({ name, zone }, index): Problem[] => {
      const path = ["domains", index];
      if (zone && !isUnder(name, zone)) {
        return [{ path, message: `${name} is not in the zone ${zone}`, fix: "name the zone that holds it" }];
      }
      const other = own.slice(0, index).some((it) => it.name === name) ? service : holder(name);
      return other ? [{ path, message: `${name} is already a domain of "${other.name}"`, fix }] : [];
    }),
  ];
}
