import fs from "node:fs";
import path from "node:path";
import { readIfPresent } from "../files";

type EventDetails =
  /** `off` is a guest that stopped or died by itself, and `delete` a server that Hetzner no longer has. */
  | { type: "boot" | "off" | "delete" }
  | { type: "join" | "leave"; address: string }
  | { type: "attach"; volume: string }
  /** `mounted` says that the volume was taken from under a mounted file system. */
  | { type: "detach"; volume: string; mounted: boolean }
  /** Hetzner has cut the power, as for a change of server type. */
  | { type: "poweroff"; mounted: boolean };

export type GuestEvent = EventDetails & { time: string; server: string; serverId: number };

const logFile = (dir: string) => path.join(dir, "events.jsonl");

export function record(dir: string, server: { id: number; name: string }, details: EventDetails): void {
  const event = { time: new Date().toISOString(), server: server.name, serverId: server.id, ...details };
  fs.appendFileSync(logFile(dir), `${JSON.stringify(event)}\n`);
}

export function readEvents(dir: string): GuestEvent[] {
  const lines = (readIfPresent(logFile(dir)) ?? "").split("\n").slice(0, -1);
  return lines.map((line) => JSON.parse(line) as GuestEvent);
}
