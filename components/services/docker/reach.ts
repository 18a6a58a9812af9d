// Where visitors and links find a docker service.
import * as pulumi from "@pulumi/pulumi";
import { after } from "../../core/pulumi/outputs";
import type { Domain } from "../../hosts/domains/names";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import { slotFor } from "../../hosts/slot";
import type { Fleet } from "../fleet";
import type { LinkTarget } from "../links/link";
import { hasSite } from "./endpoint-schema";
import { linkVariables, mainDomains, placeEndpoints, privatePortsOf } from "./endpoints";
import type { DockerConfig } from "./schema";

/** The URL that all instances share, as it is once it is served and before. */
interface SiteUrl {
  served: pulumi.Output<string>;
  early: pulumi.Input<string>;
}

/** `each` has every instance's site, and then its public ports. They wait for the last steps, so that their users find the service there. */
export function urlsOf(config: DockerConfig, { hosts, ready }: Fleet, domains: readonly Domain[]) {
  const [main] = mainDomains(domains, config);
  const urlOf = (domain: string | undefined, address: pulumi.Input<string>): pulumi.Output<string> =>
    after(ready, address).apply((ip) => (domain ? `https://${domain}` : `http://${ip}`));
  const sites = hasSite(config) ? hosts.map(({ domain, address }) => urlOf(domain ?? main, address)) : [];
  const ports = hosts.flatMap(({ domain, address }) =>
    config.endpoints.flatMap(({ type, publicPort }) =>
      publicPort ? [after(ready, address).apply((ip) => `${type}://${domain ?? main ?? ip}:${publicPort}`)] : [],
    ),
  );
  const site: SiteUrl | undefined = sites[0] && {
    served: main ? urlOf(main, "") : sites[0],
    early: main ? `https://${main}` : pulumi.interpolate`http://${hosts[0]?.address}`,
  };
  return { each: [...sites, ...ports], site };
}

/** A worker offers nothing. */
export function endpointTargets(
  config: DockerConfig,
  group: HostGroup,
  hosts: readonly Host[],
  site?: SiteUrl,
): LinkTarget[] {
  const slot = slotFor(config);
  const ports = privatePortsOf(placeEndpoints(slot, config.endpoints));
  const [first] = ports;
  if (!first) return [];
  const withUrl = (url: pulumi.Input<string> = "") => linkVariables(slot, config, hosts[0]?.privateAddress ?? "", url);
  const isOneTcpPort = ports.length === 1 && first.protocol === "tcp";
  const listener = { group, hosts, port: first.port, ...(!isOneTcpPort && { ports }) };
  const grant = () => ({ variables: withUrl(site?.served), early: withUrl(site?.early) });
  return [{ kind: "service", name: config.name, renamedFrom: config.renamedFrom, listener, grant }];
}
