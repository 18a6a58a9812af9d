import { z } from "zod";
import { type Problem, under } from "../core/errors";
import { duplicates } from "../core/schema/suggest";
import { DEFAULT_LOCATION, type Location, type Placed } from "../hosts/placement";
import { checkDnsZone, checkPlacement, checkZone } from "../hosts/placement-rules";
import { environmentVars } from "../hosts/schema";
import { groupShape } from "../hosts/settings-schema";
import { checkVolume } from "../hosts/shared/rules";
import { serverEntry } from "../hosts/shared/schema";
import { checkExposure } from "./backup/exposure";
import type { HasData, ProviderConfig, Registry, ServiceConfig, ServicesConfig } from "./contract";
import { checkDatabaseSecrets } from "./databases/login";
import { databaseSecretEntry, externalDatabaseEntry } from "./databases/schema";
import { LACKING } from "./lacking";
import { planLinks } from "./links/plan";
import { keepsData, registry as builtIn } from "./registry";

function listOf<Entry>(
  types: ReadonlyMap<string, { schema: z.ZodObject; takesPlaceOf?: string }>,
): z.ZodArray<z.ZodType<Entry, Entry>> {
  const schemas = [...types.values()].map(({ schema }) => schema) as [z.ZodObject, ...z.ZodObject[]];
  const error = ({ input }: { input?: unknown }): string | undefined => {
    const { type } = (input ?? {}) as { type?: unknown };
    const [successor] = [...types].find(([, { takesPlaceOf }]) => takesPlaceOf && takesPlaceOf === type) ?? [];
    if (successor) return `"${String(type)}" is not a type that Croft supports\nuse "${successor}", which replaces it`;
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
    /** Environment variables for every service. A service's own variables take precedence. */
    environmentVars: environmentVars.default({}),
    /**
     * The providers of servers, backups, secret storage and SSH keys. Each kind has a default, so the list may be
     * empty.
     * @example providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }]
     */
    providers: listOf<ProviderConfig>(registry.providers).default([]),
    /**
     * Shared servers, each of which can run several services.
     * @example servers: [{ name: "main", hetznerInstanceType: "cx33", dataSize: 40 }]
     */
    servers: z.array(serverEntry).default([]),
    /** The services. Each runs on a shared server from `servers`, or on dedicated servers. */
    services: listOf<ServiceConfig>(registry.services).default([]),
    /** PostgreSQL databases that Croft does not manage, for services to link to. */
    externalDatabases: z.array(externalDatabaseEntry).default([]),
    /** Kubernetes Secrets with which pods log in to the databases of `postgresql` services. */
    databaseSecrets: z.array(databaseSecretEntry).default([]),
  };
}

function checkProviders(config: ServicesConfig, registry: Registry): Problem[] {
  const { providers = [] } = config;
  const hasData: HasData = (service) => keepsData(service, registry);
  /** Two providers of one role exclude each other. */
  const roleOf = ({ type }: ProviderConfig): string => {
    const { kind = "backup", hasBucket } = registry.providers.get(type) ?? {};
    return kind !== "backup" ? kind : hasBucket ? "bucket" : `type ${type}`;
  };
  return providers.flatMap((provider, index) => {
    const rival = providers.slice(0, index).find((other) => roleOf(other) === roleOf(provider));
    if (!rival)
      return under(
        ["providers", index],
        registry.providers.get(provider.type)?.check?.(provider, config, hasData) ?? [],
      );
    const message = `cannot be used together with the earlier provider of type "${rival.type}"`;
    return [{ path: ["providers", index, "type"], message, fix: "remove one of the two" }];
  });
}

/** The location of a server or a service, and the one by which the private network gets its zone. */
export function locationsOf({ providers = [], servers = [], services = [] }: ServicesConfig) {
  const fallback = providers.find((provider) => provider.defaultLocation)?.defaultLocation ?? DEFAULT_LOCATION;
  const of = (entry?: Placed): Location => (entry?.hetznerLocation ?? fallback) as Location;
  return { of, network: of([...servers, ...services][0]) };
}

/** The names of the services that are S3 stores. */
export function storesOf({ services = [] }: ServicesConfig, registry: Registry): string[] {
  return services.filter(({ type }) => registry.services.get(type)?.isStore).map(({ name }) => name);
}

/** The rules that span entries. Give the registry where there are plugins, so that their providers' kinds count. */
export function checkServices(config: ServicesConfig, registry: Registry = builtIn()): Problem[] {
  const site = { ...config, cloud: config.name };
  const services: readonly ServiceConfig[] = config.services ?? [];
  const servers = (config.servers ?? []).map((server): Placed => ({ ...server, isServer: true }));
  const placed = services.map((service): Placed => ({
    ...service,
    certificates: registry.services.get(service.type)?.certificates?.(service, site),
  }));
  const locations = locationsOf(config);
  const checkPlace = (entry: Placed, before: readonly Placed[]): Problem[] => [
    ...(entry.server === undefined ? checkZone(locations.of(entry), locations.network) : []),
    ...checkPlacement(entry, before, site),
  ];
  const links = planLinks(config, registry);
  return [
    ...checkDnsZone(config),
    ...checkProviders(config, registry),
    ...duplicates(["servers"], "server", servers),
    ...servers.flatMap((server, index) => under(["servers", index], checkPlace(server, servers.slice(0, index)))),
    ...duplicates(["services"], "service", services),
    ...services.flatMap((service, index) =>
      under(
        ["services", index],
        [
          ...checkPlace(placed[index] ?? service, [...servers, ...placed.slice(0, index)]),
          ...(registry.services.get(service.type)?.check?.(service, config) ?? []),
          ...(keepsData(service, registry) ? checkVolume(service, config.servers) : []),
        ],
      ),
    ),
    ...duplicates(["externalDatabases"], "database", config.externalDatabases ?? []),
    ...checkDatabaseSecrets(config),
    ...links.problems,
    ...checkExposure(config, links.linksOf),
  ];
}
