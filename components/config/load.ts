import { createRequire } from "node:module";
import path from "node:path";
import { CroftError, formatProblem, messageOf, type Problem, under, ValidationError } from "../core/errors";
import { displayPath } from "../core/files";
import { toLabel } from "../core/names";
import { LIMITS } from "../core/schema/limits";
import { object } from "../core/schema/parts";
import { closest } from "../core/schema/suggest";
import type { Plugin, Registry } from "../services/contract";
import { isOff, SECTIONS, withoutDisabled } from "../services/enabled";
import { registry } from "../services/registry";
import { Budget, LimitError } from "./budget";
import { fieldOf } from "./fields";
import type { Sources, Variables } from "./interpolate";
import { Merger } from "./layers";
import { readManifests } from "./manifests";
import { checkPlatform, layerSchema, type PlatformConfig, platformSchema, sourcesShape } from "./schema";
import {
  entriesOf,
  follow,
  fromPlain,
  get,
  isNull,
  itemsOf,
  Mapping,
  type Node,
  textAt,
  toPlain,
  without,
} from "./tree";
import { isBroken, validateTree } from "./validate";
import { readDocuments } from "./yaml";

export interface LoadOptions {
  /**
   * The environment's name, which selects its overrides under `environments:`. A name with no entry there gets no
   * overrides.
   */
  environment?: string;
  /**
   * The environment variables that `${env:NAME}` reads.
   * @default process.env
   */
  variables?: Variables;
}

/** A validated config: the arguments of `Platform`. */
export type LoadedConfig = PlatformConfig & { plugins: Plugin[]; warnings: string[] };

type Layers = [Node, ...Node[]];

function fail(file: string, problems: readonly Problem[]): never {
  // The base is merged once for each environment, and an anchor once for each alias. The first report stands.
  const identity = ({ location, path, message }: Problem): string => JSON.stringify([location, path.at(-1), message]);
  const first = problems.slice(0, LIMITS.mistakes);
  const unique = [...new Map(first.toReversed().map((problem) => [identity(problem), problem])).values()].reverse();
  const order = ({ location }: Problem): string => `${location?.file} ${location?.line} ${location?.column}`;
  unique.sort((a, b) => order(a).localeCompare(order(b), "en", { numeric: true }));
  throw new ValidationError(displayPath(file), unique, first.length < problems.length);
}

function readRoot(file: string, problems: Problem[], budget: Budget): Mapping {
  const documents = readDocuments(file, problems, budget) ?? fail(file, problems);
  const [root, second] = documents;
  if (!root)
    throw new CroftError(
      `${displayPath(file)} is empty. A config starts with the platform's name, such as "name: acme".`,
    );
  if (root instanceof Mapping && !second && !get(root, "apiVersion")) return root;
  const fix = "keep one map of settings here, and list files of Kubernetes documents under manifests:";
  fail(file, [...problems, { path: [], location: (second ?? root).at, message: "this is not a Croft config", fix }]);
}

function readEnvironments(root: Mapping, problems: Problem[]): Map<string, Mapping> {
  const section = get(root, "environments");
  const refuse = (keys: string[], { at }: Node, message: string): void => {
    const fix = "write it like: environments: { prod: { namespace: acme } }";
    problems.push({ path: ["environments", ...keys], location: at, message, fix });
  };
  if (section && !(section instanceof Mapping)) refuse([], section, "must be a map from names to overrides");
  if (section && entriesOf(section).length > LIMITS.environments) {
    const message = `there are more than ${LIMITS.environments} environments`;
    throw new LimitError(section.at, message, "remove the entries of stacks that need no overrides");
  }
  const environments = new Map<string, Mapping>();
  for (const [name, node] of entriesOf(section)) {
    const nested = get(node, "environments");
    if (nested) refuse([name], nested, "environments cannot be nested");
    else if (!(node instanceof Mapping || isNull(node))) refuse([name], node, "must be a map of overrides");
    environments.set(name, node instanceof Mapping ? node : new Mapping(node.at));
  }
  return environments;
}

/** Merges and validates only the keys that say what else to read, which the rest depends on. */
function readSources(layers: Layers, inputs: Sources, problems: Problem[]): Node {
  const schema = object(sourcesShape);
  const only = (layer: Node): Node =>
    fromPlain(Object.fromEntries(entriesOf(layer).filter(([key]) => Object.hasOwn(sourcesShape, key))), layer.at);
  const merger = new Merger(inputs);
  const sources = merger.merge(layers.map(only) as Layers, fieldOf(schema));
  problems.push(...merger.problems);
  validateTree(sources, schema, () => [], [], problems);
  return sources;
}

