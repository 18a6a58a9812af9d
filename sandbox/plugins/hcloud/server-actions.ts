// What Hetzner does to a server that exists, whether the provider or a call to the API asks for it.
import { setTimeout as sleep } from "node:timers/promises";
import { leaderOf } from "../../boot/guest-files";
import { find, get, refuse } from "./api";
import { checkOffered, serverType } from "./catalog";
import { hasFault } from "./faults";
import { changeProject, type Project, readProject, type Server } from "./project";

const SLOW_ACTION_MS = 500;

/** Where the server is a booted guest, the call ends only once that has lost its power. */
export async function withPowerCut(id: string, call: () => Promise<unknown>, sandbox?: string): Promise<void> {
  const leader = (): number | undefined => leaderOf(sandbox ?? process.env.CROFT_SANDBOX_DIR ?? "", Number(id));
  const before = leader();
  await call();
  while (before !== undefined && leader() === before) await sleep(50);
}

const change = (id: string, edit: (server: Server) => unknown, sandbox?: string): Promise<unknown> =>
  changeProject((project) => edit(get(project.servers, id, "server")), sandbox);

export const powerOff = (id: string, sandbox?: string): Promise<void> =>
  withPowerCut(id, () => change(id, (server) => (server.off = true), sandbox), sandbox);

export const powerOn = (id: string, sandbox?: string): Promise<unknown> =>
  change(id, (server) => delete server.off, sandbox);

/** The server starts again only if this succeeds. */
export function changeType(id: string, name: string, keepDisk: boolean, sandbox?: string): Promise<unknown> {
  const edit = (server: Server): void => {
    if (!server.off) refuse("server_not_stopped", "the server must be off to change its type");
    const type = serverType(name);
    checkOffered(type, server, sandbox);
    if (type.architecture !== serverType(server.serverType).architecture) {
      refuse("invalid_server_type", `${name} has another architecture than ${server.serverType}`);
    }
    if (type.disk < server.primaryDiskSize) refuse("invalid_server_type", `the disk of ${name} is too small`);
    server.serverType = name;
    if (!keepDisk) server.primaryDiskSize = type.disk;
    delete server.off;
  };
  return change(id, edit, sandbox);
}

const locked = new Set<number>();

/** An action on a server's volumes or networks. Hetzner locks the server until it has ended. */
export async function locking<T>(serverId: number | string | undefined, action: (project: Project) => T): Promise<T> {
  const server = find(readProject().servers, serverId ?? "");
  if (!server || !hasFault("slow-actions", server.name)) return changeProject(action);
  if (locked.has(server.id)) refuse("locked", "cannot perform operation because server is locked");
  locked.add(server.id);
  try {
    await sleep(SLOW_ACTION_MS);
    return await changeProject(action);
  } finally {
    locked.delete(server.id);
  }
}
