import { z } from "zod";
import { type Problem, under } from "../core/errors";
import { duplicates } from "../core/schema/suggest";
import { DEFAULT_LOCATION, type Location, type Placed } from "../hosts/placement";
import { checkDnsZone, checkPlacement, checkZone } from "../hosts/placement-rules";
import { environmentVars, groupShape } from "../hosts/schema";
import { checkExposure } from "./backup/exposure";
import type { ProviderConfig, Registry, ServiceConfig, ServicesConfig } from "./contract";
import { checkDatabaseSecrets } from "./databases/login";
import { databaseSecretEntry, externalDatabaseEntry } from "./databases/schema";
import { LACKING } from "./lacking";
import { planLinks } from "./links/plan";
import { registry as builtIn } from "./registry";

function listOf<Entry>(types: ReadonlyMap<string, { schema: z.ZodObject }>): z.ZodArray<z.ZodType<Entry, Entry>> {
  const schemas = [...types.values()].map(({ schema }) => schema) as [z.ZodObject, ...z.ZodObject[]];
  const error = ({ input }: { input?: unknown }): string | undefined => {
    const { type } = (input ?? {}) as { type?: unknown };
    return LACKING.has(type)
      ? `"${String(type)}" is a Solidblocks type that Croft does not have\n${LACKING.get(type)}`
      : undefined;
  };
  return z.array(z.discriminatedUnion("type", schemas, { error }) as unknown as z.ZodType<Entry, Entry>);
}

/** The top-level keys of a config that describe services on VMs. */
export function servicesShape(registry: Registry) {
  return {
    ...groupShape,
    /** Environment variables of every service. A service's own take precedence. */
    environmentVars: environmentVars.default({}),
    /** What services are built with. Each kind has a default, so the list may be empty. */
    providers: listOf<ProviderConfig>(registry.providers).default([]),
    /** The services, each on servers of its own. */
    services: listOf<ServiceConfig>(registry.services).default([]),
    /** PostgreSQL databases that Croft does not manage, for services to link to. */
    externalDatabases: z.array(externalDatabaseEntry).default([]),
    /** Kubernetes Secrets with which pods log in to the databases of `postgresql` services. */
    databaseSecrets: z.array(databaseSecretEntry).default([]),
  };
}

function checkProviders(config: ServicesConfig, registry: Registry): Problem[] {
  const { providers = [] } = config;
  /** Two providers of one role exclude each other. */
  const roleOf = ({ type }: ProviderConfig): string => {
    const { kind = "backup", hasBucket } = registry.providers.get(type) ?? {};
    return kind !== "backup" ? kind : hasBucket ? "bucket" : `type ${type}`;
  };
  return providers.flatMap((provider, index) => {
    const rival = providers.slice(0, index).find((other) => roleOf(other) === roleOf(provider));
    if (!rival)
      return under(["providers", index], registry.providers.get(provider.type)?.check?.(provider, config) ?? []);
    const message = `cannot stand beside the earlier provider of type "${rival.type}"`;
    return [{ path: ["providers", index, "type"], message, fix: "remove one of the two" }];
  });
}

/** Each service's location, in the order of the list. */
export function locationsOf({ providers = [], services = [] }: ServicesConfig): Location[] {
  const fallback = providers.find((provider) => provider.defaultLocation)?.defaultLocation ?? DEFAULT_LOCATION;
  return services.map((service) => (service.hetznerLocation ?? fallback) as Location);
}

/** The names of the services that are S3 stores. */
export function storesOf({ services = [] }: ServicesConfig, registry: Registry): string[] {
  return services.filter(({ type }) => registry.services.get(type)?.isStore).map(({ name }) => name);
}

/** The rules that span entries. Give the registry where there are plugins, so that their providers' kinds count. */
export function checkServices(config: ServicesConfig, registry: Registry = builtIn()): Problem[] {
  const site = { ...config, cloud: config.name };
  const services: readonly ServiceConfig[] = config.services ?? [];
  const placed = services.map((service): Placed => ({
    ...service,
    certificates: registry.services.get(service.type)?.certificates?.(service, site),
  }));
  const locations = locationsOf(config);
  const [network = DEFAULT_LOCATION] = locations;
  const links = planLinks(config, registry);
  return [
    ...checkDnsZone(config),
    ...checkProviders(config, registry),
    ...duplicates(["services"], "service", services),
    ...services.flatMap((service, index) =>
      under(
        ["services", index],
        [
          ...checkZone(locations[index] ?? network, network),
          ...checkPlacement(placed[index] ?? service, placed.slice(0, index), site),
          ...(registry.services.get(service.type)?.check?.(service, config) ?? []),
        ],
      ),
    ),
    ...duplicates(["externalDatabases"], "database", config.externalDatabases ?? []),
    ...checkDatabaseSecrets(config),
    ...links.problems,
    ...checkExposure(config, links.linksOf),
  ];
}
