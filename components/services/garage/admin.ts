// Calls to version 2 of Garage's admin API.
import { CroftError, messageOf } from "../../core/errors";
import { httpRequest } from "../../core/http";
import type { Dial } from "../../hosts/ssh/tunnel";

type Query = Record<string, string>;

export interface Admin {
  /** Undefined where there is no such bucket or key. */
  find<T>(call: string, query: Query): Promise<T | undefined>;
  get<T>(call: string): Promise<T>;
  post<T>(call: string, body: object, query?: Query): Promise<T>;
}

class AdminError extends CroftError {
  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

export function adminOf(dial: Dial, token: string): Admin {
  async function send<T>(call: string, query: Query = {}, body?: object): Promise<T> {
    const stream = await dial();
    try {
      const response = await httpRequest(`http://localhost/v2/${call}?${new URLSearchParams(query)}`, {
        createConnection: () => stream,
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${token}` },
        body: JSON.stringify(body),
      });
      const answer = JSON.parse(response.body.toString() || "null") as T & { code?: string; message?: string };
      if (response.status < 300) return answer;
      throw new AdminError(answer.message ?? `status ${response.status}`, answer.code);
    } catch (error) {
      // Garage quotes the ids of keys, which Croft treats as secrets.
      const said = messageOf(error).replace(/GK[0-9a-f]{24}/g, "[secret]");
      throw new AdminError(`Garage's ${call} failed: ${said}`, error instanceof AdminError ? error.code : undefined);
    } finally {
      stream.destroy();
    }
  }

  return {
    get: (call) => send(call),
    post: (call, body, query) => send(call, query, body),
    find: <T>(call: string, query: Query) =>
      send<T>(call, query).catch((error: unknown) => {
        if (error instanceof AdminError && error.code?.startsWith("NoSuch")) return undefined;
        throw error;
      }),
  };
}

interface ClusterStatus {
  layoutVersion: number;
  nodes: { id: string; role: object | null }[];
}

export async function hasLayout(admin: Admin): Promise<boolean> {
  return (await admin.get<ClusterStatus>("GetClusterStatus")).nodes.some(({ role }) => role !== null);
}

/** Garage stores nothing until its node has a role. The capacity only weighs nodes against each other, and is no limit. */
export async function applyLayout(admin: Admin): Promise<void> {
  if (await hasLayout(admin)) return;
  const { layoutVersion, nodes } = await admin.get<ClusterStatus>("GetClusterStatus");
  const roles = nodes.map(({ id }) => ({ id, zone: "croft", capacity: 1e12, tags: [] }));
  await admin.post("UpdateClusterLayout", { roles });
  await admin.post("ApplyClusterLayout", { version: layoutVersion + 1 });
}
