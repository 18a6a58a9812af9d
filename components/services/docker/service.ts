import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse, ValidationError } from "../../core/errors";
import { digest, scopedName, toLabel } from "../../core/names";
import { Component } from "../../core/pulumi/component";
import { withMore } from "../../core/pulumi/outputs";
import { canonicalJson, compact } from "../../core/values";
import { type Domain, domainsOf } from "../../hosts/domains/names";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import { groupOf } from "../../hosts/own-group";
import { originalName } from "../../hosts/placement";
import { FLEET_CHILDREN, type FleetTransforms } from "../../hosts/servers";
import { byName, type OnServer } from "../../hosts/shared/declare";
import { labelOf, type Slot, slotFor } from "../../hosts/slot";
import { HostStep } from "../../hosts/ssh/host-step";
import { combine, type Workload } from "../../hosts/workload";
import type { Service, ServiceSummary } from "../contract";
import { declareFleet, type Fleet, type FleetArgs, summarize } from "../fleet";
import { declareLinks } from "../links/declare";
import type { Link, LinkTarget } from "../links/link";
import type { Linked } from "../links/workload";
import { type CommandArgs, declareReleaseCommand, openCommands } from "./command";
import { isPublic } from "./endpoint-schema";
import { checkPublicPorts } from "./endpoints";
import { withTag } from "./image";
import type { DrainProps } from "./jobs/provider";
import { jobsWorkload } from "./jobs/workload";
import { endpointTargets, urlsOf } from "./reach";
import { checkImage, type DockerConfig, dockerServiceSchema } from "./schema";
import { containerVariables } from "./variables";
import { dockerData, dockerWorkload } from "./workload";

export interface DockerServiceArgs extends Omit<z.input<typeof dockerServiceSchema>, "server">, OnServer {
  /**
   * The network, SSH key and settings to share with other services.
   * @default a new group, made from `cloud`, `environment`, `rootDomain`, `dnsZone` and `hosts`
   */
  group?: HostGroup;
  /**
   * The databases, buckets, services and secrets that the container uses. Each link sets environment variables in the
   * container, such as `DATABASE_URL`.
   * @example links: [db, store.bucket("uploads")]
   */
  links?: readonly Link[];
  /**
   * Another service whose image, environment variables, links and group this service inherits. This service's own
   * settings take precedence. It is released after the other service, and so after that service's release command.
   */
  from?: DockerService;
  /**
   * Resources that must succeed before this service switches to a new release, such as another service's
   * `releaseCommand`.
   */
  releaseAfter?: pulumi.Input<pulumi.Input<pulumi.Resource>[]>;
  /** Changes the arguments of the resources that this component creates. */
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

/** The first instance runs the jobs. `own` is its name under the root domain. */
function workloadOf(config: DockerConfig, site: string, domains: Domain[], index: number, own?: string): Workload {
  const slot = slotFor(config);
  const all = own === undefined || domains.some(({ name }) => name === own) ? domains : [...domains, { name: own }];
  return combine(dockerWorkload(slot, config, site, all), index === 0 ? jobsWorkload(slot, config) : {});
}

/** What the commands and the policy pack read of the first host's release. */
function described({ jobs, endpoints, access }: DockerConfig): pulumi.Inputs {
  const published = endpoints.flatMap(({ publicPort, containerPort }) =>
    publicPort ? [compact({ publicPort, containerPort, from: access?.from })] : [],
  );
  return { ...(jobs.length > 0 && { jobs: jobs.map(({ name }) => name) }), ...(published.length > 0 && { published }) };
}

/**
 * A container on a dedicated or shared Hetzner server, run by systemd behind Caddy, with its data on a protected volume.
 *
 * @example
 * const web = new DockerService("web", { image: "nginx:1.29", endpoints: [{ containerPort: 80 }] });
 * export const url = web.url;
 */
export class DockerService extends Component implements Service {
  /** The URL that all instances share or, with no domain, that of the first. A service with no public site has none. */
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

