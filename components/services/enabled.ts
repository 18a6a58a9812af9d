// The entries that `enabled: false` leaves out.
import type { Problem } from "../core/errors";
import { entryShape } from "../hosts/schema";
import type { Registry, ServicesConfig } from "./contract";

const SECTIONS = ["servers", "services"] as const;
type Entries = Pick<ServicesConfig, (typeof SECTIONS)[number]>;
type Entry = { name: string; type?: string; enabled?: unknown };

/** A plugin's type may mean something else by a key of that name. */
const isOff = ({ type, enabled }: Entry, registry: Registry): boolean =>
  enabled === false && (type === undefined || registry.services.get(type)?.schema.shape.enabled === entryShape.enabled);

export function withoutDisabled<Config extends Entries>(config: Config, registry: Registry): Config {
  const [servers, services] = SECTIONS.map((section) => config[section]?.filter((entry) => !isOff(entry, registry)));
  return { ...config, servers, services };
}

/** Runs the rules on what is enabled. Their problems get the places that the entries have in the whole config. */
export function checkEnabled<Config extends Entries>(
  config: Config,
  registry: Registry,
  check: (config: Config) => Problem[],
): Problem[] {
  const enabled = withoutDisabled(config, registry);
  const off = SECTIONS.flatMap((section): readonly Entry[] => config[section] ?? []).filter((it) =>
    isOff(it, registry),
  );
  return check(enabled).map((problem) => {
    const [first, index, ...rest] = problem.path;
    const section = SECTIONS.find((name) => name === first);
    const entry = section && enabled[section]?.[Number(index)];
    const path = entry ? [section, (config[section] as readonly Entry[]).indexOf(entry), ...rest] : problem.path;
    if (!off.some(({ name }) => name === problem.missing)) return { ...problem, path };
    const message = `needs "${problem.missing}", which has "enabled: false"`;
    return { ...problem, path, message, fix: "enable that, or leave this out of the environment too" };
  });
}
