// Hetzner's API over HTTP, as far as Croft calls it itself: a server's power and type, an address's protection, and prices.
import type { IncomingMessage, RequestListener } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { get, Refusal, refuse } from "./api";
import { pricing } from "./pricing";
import { changeProject, type Project, readProject } from "./project";
import { changeType, powerOff, powerOn } from "./server-actions";

const STATUS: Record<string, number> = { unauthorized: 401, not_found: 404, unavailable: 501 };

interface Action {
  id: number;
  status: "running" | "success" | "error";
  error: { code: string; message: string } | null;
}

const errorOf = (error: Error): NonNullable<Action["error"]> =>
  error instanceof Refusal
    ? { code: error.code, message: error.reason }
    : { code: "invalid_input", message: error.message };

export function hetznerApi(sandbox: string): RequestListener {
  const actions: Action[] = [];

  /** The answer comes at once, and only the action tells how the work has ended. */
  function begin(work: Promise<unknown>): object {
    const action: Action = { id: actions.length + 1, status: "running", error: null };
    actions.push(action);
    work.then(
      () => (action.status = "success"),
      (error: Error) => Object.assign(action, { status: "error", error: errorOf(error) }),
    );
    return { action };
  }

  const routes: Record<string, (id: string, request: IncomingMessage) => object | Promise<object>> = {
    "GET /v1/actions/ID": (id) => ({ action: actions[Number(id) - 1] ?? refuse("not_found", "action not found") }),
    "GET /v1/pricing": () => ({ pricing: pricing() }),
    "GET /v1/servers/ID"(id) {
      const { name, off, serverType } = get(readProject(sandbox).servers, id, "server");
      return { server: { id: Number(id), name, status: off ? "off" : "running", server_type: { name: serverType } } };
    },
    "POST /v1/servers/ID/actions/poweroff": (id) => begin(powerOff(id, sandbox)),
    "POST /v1/servers/ID/actions/poweron": (id) => begin(powerOn(id, sandbox)),
    async "POST /v1/servers/ID/actions/change_type"(id, request) {
      const body = z.strictObject({ server_type: z.string(), upgrade_disk: z.boolean() }).parse(await json(request));
      return begin(changeType(id, body.server_type, !body.upgrade_disk, sandbox));
    },
    async "POST /v1/primary_ips/ID/actions/change_protection"(id, request) {
      const body = z.strictObject({ delete: z.boolean() }).parse(await json(request));
      const protect = ({ primaryIps }: Project) => (get(primaryIps, id, "Primary IP").deleteProtection = body.delete);
      return begin(changeProject(protect, sandbox));
    },
  };

  async function answer(request: IncomingMessage): Promise<object> {
    const { method, url = "", headers } = request;
    const id = /(?<=\/)\d+(?=\/|$)/;
    const route = routes[`${method} ${url.replace(id, "ID")}`];
    if (!route) refuse("unavailable", "The Croft sandbox does not have this part of Hetzner's API.");
    if (!/^Bearer .{64}$/.test(headers.authorization ?? "")) refuse("unauthorized", "unable to authenticate");
    return route(id.exec(url)?.[0] ?? "", request);
  }

  return (request, response) => {
    const send = (status: number, body: object): unknown =>
      response.writeHead(status, { "content-type": "application/json", connection: "close" }).end(JSON.stringify(body));
    answer(request).then(
      (body) => send(request.method === "POST" ? 201 : 200, body),
      (error: Error) => send(STATUS[errorOf(error).code] ?? 422, { error: errorOf(error) }),
    );
  };
}
