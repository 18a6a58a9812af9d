// What the guests' webhooks and heartbeats reach, at the outside client's address.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { OUTSIDE } from "../../sandbox/boot/addresses";

export async function startReceiver() {
  const requests: { url: string; type?: string; body: string }[] = [];
  const server = http.createServer(async (request, response) => {
    requests.push({ url: request.url ?? "", type: request.headers["content-type"], body: await text(request) });
    response.end("ok");
  });
  const listen = (port: number) => once(server.listen(port, OUTSIDE).unref(), "listening");
  await listen(0);
  const { port } = server.address() as AddressInfo;
  return {
    url: `http://${OUTSIDE}:${port}`,
    /** The requests for a path that starts so. */
    at: (path: string) => requests.filter(({ url }) => url.startsWith(path)),
    stop: () => once(server.close(), "close"),
    start: () => listen(port),
  };
}
