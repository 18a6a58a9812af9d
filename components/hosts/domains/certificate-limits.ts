// Let's Encrypt's weekly limits, from https://letsencrypt.org/docs/rate-limits/. Caddy orders a certificate for each name on each
// host, and has no other issuer to turn to.
import type { Problem } from "../../core/errors";
import { groupBy } from "../../core/values";
import { type DnsSettings, domainsOf, isUnder, type Named } from "./names";

export const LETS_ENCRYPT = "https://acme-v02.api.letsencrypt.org/directory";
const PER_NAME = 5;
/** A further certificate for a name counts as a renewal, which is exempt from this one. */
const NAMES_PER_DOMAIN = 50;
const ACCEPT = "set hosts.acme.exceedRateLimits: true";

export interface Certified extends Named {
  /** The name in each certificate that its hosts order, once for each host that does. */
  certificates?: readonly string[];
}

export interface AcmeSettings extends DnsSettings {
  hosts?: { acme?: { directory?: string; exceedRateLimits?: boolean } };
}

function isLimited({ hosts }: AcmeSettings): boolean {
  const { directory = LETS_ENCRYPT, exceedRateLimits } = hosts?.acme ?? {};
  return !exceedRateLimits && new URL(directory).host === new URL(LETS_ENCRYPT).host;
}

function checkInstances({ certificates = [] }: Certified): Problem[] {
  const [name, orders] = [...groupBy(certificates, String)].find(([, all]) => all.length > PER_NAME) ?? [];
  if (!orders) return [];
  return [
    {
      path: ["instances"],
      message:
        `would order ${orders.length} certificates for ${name}, one on each instance, but Let's Encrypt issues ${PER_NAME} a week ` +
        "for a name. Visitors who reach the other instances would get TLS errors",
      fix: `use ${PER_NAME} or fewer, of a larger hetznerInstanceType; or, if they are deployed already or you add at most ${PER_NAME} a week, ${ACCEPT}`,
    },
  ];
}

/** A zone at Hetzner is always a registered domain. */
function checkRegisteredDomains(service: Certified, others: readonly Certified[], settings: AcmeSettings): Problem[] {
  const all = [...others, service];
  const zones = all.flatMap((one) => domainsOf(one, settings).flatMap(({ zone }) => zone ?? []));
  const countIn = (services: readonly Certified[], zone: string): number =>
    new Set(services.flatMap(({ certificates = [] }) => certificates.filter((name) => isUnder(name, zone)))).size;
  return [...new Set(zones)].flatMap((zone) => {
    const count = countIn(all, zone);
    if (count <= NAMES_PER_DOMAIN || countIn(others, zone) > NAMES_PER_DOMAIN) return [];
    return [
      {
        path: [],
        message: `would make ${count} names under ${zone} need a certificate, but Let's Encrypt issues ${NAMES_PER_DOMAIN} new ones a week for a domain`,
        fix: `use fewer names; or, if they are deployed already or you add at most ${NAMES_PER_DOMAIN} a week, ${ACCEPT}`,
      },
    ];
  });
}

/** The limits that a service's first deployment would exceed, given the services before it. */
export function checkCertificates(service: Certified, others: readonly Certified[], settings: AcmeSettings): Problem[] {
  if (!service.certificates?.length || !isLimited(settings)) return [];
  return [...checkInstances(service), ...checkRegisteredDomains(service, others, settings)];
}
