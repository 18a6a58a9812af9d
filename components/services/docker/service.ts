import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { Component } from "../../core/component";
import { toLabel } from "../../core/names";
import { compact } from "../../core/values";
import { domainsOf } from "../domain-resolve";
import type { HostGroup } from "../group";
import { declareFleet, type Fleet, FLEET_CHILDREN, type FleetTransforms, summarize } from "../host/fleet";
import { declareLinks } from "../links/declare";
import { endpointTargets } from "../links/endpoint";
import type { Link, LinkTarget } from "../links/link";
import { groupOf } from "../own-group";
import { privateAddresses } from "../placement-resolve";
import type { Service, ServiceSummary } from "../registry";
import { dockerServiceSchema } from "./schema";
import { DOCKER_DATA, dockerWorkload } from "./workload";

export interface DockerServiceArgs extends z.input<typeof dockerServiceSchema> {
  /**
   * The network, SSH key and settings to share with other services.
   * @default a group of its own, made from `cloud`, `environment`, `rootDomain`, `dnsZone` and `hosts`
   */
  group?: HostGroup;
  /** The databases, buckets, services and secrets that the container uses. Each sets variables in it. */
  links?: readonly Link[];
  /** Edits the arguments of the children. */
  transform?: FleetTransforms;
}

/**
 * A container on a Hetzner server of its own, run by systemd behind Caddy, with its data on a protected volume.
 *
 * @example
 * const web = new DockerService("web", { image: "nginx:1.29", endpoints: [{ containerPort: 80 }] });
 * export const url = web.url;
 */
export class DockerService extends Component implements Service {
  /** The URL that all instances share or, with no domain, that of the first. A worker has none. */
  readonly url: pulumi.Output<string> | undefined;
  readonly summary: pulumi.Output<ServiceSummary>;
  readonly nodes: Fleet & { group: HostGroup };
  readonly linkTargets: () => LinkTarget[];

  constructor(name: string, args: DockerServiceArgs, opts?: pulumi.ComponentResourceOptions) {
    super("DockerService", name, opts);
    const { group: shared, links, ...rest } = { ...args };
    const valid = this.validate(dockerServiceSchema, rest, FLEET_CHILDREN);
    const service = valid.name ?? toLabel(name);
    const group = groupOf({ name, subject: this.subject, config: { ...valid, name: service } }, shared, this);
    const linked = declareLinks(
      name,
      { subject: this.subject, group, config: { ...valid, name: service }, links },
      this,
    );
    const environmentVars = {
      ...group.settings.environmentVars,
      ...linked.variables,
      ...valid.environmentVars,
      ...valid.env,
    };
    const registry = valid.registry && { ...valid.registry, password: pulumi.secret(valid.registry.password) };
    const config = { ...valid, name: service, environmentVars, registry, linkedFiles: linked.files };
    const serves = config.endpoints.length > 0;
    const domains = serves ? domainsOf(config, { ...group.settings, ...group.scope }) : [];
    const addresses = privateAddresses(config);

    const fleet = declareFleet(
      name,
      {
        subject: this.subject,
        group,
        config,
        named: serves,
        domains,
        stateless: config.stateless,
        data: DOCKER_DATA,
        workload: ({ index, domain }) =>
          dockerWorkload(config, {
            domains: [...new Set([...domains.map(({ name }) => name), ...(domain ? [domain] : [])])],
            acme: group.settings.hosts?.acme,
            siblings: { before: addresses.slice(0, index), after: addresses.slice(index + 1) },
          }),
        transform: args.transform,
      },
      this,
    );

    // A URL waits for the last steps, so that whatever uses it finds the service there.
    const urlOf = (domain: string | undefined, address: pulumi.Input<string>): pulumi.Output<string> =>
      pulumi
        .all([address, ...fleet.ready.map(({ urn }) => urn)])
        .apply(([ip]) => (domain ? `https://${domain}` : `http://${ip}`));
    const main = domains[0]?.name;
    const urls = (serves ? fleet.hosts : []).map(({ domain, address }) => urlOf(domain ?? main, address));
    this.url = main ? urlOf(main, "") : urls[0];
    this.linkTargets = () => endpointTargets(service, group, fleet.hosts, this.url);
    this.summary = pulumi
      .all([summarize("docker", fleet, urls), pulumi.output(this.url), fleet.foreignRecords])
      .apply(([summary, url, dnsRecords]) => compact({ ...summary, url, dnsRecords }));
    this.nodes = { ...fleet, group };
    this.registerOutputs({ summary: this.summary });
  }
}