    const domains = isPublic(config) ? domainsOf(config, { ...group.settings, ...group.scope }) : [];
    const fleet = this.#declareHosts(name, { ...args, group }, config, domains);
    const host = fleet.hosts[0] as Host;
    const drains = this.#awaitJobs(name, config, host, linked);
    group.releases.push(...drains);
    released = [...fleet.ready, ...drains];
    this.#shared = source ? undefined : { ...own, links: args.links, host, slot: slotFor(own) };
    if (config.release) {
      const command = { ...config, environmentVars: variables(linked.forRelease()) };
      const settings = { variables: variables(), links: linked.ids };
      const step = { host, slot: slotFor(own), image: wantedImage(config), config: command, settings };
      this.releaseCommand = declareReleaseCommand(`${name}-release-command`, step, this);
    }

    const urls = urlsOf(config, fleet, domains);
    this.url = urls.site?.served;
    this.linkTargets = () => endpointTargets(config, group, fleet.hosts, urls.site);
    this.summary = pulumi
      .all([summarize("docker", fleet, urls.each), this.url, fleet.foreignRecords])
      .apply(([summary, url, dnsRecords]) => compact({ ...summary, url, dnsRecords }));
    this.nodes = { ...fleet, group };
    this.finish({ summary: this.summary });
  }

  /** Its arguments, checked, before links and `from` add theirs. */
  #ownConfig(name: string, { group, links, from, releaseAfter, ...keys }: DockerServiceArgs): DockerConfig {
    const { env, registry, ...valid } = this.validate(dockerServiceSchema, keys, FLEET_CHILDREN);
    const named = { ...valid, name: valid.name ?? toLabel(name) };
    refuse(this.subject, [
      ...checkImage({ ...valid, registry, from }),
      ...checkPublicPorts(slotFor(named), valid.endpoints),
    ]);
    const { basicAuth } = valid.access ?? {};
    const logins = basicAuth && [basicAuth].flat().map((it) => ({ ...it, password: pulumi.secret(it.password) }));
    return {
      ...named,
      ...openCommands(this.subject, valid),
      access: { ...valid.access, basicAuth: logins },
      environmentVars: { ...valid.environmentVars, ...env },
      registry: registry && { ...registry, password: pulumi.secret(registry.password) },
    };
  }

  /** A running job has the old passwords and keys of the links, so their end waits for this step. */
  #awaitJobs(name: string, { jobs }: DockerConfig, host: Host, { variables, ids }: Linked): pulumi.Resource[] {
    if (jobs.length === 0 || ids.length === 0) return [];
    const links = pulumi.output(variables).apply((known) => digest(canonicalJson(known)));
    return [new HostStep<DrainProps>("JobDrain", `${name}-jobs`, host, { links }, { parent: this })];
  }

  #declareHosts(
    name: string,
    args: DockerServiceArgs & { group: HostGroup },
    config: DockerConfig,
    domains: Domain[],
  ): Fleet {
    const { group, from, releaseAfter = [], transform } = args;
    const [slot, site] = [slotFor(config), scopedName(group.scope, originalName(config))];
    const hosts: FleetArgs = {
      ...{ subject: this.subject, group, config, domains, transform },
      named: isPublic(config) && config.server === undefined,
      stateless: config.stateless,
      data: dockerData(slot),
      workload: ({ index, domain }) => workloadOf(config, site, domains, index, domain),
      // Only a release knows what the last one ran. So one host decides on the image, and the others follow it.
      describe: (first) => {
        const leader = this.#sourceOf(from) ?? (first && { host: first, slot });
        const own = first ? {} : described(config);
        if (!leader) return { ...own, ...wantedImage(config) };
        const imageOf = labelOf({ server: leader.host.name, slot: leader.slot });
        return { ...own, image: leader.host.release.output("image"), imageOf };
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
