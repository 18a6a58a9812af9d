import type { LoadedConfig } from "../components/config/load";

/** A run is over before V8's helper threads have paid off. With less for them to do, a large file takes a fifth less CPU. */
function tuneForShortRun(): void {
  const { setFlagsFromString } = require("node:v8") as typeof import("node:v8");
  setFlagsFromString("--no-turbo-inlining");
  setFlagsFromString("--no-parallel-scavenge");
}

/** Loads a config for a command that ends soon after, and prints its warnings. */
export function readConfig(file: string, env: string | undefined): LoadedConfig {
  const { loadConfig } = require("../components/config/load") as typeof import("../components/config/load");
  tuneForShortRun();
  const config = loadConfig(file, { environment: env });
  for (const warning of config.warnings) console.error(`warning: ${warning}`);
  return config;
}
