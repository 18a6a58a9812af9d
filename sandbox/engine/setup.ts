import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { isTooOld, OLDEST_FIT_CLI } from "../../components/core/pulumi/cli-version";
import { shellWords, writeLauncher, writeScript } from "../files";
import { onPath } from "../tools";
import { type Context, type Part, versionOf } from "../world/part";

/** Hetzner's is not among them: the official plugin would need an account. */
const OFFICIAL = ["kubernetes", "random", "tls"];

const byVersion = (a: string, b: string) => a.localeCompare(b, "en", { numeric: true });
const nodeModule = (name: string) => [process.execPath, path.join(__dirname, `${name}.js`)];

/** An official plugin on PATH, else the newest in the user's own Pulumi folder. */
function findOfficial(name: string): string | undefined {
  const program = `pulumi-resource-${name}`;
  const folder = path.join(process.env.PULUMI_HOME || path.join(os.homedir(), ".pulumi"), "plugins");
  const installed = (fs.existsSync(folder) ? fs.readdirSync(folder) : [])
    .filter((entry) => new RegExp(`^resource-${name}-v\\d`).test(entry))
    .sort(byVersion)
    .map((entry) => path.join(folder, entry, program))
    .findLast((file) => fs.existsSync(file) && !fs.existsSync(`${path.dirname(file)}.partial`));
  return onPath(program) ?? installed;
}

/**
 * Puts a plugin in the sandbox's plugin folder, under a version that satisfies any SDK. The CLI looks there only
 * after its own folder, so one that ships a language host keeps it.
 */
function installPlugin(home: string, kind: string, name: string, command: string[]): void {
  writeLauncher(path.join(home, "plugins", `${kind}-${name}-v999.0.0`, `pulumi-${kind}-${name}`), command);
}

function installPlugins(home: string, official: boolean): Part["lines"] {
  installPlugin(home, "language", "nodejs", nodeModule("language-host"));
  installPlugin(home, "resource", "pulumi-nodejs", [...nodeModule("sdk-command"), "dynamic-provider"]);
  installPlugin(home, "analyzer", "policy", [...nodeModule("sdk-command"), "run-policy-pack"]);
  const lines: Part["lines"] = [];
  const standIns = [...OFFICIAL, "hcloud"].filter((name) => {
    const program = official && OFFICIAL.includes(name) ? findOfficial(name) : undefined;
    installPlugin(home, "resource", name, program ? [program] : nodeModule(`../plugins/${name}/main`));
    if (program) lines.push(["Plugins", `official: ${name} (${program})`]);
    return !program;
  });
  return [...lines, ["Plugins", `stand-ins: ${standIns.join(", ")}`]];
}

/** Gives the real CLI a home, a file backend and plugins, all inside the sandbox, and puts its wrapper on PATH. */
export async function setUpEngine({ dir, world }: Context, cli: string, official: boolean): Promise<Part> {
  const home = path.join(dir, "pulumi", "home");
  const backend = path.join(dir, "pulumi", "state");
  fs.mkdirSync(backend, { recursive: true });
  // Nothing else is running here, so any lock is that of a run which was killed.
  fs.rmSync(path.join(backend, ".pulumi", "locks"), { recursive: true, force: true });
  const plugins = installPlugins(home, official);

  const env = {
    PULUMI_HOME: home,
    PULUMI_BACKEND_URL: pathToFileURL(backend).href,
    PULUMI_CONFIG_PASSPHRASE: world.passphrase,
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
    PULUMI_IGNORE_AMBIENT_PLUGINS: "true",
    PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH: "true",
  };
  const version = await versionOf(cli, ["version"], env);
  const wrapper = [
    // Every run of a platform asks for this.
    `[ "$*" != version ] || exec ${shellWords(["echo", version])}`,
    // Where its S3 backend finds no keys, the AWS SDK would ask a metadata service for some.
    "export AWS_EC2_METADATA_DISABLED=true",
    `plan=$(${shellWords([...nodeModule("wrapper"), cli])} "$@") || exit`,
    'eval "$plan"',
  ];
  writeScript(path.join(dir, "bin", "pulumi"), wrapper.join("\n"));
  const lines: Part["lines"] = [["Pulumi", `real: CLI ${version} on Node ${process.versions.node}, file backend`]];
  if (isTooOld(version)) {
    lines.push(["", `warning: fine here, but real stacks need CLI ${OLDEST_FIT_CLI} or later`]);
  }
  return { env, lines: [...lines, ...plugins] };
}
