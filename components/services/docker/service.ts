import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse, ValidationError } from "../../core/errors";
import { toLabel } from "../../core/names";
import { Component } from "../../core/pulumi/component";
import { after, withMore } from "../../core/pulumi/outputs";
import { SECRET_NAME, URL_WITH_PASSWORD } from "../../core/schema/patterns";
import { compact, mapValues } from "../../core/values";
import { handOut } from "../../core/withheld";
import { domainsOf } from "../../hosts/domains";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import { privateAddresses } from "../../hosts/placement";
import { declareFleet, type Fleet, FLEET_CHILDREN, type FleetTransforms, summarize } from "../fleet";
import { declareLinks } from "../links/declare";
import { endpointTargets } from "../links/endpoint";
import type { Link, LinkTarget } from "../links/link";
import { groupOf } from "../own-group";
import type { Service, ServiceSummary } from "../registry";
import { declareReleaseCommand, openCommands } from "./command";
import { withTag } from "./image";
import { checkImage, type DockerConfig, dockerServiceSchema } from "./schema";
import { DOCKER_DATA, dockerWorkload, UNIT } from "./workload";

export interface DockerServiceArgs extends z.input<typeof dockerServiceSchema> {
  /**
   * The network, SSH key and settings to share with other services.
   * @default a group of its own, made from `cloud`, `environment`, `rootDomain`, `dnsZone` and `hosts`
   */
  group?: HostGroup;
  /** The databases, buckets, services and secrets that the container uses. Each sets variables in it. */
  links?: readonly Link[];
  /**
   * Another service, whose image, variables, links and group this one shares. Its own take precedence. It switches after
   * that one, and so after its release command.
   */
  from?: DockerService;
  /** What must succeed before a release switches, such as another service's `releaseCommand`. */
  releaseAfter?: pulumi.Input<pulumi.Input<pulumi.Resource>[]>;
  /** Edits the arguments of the children. */
  transform?: FleetTransforms;
}

/** What a service lends to those that name it in `from`. */
interface Shared extends Pick<DockerConfig, "image" | "registry" | "environmentVars"> {
  links: readonly Link[] | undefined;
  /** The host that decides on the image. */
  host: Host;
}

function wantedImage({ image = "", tag }: DockerConfig): {
  name: pulumi.Input<string>;
  keepTag?: pulumi.Input<boolean>;
} {
  if (tag === undefined) return { name: image };
  const name = pulumi.all([image, tag]).apply((known) => withTag(...known));
  return { name, keepTag: pulumi.output(tag).apply((known) => known === "") };
}

/** A password that came as plain text, as from `${env:...}`, is to be struck from logs too. A shorter value is a switch or a count. */
function markedIfSecret(variable: string, value: pulumi.Input<string>): pulumi.Input<string> {
  if (typeof value !== "string" || value.length < 8) return value;
  return SECRET_NAME.test(variable) || URL_WITH_PASSWORD.test(value) ? pulumi.secret(value) : value;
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
  /** The step that runs `release`, where there is one. */
  readonly releaseCommand: pulumi.Resource | undefined;
  readonly #shared: Shared | undefined;

  constructor(name: string, args: DockerServiceArgs, opts?: pulumi.ComponentResourceOptions) {
    super("DockerService", name, opts, true);
    const { group: given, links, from, releaseAfter = [], ...rest } = { ...args };
    const valid = this.validate(dockerServiceSchema, rest, FLEET_CHILDREN);
    const { subject } = this;
    refuse(subject, checkImage({ ...valid, from }));
    const source = this.#sourceOf(from);
    const named = { ...valid, ...openCommands(subject, valid), name: valid.name ?? toLabel(name) };
    const group = groupOf({ name, subject, config: named }, given ?? from?.nodes.group, this);
    const linked = declareLinks(name, { subject, group, config: named, links, shared: source?.links }, this);
    const own = { ...valid.environmentVars, ...valid.env };
    const withLinks = (variables: DockerConfig["environmentVars"]): DockerConfig["environmentVars"] =>
      mapValues(
        { ...group.settings.environmentVars, ...source?.environmentVars, ...variables, ...own },
        (value, variable) =>
          handOut(markedIfSecret(variable, value), `${variable} would give the container of ${subject}`),
      );
    const { image, registry: login } = source ?? valid;
    const registry = login && { ...login, password: pulumi.secret(login.password) };
    const config = {
      ...named,
      image,
      environmentVars: withLinks(linked.variables),
      registry,
      linkedFiles: linked.files,
      linkedPorts: linked.ports,
    };
    const wanted = wantedImage(config);
    const serves = config.endpoints.length > 0;
    const domains = serves ? domainsOf(config, { ...group.settings, ...group.scope }) : [];
    const addresses = privateAddresses(config);

    const fleet = declareFleet(
      name,
      {
        subject,
        group,
        config,
        named: serves,
        domains,
        stateless: config.stateless,
        data: DOCKER_DATA,
        image: { unit: UNIT, ...(source ? { of: source.host } : wanted) },
        // The command needs the first host, so it is declared below.
        releaseAfter: withMore(releaseAfter, () => (this.releaseCommand ? [this.releaseCommand] : [])),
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

    const host = fleet.hosts[0] as Host;
    this.#shared = source ? undefined : { image, registry, environmentVars: own, links, host };
    this.releaseCommand =
      config.release &&
      declareReleaseCommand(
        `${name}-release-command`,
        {
          host,
          image: wanted,
          config: { ...config, environmentVars: withLinks(linked.forRelease()) },
          settings: { variables: withLinks({}), links: linked.ids },
        },
        this,
      );

    // A URL waits for the last steps, so that whatever uses it finds the service there.
    const urlOf = (domain: string | undefined, address: pulumi.Input<string>): pulumi.Output<string> =>
      after(fleet.ready, address).apply((ip) => (domain ? `https://${domain}` : `http://${ip}`));
    const main = domains[0]?.name;
    const urls = (serves ? fleet.hosts : []).map(({ domain, address }) => urlOf(domain ?? main, address));
    this.url = main ? urlOf(main, "") : urls[0];
    const early = main ? `https://${main}` : pulumi.interpolate`http://${host.address}`;
    this.linkTargets = () => endpointTargets(named, group, fleet.hosts, this.url && { served: this.url, early });
    this.summary = pulumi
      .all([summarize("docker", fleet, urls), this.url, fleet.foreignRecords])
      .apply(([summary, url, dnsRecords]) => compact({ ...summary, url, dnsRecords }));
    this.nodes = { ...fleet, group };
    this.finish({ summary: this.summary });
  }

  #sourceOf(from: unknown): Shared | undefined {
    const source = from instanceof DockerService ? from.#shared : undefined;
    if (from === undefined || source) return source;
    const message = "must be a DockerService that has an image of its own";
    throw new ValidationError(this.subject, [{ path: ["from"], message, fix: "pass that component itself" }]);
  }
}
