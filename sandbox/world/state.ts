import { randomBytes, randomInt } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { poll } from "../../components/core/retry";
import { SandboxError } from "../errors";
import { readIfPresent, writeFile } from "../files";
import { hetznerApi } from "../plugins/hcloud/http";
import { type KeyPair, newAuthority, newKey } from "./certificates";
import { signal } from "./reaper";

export const LOOPBACK = "127.0.0.1";
/** Where pods find the API server: the first address of the range for Services. */
export const API_SERVICE = "10.215.0.1";

const PORT_NAMES = ["lock", "etcd", "etcdPeer", "kubernetes", "s3"] as const;
type PortName = (typeof PORT_NAMES)[number];

/** What is chosen once, so that every later run finds the same world. */
export interface World {
  ports: Record<PortName, number>;
  ca: KeyPair;
  passphrase: string;
  kubernetes: { token: string; serviceAccountKey: string };
  s3: { accessKey: string; secretKey: string };
}

const worldFile = (dir: string) => path.join(dir, "world.json");
const runFile = (dir: string) => path.join(dir, "run.json");
const token = (bytes: number) => randomBytes(bytes).toString("hex");

/** Holds a port, if it is free. */
function listen(port: number, answer?: http.RequestListener): Promise<http.Server | undefined> {
  const server = http.createServer(answer);
  return new Promise((resolve) => {
    server.on("error", () => resolve(undefined)).listen(port, LOOPBACK, () => resolve(server.unref()));
  });
}

async function isFree(port: number): Promise<boolean> {
  const server = await listen(port);
  if (server) await new Promise((resolve) => server.close(resolve));
  return server !== undefined;
}

/** Free ports below the ephemeral range, where no outgoing connection takes one between two runs. */
export async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  for (let tries = 0; ports.size < count; tries++) {
    if (tries > 1000) throw new SandboxError(`cannot listen on any port of ${LOOPBACK}.`);
    const port = randomInt(20_000, 32_000);
    if (await isFree(port)) ports.add(port);
  }
  return [...ports];
}

async function createWorld(dir: string): Promise<void> {
  const ports = await freePorts(PORT_NAMES.length);
  const world: World = {
    ports: Object.fromEntries(PORT_NAMES.map((name, index) => [name, ports[index]])) as World["ports"],
    ca: newAuthority(),
    passphrase: token(24),
    kubernetes: { token: token(24), serviceAccountKey: newKey() },
    s3: { accessKey: `CROFT${token(8).toUpperCase()}`, secretKey: token(20) },
  };
  // A link fails where the file exists, so two first runs agree on one world.
  const draft = writeFile(`${worldFile(dir)}.${process.pid}`, JSON.stringify(world, null, 2));
  try {
    fs.linkSync(draft, worldFile(dir));
  } catch (error) {
    if (!fs.existsSync(worldFile(dir))) throw error;
  } finally {
    fs.rmSync(draft);
  }
}

export async function openWorld(dir: string): Promise<World> {
  if (dir.includes(path.delimiter)) {
    throw new SandboxError(`PATH and KUBECONFIG cannot name ${dir}. Run this in a folder with no "${path.delimiter}".`);
  }
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  writeFile(path.join(dir, ".gitignore"), "*\n");
  if (!fs.existsSync(worldFile(dir))) await createWorld(dir);
  try {
    const world = JSON.parse(fs.readFileSync(worldFile(dir), "utf8")) as World;
    if (PORT_NAMES.every((name) => Number.isInteger(world.ports[name])) && world.ca.key) return world;
  } catch {
    // Reported below, like any other damage.
  }
  throw new SandboxError(`${worldFile(dir)} is damaged. Delete ${dir} to start with an empty sandbox.`);
}

/** The run that is using this folder now, if there is one. */
export function currentRun(dir: string): { pid: number; run: string } | undefined {
  const record = JSON.parse(readIfPresent(runFile(dir)) ?? "null") as { pid: number; run: string } | null;
  return record && signal(record.pid, 0) ? record : undefined;
}

function portTaken(dir: string, name: PortName, port: number): SandboxError {
  return new SandboxError(
    `another program holds port ${port} (${name}). Stop that program, or delete ${dir} to start with an empty ` +
      "sandbox on other ports.",
  );
}

/**
 * Takes the folder for one run, and returns the function that gives it back. The lock is a port, so it cannot go stale.
 * Hetzner's API answers there.
 */
export async function lock(dir: string, world: World, run: string): Promise<() => void> {
  const server = await listen(world.ports.lock, hetznerApi(dir));
  if (!server) {
    // Its holder may be just about to record itself.
    if (!currentRun(dir)) await sleep(500);
    const other = currentRun(dir);
    if (!other) throw portTaken(dir, "lock", world.ports.lock);
    throw new SandboxError(
      `another sandbox is running in ${dir} (process ${other.pid}). Wait for it to end, or run both commands ` +
        "inside one: croft sandbox -- bash",
    );
  }
  writeFile(runFile(dir), JSON.stringify({ pid: process.pid, run }));
  return () => {
    fs.rmSync(runFile(dir), { force: true });
    server.close();
  };
}

/** Waits a moment for each port, since the servers of a run that was killed may still be going down. */
export async function requirePorts(dir: string, world: World, names: PortName[]): Promise<void> {
  for (const name of names) {
    const port = world.ports[name];
    if (!(await poll(() => isFree(port), { pauses: [100], timeout: 4000 }))) throw portTaken(dir, name, port);
  }
}
