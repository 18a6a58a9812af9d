import type * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../core/errors";
import { compact, lazy } from "../core/values";
import { HostGroup } from "./group";
import type { ProviderSettings, Registry, Service } from "./registry";
import { locationsOf, type ServicesConfig } from "./schema";

export interface DeclareOptions {
  registry: Registry;
  parent?: pulumi.Resource;
}

function typeOf<T>(types: ReadonlyMap<string, T>, type: string): T {
  const found = types.get(type);
  if (!found) throw new CroftError(`The type "${type}" is not registered. Name its module under plugins.`);
  return found;
}

function declareGroup(name: string, config: ServicesConfig, { registry, parent }: DeclareOptions): HostGroup {
  const providers = (config.providers ?? []).map((entry) => ({ entry, type: typeOf(registry.providers, entry.type) }));
  const settings = providers.map(({ entry, type }) => compact(type.build(entry, { parent })));
  const { defaultLocation, defaultInstanceType }: ProviderSettings = Object.assign({}, ...settings);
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
      networkLocation: locationsOf(config)[0],
      backupVolume: !backupChosen || settings.some(({ backupVolume }) => backupVolume),
    },
    { parent },
  );
}

/** Declares the services of a validated config, and returns them by name. With none, it declares nothing. */
export function declareServices(
  name: string,
  config: ServicesConfig,
  options: DeclareOptions,
): Record<string, Service> {
  const { registry, parent } = options;
  const context = { group: lazy(() => declareGroup(name, config, options)) };
  return Object.fromEntries(
    (config.services ?? []).map((service) => [
      service.name,
      typeOf(registry.services, service.type).build(`${name}-${service.name}`, service, context, { parent }),
    ]),
  );
}
