import fs from "node:fs";
import path from "node:path";
import { startBooted } from "./boot";
import { OUTSIDE } from "./boot/addresses";
import { checkMachine, isIsolated, isolate } from "./boot/isolate";
import { setUpNetwork } from "./boot/network";
import { startNode } from "./boot/node";
import { requireSpace } from "./boot/space";
import { setUpEngine } from "./engine/setup";
import { SandboxError } from "./errors";
import { writeLauncher } from "./files";
import { cacheFolder, findTools } from "./tools";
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
  /** Boot a guest for each server. Only `withSandbox` can do that. */
  boot?: boolean;
  /**
   * With false, a booted sandbox has its network, DNS, ACME server and registries, and leaves the servers to the caller.
   * @default true
   */
  guests?: boolean;
  /** Use this cluster, and start none. */
  kubeconfig?: string;
  /**
   * With false, there is no cluster and no node. Even when idle, they take a tenth of a core.
   * @default true
   */
  cluster?: boolean;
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
  /^(AWS_|HCLOUD_|PASSWORD_STORE_|CROFT_SANDBOX_|KUBERNETES_|PULUMI_(ACCESS_TOKEN|API$|CONFIG_PASSPHRASE|CREDENTIAL|DEBUG_PROVIDERS))/;

/** The booted world has no way out, so a proxy would only be in the way. */
const PROXY = /^(https?|all)_proxy$/i;

/** The booted world is a second one, as its servers and its S3 are at other addresses. */
const folderOf = ({ dir = ".", boot }: SandboxOptions) => path.resolve(dir, ".sandbox", boot ? "booted" : "");

function renderedHosts({ dir }: Context): Part {
  const hosts = path.join(dir, "hosts");
  fs.mkdirSync(hosts, { recursive: true });
  return {
    lines: [["Hetzner", "stand-in: it keeps records, and no server boots"]],
    env: { CROFT_SANDBOX_HOSTS_DIR: hosts },
  };
}

/** Stands where the user's own token, password store and keys would. */
function accounts({ dir, world }: Context): Part {
  const keys = path.join(dir, "gnupg");
  fs.mkdirSync(keys, { recursive: true, mode: 0o700 });
  return {
    lines: [],
    env: {
      PASSWORD_STORE_DIR: path.join(dir, "password-store"),
      GNUPGHOME: keys,
      HCLOUD_TOKEN: "sandbox".padEnd(64, "0"),
      HCLOUD_ENDPOINT: `http://${LOOPBACK}:${world.ports.lock}/v1`,
    },
  };
}

/** A kubeconfig that is not there, so that no tool falls back on the user's own. */
const noCluster = ({ dir }: Context): Part => ({ lines: [], env: { KUBECONFIG: path.join(dir, "no-cluster") } });

function toolsFor({ kubeconfig, boot }: SandboxOptions) {
  const forCluster = kubeconfig === undefined ? CLUSTER_TOOLS : [];
  const forBoot = boot ? (["garage", "kube-scheduler", "kubelet"] as const) : [];
  return findTools("pulumi", "kubectl", "minio", ...forCluster, ...forBoot);
}

async function startParts(context: Context, options: SandboxOptions): Promise<Part[]> {
  const { kubeconfig, official = false, boot, guests = true, cluster = true } = options;
  const tools = toolsFor(options);
  writeLauncher(path.join(context.dir, "bin", "kubectl"), [tools.kubectl]);
  const ownCluster = () => (cluster ? startCluster(context, tools) : noCluster(context));
  const starting = [
    setUpEngine(context, tools.pulumi, official),
    kubeconfig === undefined ? ownCluster() : attachCluster(context, kubeconfig),
    startS3(context, tools.minio, boot ? OUTSIDE : LOOPBACK),
    boot ? startBooted(context, cluster, guests) : renderedHosts(context),
    accounts(context),
  ];
  // No part may still be starting when a failure stops the others.
  await Promise.allSettled(starting);
  const parts = await Promise.all(starting);
  return boot && cluster ? [...parts, await startNode(context, tools.kubelet, parts[1]?.env.KUBECONFIG ?? "")] : parts;
}

function environment({ dir, supervisor }: Context, parts: Part[], boot = false): NodeJS.ProcessEnv {
  const direct = [process.env.NO_PROXY ?? process.env.no_proxy, LOOPBACK, "localhost"].filter(Boolean).join(",");
  const inherited = Object.entries(process.env).filter(([name]) => !AMBIENT.test(name) && !(boot && PROXY.test(name)));
  return {
    ...Object.fromEntries(inherited),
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
    if (options.boot && !process.env.CROFT_SANDBOX_DNS) {
      throw new SandboxError(
        `--boot: this runs inside the sandbox in ${enclosing}, which is not booted. Leave that one first.`,
      );
    }
    const ignored = options.official || options.kubeconfig ? ", with the options it was started with" : "";
    log(`Using the sandbox that is running in ${enclosing}${ignored}`);
    return { env: { ...process.env }, stop: () => Promise.resolve() };
  }

  if (options.boot && !isIsolated()) throw new Error("A booted sandbox must be started by withSandbox.");
  const dir = folderOf(options);
  const context = { dir, world: await openWorld(dir), supervisor: new Supervisor(dir) };
  let unlock: (() => void) | undefined;
  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= context.supervisor.stop().finally(unlock));
  try {
    if (options.boot) await setUpNetwork(dir);
    unlock = await lock(dir, context.world, context.supervisor.run);
    const parts = await startParts(context, options);
    const rows = parts.flatMap(({ lines }) => lines).map(([label, text]) => `  ${label.padEnd(12)}${text}`);
    log([`Croft sandbox in ${dir}`, ...rows, ""].join("\n"));
    return { env: environment(context, parts, options.boot), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Does what needs the machine's own network, then runs this program again inside the booted world's. */
async function restartIsolated(options: SandboxOptions): Promise<number> {
  if (options.kubeconfig !== undefined) {
    throw new SandboxError("--boot cannot be used with --kubeconfig: a booted sandbox can reach only its own cluster.");
  }
  checkMachine();
  const dir = folderOf(options);
  for (const folder of [path.resolve(options.dir ?? "."), cacheFolder("boot")]) requireSpace(folder);
  toolsFor(options);
  // The lock is a port, so it keeps others out only in the network that they share.
  const unlock = await lock(dir, await openWorld(dir), "");
  return isolate().finally(unlock);
}

/**
 * Does some work in a sandbox, and makes what it returns the exit status. With `boot`, the program is started a second
 * time and does the work there, so call this before anything that must happen only once.
 */
export async function withSandbox(
  options: SandboxOptions,
  work: (env: NodeJS.ProcessEnv) => Promise<number>,
): Promise<void> {
  if (options.boot && !isIsolated() && !enclosingSandbox()) {
    process.exitCode = await restartIsolated(options);
    return;
  }
  const sandbox = await startSandbox(options);
  try {
    process.exitCode = await work(sandbox.env);
  } finally {
    await sandbox.stop();
  }
}
