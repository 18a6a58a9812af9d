// Stands in for the official Kubernetes provider, against a real API server.
import { serve } from "../server";
import { diff } from "./diff";
import { check, create, read, remove, update } from "./lifecycle";
import { checkConfig, diffConfig, readSettings, type Settings } from "./settings";

let settings: Settings;

serve({
  version: (require("@pulumi/kubernetes/package.json") as { version: string }).version,
  checkConfig,
  diffConfig,
  configure: (config) => void (settings = readSettings(config)),
  check: (request) => check(request, settings),
  diff: (request) => diff(request, settings),
  create: (request) => create(request, settings),
  update: (request) => update(request, settings),
  read: (request) => read(request, settings),
  delete: (request) => remove(request, settings),
});
