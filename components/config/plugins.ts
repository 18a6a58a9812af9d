import { createRequire } from "node:module";
import { messageOf, type Problem } from "../core/errors";
import type { Plugin } from "../services/contract";
import { registry } from "../services/registry";
import { itemsOf, type Node, textAt } from "./tree";

/** Loads the modules under `plugins:`, as a `require` in the config file would. */
export function loadPlugins(list: Node | undefined, configFile: string, problems: Problem[]): Plugin[] {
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
