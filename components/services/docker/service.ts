import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse, ValidationError } from "../../core/errors";
import { toLabel } from "../../core/names";
import { Component } from "../../core/pulumi/component";
import { after, withMore } from "../../core/pulumi/outputs";
import { compact } from "../../core/values";
import { type Domain, domainsOf } from "../../hosts/domains/names";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import { groupOf } from "../../hosts/own-group";
import { FLEET_CHILDREN, type FleetTransforms } from "../../hosts/servers";
import { byName, type OnServer } from "../../hosts/shared/declare";
import { labelOf, type Slot, slotFor } from "../../hosts/slot";
import type { Service, ServiceSummary } from "../contract";
import { declareFleet, type Fleet, type FleetArgs, summarize } from "../fleet";
import { declareLinks } from "../links/declare";
import { endpointPort, endpointTargets } from "../links/endpoint";
import type { Link, LinkTarget } from "../links/link";
import type { Linked } from "../links/workload";
import { type CommandArgs, declareReleaseCommand, openCommands } from "./command";
import { withTag } from "./image";
import { checkImage, type DockerConfig, dockerServiceSchema } from "./schema";
import { containerVariables } from "./variables";
import { dockerData, dockerWorkload } from "./workload";

export interface DockerServiceArgs extends Omit<z.input<typeof dockerServiceSchema>, "server">, OnServer {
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
  slot: Slot;
}

/** `image` and `tag` as the inputs of a release. */
function wantedImage({ image = "", tag }: DockerConfig): CommandArgs["image"] {
  if (tag === undefined) return { image };
  const keepTag = pulumi.output(tag).apply((known) => known === "");
  return { image: pulumi.all([image, tag]).apply((known) => withTag(...known)), keepTag };
}

/** The URL that all instances share, and each one's. They wait for the last steps, so that their users find the service there. */
function urlsOf({ hosts, ready }: Fleet, main: string | undefined) {
  const urlOf = (domain: string | undefined, address: pulumi.Input<string>): pulumi.Output<string> =>
    after(ready, address).apply((ip) => (domain ? `https://${domain}` : `http://${ip}`));
  const each = hosts.map(({ domain, address }) => urlOf(domain ?? main, address));
  const served = main ? urlOf(main, "") : (each[0] as pulumi.Output<string>);
  return { each, served, early: main ? `https://${main}` : pulumi.interpolate`http://${hosts[0]?.address}` };
}

/**
 * A container on a Hetzner server of its own or a shared one, run by systemd behind Caddy, with its data on a protected volume.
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

  constructor(name: string, given: DockerServiceArgs, opts?: pulumi.ComponentResourceOptions) {
    super("DockerService", name, opts, true);
    const { subject } = this;
    const args = byName(subject, { ...given });
    const own = this.#ownConfig(name, args);
    const source = this.#sourceOf(args.from);
    const group = groupOf({ name, subject, config: own }, args.group ?? args.from?.nodes.group, this);

    let released: pulumi.Resource[] = [];
    const links = { links: args.links, shared: source?.links, releases: () => released };
    const linked = declareLinks(name, { subject, group, config: own, ...links }, this);
    const variables = (ofLinks?: Linked["variables"]): Linked["variables"] =>
      containerVariables(
        subject,
        group.settings.environmentVars,
        source?.environmentVars,
        ofLinks,
        own.environmentVars,
      );
    const { image, registry } = source ?? own;
    const linkedParts = { linkedFiles: linked.files, linkedPorts: linked.ports };
    const config = { ...own, image, registry, ...linkedParts, environmentVars: variables(linked.variables) };

    const serves = config.endpoints.length > 0;
    const domains = serves ? domainsOf(config, { ...group.settings, ...group.scope }) : [];
    const fleet = this.#declareHosts(name, { ...args, group }, config, domains);
    const host = fleet.hosts[0] as Host;
    released = fleet.ready;
    this.#shared = source ? undefined : { ...own, links: args.links, host, slot: slotFor(own) };
    if (config.release) {
      const command = { ...config, environmentVars: variables(linked.forRelease()) };
      const settings = { variables: variables(), links: linked.ids };
      const step = { host, slot: slotFor(own), image: wantedImage(config), config: command, settings };
      this.releaseCommand = declareReleaseCommand(`${name}-release-command`, step, this);
    }

    const urls = serves ? urlsOf(fleet, domains[0]?.name) : undefined;
    this.url = urls?.served;
    this.linkTargets = () => endpointTargets(own, group, fleet.hosts, endpointPort(slotFor(own)), urls);
    this.summary = pulumi
      .all([summarize("docker", fleet, urls?.each ?? []), this.url, fleet.foreignRecords])
      .apply(([summary, url, dnsRecords]) => compact({ ...summary, url, dnsRecords }));
    this.nodes = { ...fleet, group };
    this.finish({ summary: this.summary });
  }

  /** Its arguments, checked, before links and `from` add theirs. */
  #ownConfig(name: string, { group, links, from, releaseAfter, ...keys }: DockerServiceArgs): DockerConfig {
    const { env, registry, ...valid } = this.validate(dockerServiceSchema, keys, FLEET_CHILDREN);
    refuse(this.subject, checkImage({ ...valid, registry, from }));
    return {
      ...valid,
      ...openCommands(this.subject, valid),
      name: valid.name ?? toLabel(name),
      environmentVars: { ...valid.environmentVars, ...env },
      registry: registry && { ...registry, password: pulumi.secret(registry.password) },
    };
  }

  #declareHosts(
    name: string,
    args: DockerServiceArgs & { group: HostGroup },
    config: DockerConfig,
    domains: Domain[],
  ): Fleet {
    const { group, from, releaseAfter = [], transform } = args;
    const [slot, names] = [slotFor(config), domains.map((domain) => domain.name)];
    const hosts: FleetArgs = {
      ...{ subject: this.subject, group, config, domains, transform },
      named: config.endpoints.length > 0 && config.server === undefined,
      stateless: config.stateless,
      data: dockerData(slot),
      workload: ({ domain }) => dockerWorkload(slot, config, [...new Set(domain ? [...names, domain] : names)]),
      // Only a release knows what the last one ran. So one host decides on the image, and the others follow it.
      describe: (first) => {
        const leader = this.#sourceOf(from) ?? (first && { host: first, slot });
        if (!leader) return wantedImage(config);
        const imageOf = labelOf({ server: leader.host.name, slot: leader.slot });
        return { image: leader.host.release.output("image"), imageOf };
      },
      // The command needs the first host, so it is declared later.
      releaseAfter: withMore(releaseAfter, () => (this.releaseCommand ? [this.releaseCommand] : [])),
    };
    return declareFleet(name, hosts, this);
  }

  #sourceOf(from: unknown): Shared | undefined {
    const source = from instanceof DockerService ? from.#shared : undefined;
    if (from === undefined || source) return source;
    const message = "must be a DockerService that has an image of its own";
    throw new ValidationError(this.subject, [{ path: ["from"], message, fix: "pass that component itself" }]);
  }
}
