import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { SandboxError } from "./errors";

/** The conda-forge package that holds each program. */
const PACKAGES = {
  pulumi: "pulumi-core=3.125.0",
  etcd: "etcd=3.4.16",
  "kube-apiserver": "kubernetes-server=1.34.3",
  "kube-controller-manager": "kubernetes-server=1.34.3",
  "kube-scheduler": "kubernetes-server=1.34.3",
  kubelet: "kubernetes-node=1.34.3",
  kubectl: "kubernetes-client=1.34.3",
  minio: "minio-server=2025.01.20.14.49.07",
  garage: "garage=2.2.0",
};
const NPM_CLI_VERSION = "3.248.0";
const NPM_CLI = `pulumi-npm=${NPM_CLI_VERSION}`;

type Tool = keyof typeof PACKAGES;

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The first program of that name on PATH. A sandbox's own wrappers do not count. */
export function onPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .filter((folder) => folder !== "" && !/\.sandbox(\/booted)?\/bin$/.test(folder))
    .map((folder) => path.resolve(folder, name))
    .find(isExecutable);
}

export const cacheFolder = (name: string) =>
  path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache"), "croft", name);
const cache = () => cacheFolder("tools");
const entryOf = (spec: string) => path.join(cache(), spec.replace("=", "-"));
const npmCli = () => path.join(entryOf(NPM_CLI), "versions", NPM_CLI_VERSION, "bin", "pulumi");

function locate(program: string, spec: string): string | undefined {
  const cached = [path.join(entryOf(spec), "bin", program), ...(program === "pulumi" ? [npmCli()] : [])];
  return onPath(program) ?? cached.find(isExecutable);
}

/** Runs an installer, and returns what went wrong, if anything did. */
function attempt(command: string, args: string[], env: NodeJS.ProcessEnv = {}): string | undefined {
  const result = spawnSync(command, args, { encoding: "utf8", env: { ...process.env, ...env }, maxBuffer: 1 << 26 });
  if (result.status === 0) return undefined;
  const reason = result.error?.message ?? (result.stderr || result.stdout).trim().split("\n").slice(-6).join("\n  ");
  return `${path.basename(command)} failed:\n  ${reason}`;
}

/**
 * Installs into a folder of its own, then links each package's entry to it. A link appears whole or not at all, so
 * concurrent and interrupted installs need no lock.
 */
function install(specs: string[], fill: (prefix: string) => string | undefined): string | undefined {
  fs.mkdirSync(cache(), { recursive: true });
  const folder = fs.mkdtempSync(path.join(cache(), "install-"));
  const prefix = path.join(folder, "env");
  const failure = fill(prefix);
  const linked = (failure ? [] : specs).filter((spec) => {
    const entry = entryOf(spec);
    if (fs.lstatSync(entry, { throwIfNoEntry: false }) && !fs.existsSync(entry)) fs.rmSync(entry, { force: true });
    try {
      fs.symlinkSync(path.relative(cache(), prefix), entry);
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
      throw error;
    }
  });
  if (linked.length === 0) fs.rmSync(folder, { recursive: true, force: true });
  return failure;
}

function installFromConda(specs: string[]): string | undefined {
  const installer = onPath("micromamba") ?? onPath("mamba") ?? onPath("conda");
  if (!installer) return "None of micromamba, mamba and conda is on PATH. Install one, and run this again.";
  console.error(`Installing ${specs.join(", ")} from conda-forge into ${cache()}`);
  return install(specs, (prefix) =>
    attempt(installer, ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", ...specs]),
  );
}

/** Pulumi's npm package holds no binary. Its first run downloads the release into PULUMI_HOME. */
function installCliFromNpm(): string | undefined {
  console.error(`Installing pulumi@${NPM_CLI_VERSION} from npm into ${cache()}`);
  return install([NPM_CLI], (prefix) => {
    const env = { PULUMI_HOME: prefix, PULUMI_SKIP_UPDATE_CHECK: "true" };
    const failure = attempt("npm", ["install", "--prefix", prefix, "--ignore-scripts", `pulumi@${NPM_CLI_VERSION}`]);
    return failure ?? attempt(path.join(prefix, "node_modules/.bin/pulumi"), ["version"], env);
  });
}

/** Finds programs, each given with its pinned conda-forge package, and installs those that are missing. */
export function findPrograms<Name extends string>(wanted: Record<Name, string>): Record<Name, string> {
  const entries = Object.entries<string>(wanted);
  const missing = () => entries.filter(([program, spec]) => !locate(program, spec));
  const specs = () => [...new Set(missing().map(([, spec]) => spec))];
  const failures = [];
  if (specs().length > 0) failures.push(installFromConda(specs()));
  if (specs().join() === PACKAGES.pulumi) failures.push(installCliFromNpm());
  if (specs().length > 0) {
    const names = missing().map(([program]) => program);
    const lines = [
      `cannot find or install ${names.join(", ")}.`,
      ...failures.filter(Boolean),
      "Or install the programs yourself, and put DIR/bin on PATH:",
      `  micromamba create -p DIR -c conda-forge ${specs().join(" ")}`,
    ];
    if (names.includes("kube-apiserver")) {
      lines.push("Where this platform has no API server, name a throwaway cluster with --kubeconfig FILE.");
    }
    throw new SandboxError(lines.join("\n"));
  }
  return Object.fromEntries(entries.map(([name, spec]) => [name, locate(name, spec)])) as Record<Name, string>;
}

/** The path of each tool: from PATH, else from a per-user cache that is filled from conda-forge. */
export function findTools<Name extends Tool>(...names: Name[]): Record<Name, string> {
  return findPrograms(Object.fromEntries(names.map((name) => [name, PACKAGES[name]])) as Record<Name, string>);
}

/** The folder of a conda-forge package, installed if need be, whatever PATH holds. */
export function installPackage(spec: string): string {
  const failure = fs.existsSync(entryOf(spec)) ? undefined : installFromConda([spec]);
  if (failure) throw new SandboxError(`cannot install ${spec}. ${failure}`);
  return entryOf(spec);
}
