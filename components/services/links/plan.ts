// The links of a whole config.
import { type Problem, under } from "../../core/errors";
import { entryKey } from "../../core/names";
import { bucketsOf } from "../../s3/references";
import { dataKeysOf, planKeys, PREVIOUS, valueKeysOf } from "../../secrets/key-plans";
import type { SecretEntry } from "../../secrets/schema";
import type { Registry, ServiceConfig, ServicesConfig } from "../contract";
import { BUCKET_VARIABLES } from "./bucket-variables";
import { type Candidate, checkCircles, type ResolvedLink, resolveLinks } from "./lookup";
import { type LinkEntry, links as linksKey } from "./schema";
import { DATABASE_VARIABLES } from "./variables";

function visibleKeys(secret: SecretEntry): string[] {
  const hidden = planKeys(secret).flatMap((plan) => (plan.hidden ? dataKeysOf(plan) : []));
  return valueKeysOf(secret).filter((key) => !hidden.includes(key) && !key.endsWith(PREVIOUS));
}

function candidatesOf(config: ServicesConfig, registry: Registry): Candidate[] {
  const { services = [], s3, secrets = [], externalDatabases = [], namespace } = config;
  const buckets = bucketsOf(s3);
  const all = [
    ...services.flatMap((service) =>
      (registry.services.get(service.type)?.offers?.(service) ?? []).map((offer): Candidate => ({
        ...offer,
        section: "services",
        entry: service.name,
      })),
    ),
    ...externalDatabases.map(({ name }): Candidate => {
      return { kind: "database", section: "databases", entry: name, variables: DATABASE_VARIABLES };
    }),
    ...buckets.map((bucket): Candidate => {
      return { kind: "bucket", section: "buckets", entry: entryKey(bucket, namespace), variables: BUCKET_VARIABLES };
    }),
    ...secrets.map((secret): Candidate => {
      return { kind: "secret", section: "secrets", entry: entryKey(secret, namespace), variables: visibleKeys(secret) };
    }),
  ];
  // Entries with one name have an error of their own.
  return [...new Map(all.map((one) => [[one.section, one.entry, one.member].join(), one])).values()];
}

/** Each service's links by its name, and all that is wrong with them. */
export function planLinks(
  config: ServicesConfig,
  registry: Registry,
): { linksOf(service: string): ResolvedLink[]; problems: Problem[] } {
  const { services = [] } = config;
  const candidates = candidatesOf(config, registry);
  const names = services.map(({ name }) => name);
  const resolve = ({ type, name, links = [], environmentVars = {} }: ServiceConfig) => {
    // A plugin's type may mean something else by a key of that name.
    const entries = registry.services.get(type)?.schema.shape.links === linksKey ? (links as LinkEntry[]) : [];
    return resolveLinks({ name, links: entries, variables: Object.keys(environmentVars as object) }, candidates, names);
  };
  const resolved = new Map(services.map((service) => [service.name, resolve(service)]));
  const linksOf = (service: string): ResolvedLink[] => resolved.get(service)?.links ?? [];
  const sources = new Map(
    services.map((service) => [service.name, registry.services.get(service.type)?.shares?.(service)]),
  );
  const problems = services.flatMap(({ name }, index) =>
    under(["services", index], [...(resolved.get(name)?.problems ?? []), ...checkCircles(name, linksOf, sources)]),
  );
  return { linksOf, problems };
}