/** Loads the modules under `plugins:`, as a `require` in the config file would. */
function loadPlugins(list: Node | undefined, configFile: string, problems: Problem[]): Plugin[] {
  const plugins: Plugin[] = [];
  for (const [index, item] of itemsOf(list).entries()) {
    const id = textAt(item);
    if (!id) continue;
    try {
      const exported = createRequire(configFile)(id) as Plugin & { default?: Plugin };
      const plugin = exported.default ?? exported;
      if (!plugin.services && !plugin.providers) throw new Error("it exports neither `services` nor `providers`");
      registry([...plugins, plugin]);
      plugins.push(plugin);
    } catch (error) {
      problems.push({
        path: ["plugins", index],
        location: item.at,
        message: `cannot load "${id}": ${messageOf(error).split("\n")[0]}`,
        fix: "name an installed package, or a JavaScript file by a path that starts with ./",
      });
    }
  }
  return plugins;
}

/** An entry that is left out of an environment needs none of the variables and files that it names. */
function isUnneeded({ path: at }: Problem, tree: Node, types: Registry): boolean {
  const steps = follow(tree, at);
  const entry = SECTIONS.some((section) => section === at[0]) ? steps[1]?.node : undefined;
  const enabled = get(entry, "enabled");
  const keys = { type: textAt(entry, "type"), enabled: enabled && toPlain(enabled) };
  return isBroken(steps.at(-1)?.node) && isOff(keys, types);
}

/**
 * Reads a config file, with its manifests and plugins, and returns the arguments of `Platform`.
 * Throws a `ValidationError` that lists every mistake with its file and line.
 *
 * @example new Platform("acme", loadConfig("cloud.yaml", { environment: pulumi.getStack() }))
 */
export function loadConfig(file: string, { environment, variables = process.env }: LoadOptions = {}): LoadedConfig {
  const absolute = path.resolve(file);
  const problems: Problem[] = [];
  const notices: Problem[] = [];
  const budget = new Budget();
  const inputs: Sources = { variables, budget, files: new Map() };
  const stopIfMany = (): void => void (problems.length > LIMITS.mistakes && fail(absolute, problems));
  const root = readRoot(absolute, problems, budget);
  const environments = readEnvironments(root, problems);
  const override = environment === undefined ? undefined : environments.get(environment);
  const base = without(root, ["environments"]);
  const layers: Layers = override ? [base, override] : [base];

  const sources = readSources(layers, inputs, problems);
  const plugins = loadPlugins(get(sources, "plugins"), absolute, problems);
  const types = registry(plugins);
  const field = fieldOf(layerSchema(types));
  const manifests = readManifests(get(sources, "manifests"), layers, { problems, notices }, budget);
  stopIfMany();
  const below: Node[] = manifests ? [manifests] : [];

  const merger = new Merger(inputs);
  const tree = merger.merge([...below, ...layers] as Node[] as Layers, field) as Mapping;
  // Past the limit, the merger has stopped, and the tree is not whole.
  const isWhole = merger.problems.length <= LIMITS.mistakes;
  problems.push(...merger.problems.filter((problem) => !(isWhole && isUnneeded(problem, tree, types))));
  notices.push(...merger.notices);
  stopIfMany();
  for (const key of [...Object.keys(sourcesShape), "environments"]) tree.entries.delete(key);
  if (environment !== undefined) tree.set("environment", fromPlain(toLabel(environment), root.at));

  // A misspelt key in another environment shows now, and not on the day that it is deployed.
  const keys = new Merger();
  for (const [name, other] of environments) {
    if (other === override) continue;
    keys.merge([...below, base, other] as Node[] as Layers, field);
    problems.push(...under(["environments", name], keys.problems.splice(0)));
    stopIfMany();
  }

  const check = (value: PlatformConfig): Problem[] =>
    checkPlatform({ ...value, environment: value.environment ?? "default" }, types);
  const config = validateTree(tree, platformSchema(types), check, merger.misspelt, problems);
  if (!config || problems.length > 0) fail(absolute, problems);

  const meant = environment !== undefined && !override && closest(environment, [...environments.keys()]);
  if (meant) {
    const message = `there is no entry for "${environment}", so no overrides apply`;
    const location = root.keys.get("environments");
    notices.push({ path: ["environments"], location, message, fix: `did you mean "${meant}"?` });
  }
  return { ...withoutDisabled(config, types), plugins, warnings: notices.map(formatProblem) };
}
