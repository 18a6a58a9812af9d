// A TCP proxy on loopback that can drop its connections.
import { once } from "node:events";
import net from "node:net";

export interface Proxy {
  /** The URL that it stands in for, with its own port. */
  url: string;
  /** How many connections it has cut or turned away. */
  dropped: number;
  /**
   * Goes down, in the place of passing on the first answer at which `test` holds. It comes back at `mend`, or once it has
   * turned away so many new connections.
   */
  cutWhen(test: () => Promise<unknown> | unknown, refusals?: number): void;
  mend(): void;
  close(): void;
}

export async function proxyTo(address: string): Promise<Proxy> {
  const url = new URL(address);
  const upstream = { host: url.hostname, port: Number(url.port) };
  const clients = new Set<net.Socket>();
  let toRefuse = 0;
  let trap: { test: () => unknown; refusals: number } | undefined;

  function drop(client: net.Socket): void {
    proxy.dropped++;
    client.resetAndDestroy();
  }

  async function spring(): Promise<void> {
    const set = trap;
    if (!set || !(await set.test()) || trap !== set) return;
    [trap, toRefuse] = [undefined, set.refusals];
    clients.forEach(drop);
  }

  async function relay(client: net.Socket): Promise<void> {
    const server = net.connect(upstream);
    clients.add(client);
    client.on("close", () => clients.delete(client) && server.destroy()).pipe(server);
    for await (const chunk of server) {
      await spring();
      client.write(chunk);
    }
    client.end();
  }

  const listener = net.createServer((client) => {
    client.on("error", () => undefined);
    if (toRefuse-- > 0) drop(client);
    else relay(client).catch(() => client.destroy());
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  url.port = String((listener.address() as net.AddressInfo).port);
  const proxy: Proxy = {
    url: url.origin,
    dropped: 0,
    cutWhen: (test, refusals = Infinity) => void (trap = { test, refusals }),
    mend: () => void (toRefuse = 0),
    close() {
      listener.close();
      for (const client of clients) client.destroy();
    },
  };
  return proxy;
}
