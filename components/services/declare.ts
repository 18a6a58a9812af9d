import type * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../core/errors";
import { compact, lazy } from "../core/values";
import { HostGroup } from "../hosts/group";
import { originalName } from "../hosts/placement";
import { Server } from "../hosts/shared/server";
import type { S3Bucket } from "../s3/bucket";
import type { GeneratedSecret } from "../secrets/generated-secret";
import type { ProviderSettings, Registry, Service, ServiceConfig, ServicesConfig } from "./contract";
import type { Link, Linkable, LinkSource } from "./links/link";
import type { ResolvedLink } from "./links/lookup";
import { planLinks } from "./links/plan";
import { migrationOrder } from "./migrations";
import { locationsOf } from "./schema";

export interface DeclareOptions {
  registry: Registry;
  parent?: pulumi.Resource;
  secrets?: Record<string, GeneratedSecret>;
  /** Those that Croft does not manage. */
  databases?: Record<string, Linkable>;
  /** The platform's buckets. Each is declared on first use. */
  buckets?: Record<string, () => S3Bucket>;
}

function typeOf<T>(types: ReadonlyMap<string, T>, type: string): T {
  const found = types.get(type);
  if (!found) throw new CroftError(`The type "${type}" is not registered. Name its module under plugins.`);
  return found;
}

function declareGroup(name: string, config: ServicesConfig, { registry, parent, buckets }: DeclareOptions): HostGroup {
  const context = { name, platform: config, bucket: (key: string) => buckets?.[key]?.() };
  const providers = (config.providers ?? []).map((entry) => ({ entry, type: typeOf(registry.providers, entry.type) }));
  const settings = providers.map(({ entry, type }) => compact(type.build(entry, { parent }, context)));
  const { defaultLocation, defaultInstanceType, backupBucket }: ProviderSettings = Object.assign({}, ...settings);
  const authorizedKeys = [config.hosts ?? {}, ...settings].flatMap((source) => source.authorizedKeys ?? []);
  const backupChosen = providers.some(({ type }) => type.kind === "backup");
  return new HostGroup(
    `${name}-hosts`,
    {
      cloud: config.name,
      environment: config.environment,
      rootDomain: config.rootDomain,
      dnsZone: config.dnsZone,
      environmentVars: config.environmentVars,
      protect: config.protect,
      hosts: { ...config.hosts, authorizedKeys },
      defaultLocation,
      defaultInstanceType,
      networkLocation: locationsOf(config).network,
      backupVolume: !backupChosen || settings.some(({ backupVolume }) => backupVolume),
      backupBucket,
    },
    { parent },
  );
}

/** The shared servers and the services of a validated config, by name. Each is declared on first use, after those that it needs. */
export function planServices(
  name: string,
  config: ServicesConfig,
  options: DeclareOptions,
): { servers: Record<string, () => Server>; services: Record<string, () => Service> } {
  const { registry, parent, secrets = {}, buckets = {} } = options;
  const group = lazy(() => declareGroup(name, config, options));
  const servers = Object.fromEntries(
    (config.servers ?? []).map(({ enabled, ...server }) => {
      const declare = (): Server =>
        new Server(`${name}-${originalName(server)}`, { ...server, group: group() }, { parent });
      return [server.name, lazy(declare)];
    }),
  );
  const withServers = lazy(() => {
    for (const declare of Object.values(servers)) declare();
    return group();
  });
  const { linksOf } = planLinks(config, registry);
  const waitsFor = migrationOrder(registry, linksOf);
  const linkTo = ({ candidate: { section, entry, member }, prefix, plain, access }: ResolvedLink): Link => {
    const sources = {
      services: () => (services[entry]?.().linkTargets?.() ?? []).find((target) => target.member === member),
      buckets: () => buckets[entry]?.(),
      secrets: () => secrets[entry],
      databases: () => options.databases?.[entry],
    };
    return { to: sources[section]() as LinkSource, prefix, plain, access };
  };
  // A program declares all its services before anything asynchronous runs.
  const commands = new Map<ServiceConfig, pulumi.Resource>();
  const commandsFor = (service: ServiceConfig): Promise<pulumi.Resource[]> =>
    Promise.resolve().then(() => [...commands].flatMap(([owner, step]) => (waitsFor(service, owner) ? [step] : [])));
  const services: Record<string, () => Service> = Object.fromEntries(
    (config.services ?? []).map((service) => {
      const links = (): Link[] => linksOf(service.name).map(linkTo);
      const type = typeOf(registry.services, service.type);
      const declare = (): Service => {
        const context = {
          group: withServers,
          links,
          releaseCommands: commandsFor(service),
          service: (other: string) => services[other]?.(),
        };
        const built = type.build(`${name}-${originalName(service)}`, service, context, { parent });
        if (built.releaseCommand) commands.set(service, built.releaseCommand);
        return built;
      };
      return [service.name, lazy(declare)];
    }),
  );
  return { servers, services };
}
