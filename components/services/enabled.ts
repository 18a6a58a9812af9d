// The entries that `enabled: false` leaves out.
import type { Problem } from "../core/errors";
import { entryShape } from "../hosts/schema";
import type { Registry, ServiceConfig, ServicesConfig } from "./contract";

export const SECTIONS = ["servers", "services"] as const;
type Entries = Pick<ServicesConfig, (typeof SECTIONS)[number]>;
type Entry = { type?: string; enabled?: unknown };

/** A plugin's type may mean something else by a key of that name. */
export const isOff = ({ type, enabled }: Entry, registry: Registry): boolean =>
  enabled === false && (type === undefined || registry.services.get(type)?.schema.shape.enabled === entryShape.enabled);

export function withoutDisabled<Config extends Entries>(config: Config, registry: Registry): Config {
  const [servers, services] = SECTIONS.map((section) => config[section]?.filter((entry) => !isOff(entry, registry)));
  return { ...config, servers, services };
}

/** The name of the entry that a problem lacks, if that is only disabled. A link may name just a database or bucket of it. */
function lacking({ missing, path }: Problem, config: Entries, registry: Registry): string | undefined {
  const { servers = [], services = [] } = config;
  if (missing === undefined) return undefined;
  if (path.at(-1) === "server") return servers.find((it) => it.name === missing && isOff(it, registry))?.name;
  const offers = (service: ServiceConfig): boolean =>
    path.includes("links") &&
    (registry.services.get(service.type)?.offers?.(service) ?? []).some(({ member }) => member === missing);
  return services.find((it) => isOff(it, registry) && (it.name === missing || offers(it)))?.name;
}

/** Runs the rules on what is enabled. Their problems get the places that the entries have in the whole config. */
export function checkEnabled<Config extends Entries>(
  config: Config,
  registry: Registry,
  check: (config: Config) => Problem[],
): Problem[] {
  const enabled = withoutDisabled(config, registry);
  return check(enabled).map((problem) => {
    const [first, index, ...rest] = problem.path;
    const section = SECTIONS.find((name) => name === first);
    const entry = section && enabled[section]?.[Number(index)];
    const path = entry ? [section, (config[section] as readonly Entry[]).indexOf(entry), ...rest] : problem.path;
    const name = lacking(problem, config, registry);
    if (name === undefined) return { ...problem, path };
    const message = `needs "${name}", which has "enabled: false"`;
    return { ...problem, path, message, fix: "enable the entry that it needs, or disable this entry too" };
  });
}
