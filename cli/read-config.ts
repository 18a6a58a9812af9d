import type { LoadedConfig } from "../components/config/load";

/** Loads a config for a command, and prints its warnings. */
export function readConfig(file: string, env: string | undefined): LoadedConfig {
  const { loadConfig } = require("../components/config/load") as typeof import("../components/config/load");
  const config = loadConfig(file, { environment: env });
  for (const warning of config.warnings) console.error(`warning: ${warning}`);
  return config;
}
