import fs from "node:fs";
import path from "node:path";
import { setUpEngine } from "./engine/setup";
import { writeLauncher } from "./files";
import { findTools } from "./tools";
import { attachCluster, CLUSTER_TOOLS, startCluster } from "./world/cluster";
import type { Context, Part } from "./world/part";
import { RUN_VARIABLE } from "./world/reaper";
import { startS3 } from "./world/s3";
import { currentRun, lock, LOOPBACK, openWorld } from "./world/state";
import { Supervisor } from "./world/supervisor";

export { runCommand } from "./command";
export { report, SandboxError } from "./errors";
export { findPrograms, findTools } from "./tools";

export interface SandboxOptions {
  /**
   * The folder whose `.sandbox/` holds the world.
   * @default the working directory
   */
  dir?: string;
  /** Use the official kubernetes, random and tls plugins where they are installed. */
  official?: boolean;
  /** Use this cluster, and start none. */
  kubeconfig?: string;
  /**
   * When called from inside a running sandbox, use that one.
   * @default true
   */
  reuse?: boolean;
  /**
   * Gets the banner.
   * @default console.error
   */
  log?: (text: string) => void;
}

export interface Sandbox {
  /** The whole environment for a command that is to run against the sandbox. */
  env: NodeJS.ProcessEnv;
  /** Ends the servers, and every process that was started with `env`. */
  stop(): Promise<void>;
}

/** Variables that could lead a tool to a real account. */
const AMBIENT =
  /^(AWS_|HCLOUD_|CROFT_SANDBOX_|KUBERNETES_|PULUMI_(ACCESS_TOKEN|API$|CONFIG_PASSPHRASE|CREDENTIAL|DEBUG_PROVIDERS))/;

function hetzner({ dir, world }: Context): Part {
  const hosts = path.join(dir, "hosts");
  fs.mkdirSync(hosts, { recursive: true });
  return {
    lines: [["Hetzner", "stand-in: it keeps records, and no server boots"]],
    env: {
      CROFT_SANDBOX_HOSTS_DIR: hosts,
      HCLOUD_TOKEN: "sandbox".padEnd(64, "0"),
      HCLOUD_ENDPOINT: `http://${LOOPBACK}:${world.ports.lock}/v1`,
    },
  };
}

function startParts(context: Context, { kubeconfig, official = false }: SandboxOptions): Promise<Part[]> {
  const tools = findTools("pulumi", "kubectl", "minio", ...(kubeconfig === undefined ? CLUSTER_TOOLS : []));
  writeLauncher(path.join(context.dir, "bin", "kubectl"), [tools.kubectl]);
  return Promise.all([
    setUpEngine(context, tools.pulumi, official),
    kubeconfig === undefined ? startCluster(context, tools) : attachCluster(context, kubeconfig),
    startS3(context, tools.minio),
    hetzner(context),
  ]);
}

function environment({ dir, supervisor }: Context, parts: Part[]): NodeJS.ProcessEnv {
  const direct = [process.env.NO_PROXY ?? process.env.no_proxy, LOOPBACK, "localhost"].filter(Boolean).join(",");
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !AMBIENT.test(name))),
    ...Object.fromEntries(parts.flatMap(({ env }) => Object.entries(env))),
    PATH: [path.join(dir, "bin"), process.env.PATH].join(path.delimiter),
    NO_PROXY: direct,
    no_proxy: direct,
    CROFT_SANDBOX_DIR: dir,
    [RUN_VARIABLE]: supervisor.run,
  };
}

function enclosingSandbox(): string | undefined {
  const { CROFT_SANDBOX_DIR: dir, [RUN_VARIABLE]: run } = process.env;
  return dir && run && currentRun(dir)?.run === run ? dir : undefined;
}

/** Starts a local world to deploy into. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { reuse = true, log = console.error } = options;
  const enclosing = reuse && enclosingSandbox();
  if (enclosing) {
    const ignored = options.official || options.kubeconfig ? ", with the options it was started with" : "";
    log(`Using the sandbox that is running in ${enclosing}${ignored}`);
    return { env: { ...process.env }, stop: () => Promise.resolve() };
  }

  const dir = path.resolve(options.dir ?? ".", ".sandbox");
  const context = { dir, world: await openWorld(dir), supervisor: new Supervisor(dir) };
  let unlock: (() => void) | undefined;
  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= context.supervisor.stop().finally(unlock));
  try {
    unlock = await lock(dir, context.world, context.supervisor.run);
    const parts = await startParts(context, options);
    const rows = parts.flatMap(({ lines }) => lines).map(([label, text]) => `  ${label.padEnd(12)}${text}`);
    log([`Croft sandbox in ${dir}`, ...rows, ""].join("\n"));
    return { env: environment(context, parts), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
