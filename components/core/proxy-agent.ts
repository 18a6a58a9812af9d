// HTTPS through the proxy that a kubeconfig names.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import type { Duplex } from "node:stream";
import tls from "node:tls";

export const PROXY_SCHEMES = ["http:", "https:", "socks5:"];

const TIMEOUT = 30_000;
const SOCKS = { version: 5, anonymous: 0, password: 2, connect: 1, ipv4: 1, name: 3, ipv6: 4 };

const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[(.*)\]$/, "$1");
const loginOf = ({ username, password }: URL): string[] => [username, password].map(decodeURIComponent);
const counted = (text: string): Buffer => Buffer.concat([Buffer.of(Buffer.byteLength(text)), Buffer.from(text)]);

async function byConnect(proxy: URL, host: string, port: number): Promise<Duplex> {
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const login = proxy.username && `Basic ${Buffer.from(loginOf(proxy).join(":")).toString("base64")}`;
  const request = (proxy.protocol === "https:" ? https : http).request({
    ...{ method: "CONNECT", host: hostOf(proxy), port: proxy.port || undefined, path, agent: false, timeout: TIMEOUT },
    servername: net.isIP(hostOf(proxy)) ? "" : proxy.hostname,
    headers: { host: path, ...(login && { "proxy-authorization": login }) },
  });
  request.on("timeout", () => request.destroy(new Error("it timed out"))).end();
  const [{ statusCode }, socket] = (await once(request, "connect")) as [http.IncomingMessage, net.Socket];
  if (statusCode === 200) return socket.setTimeout(0);
  socket.destroy();
  throw new Error(`it answered ${statusCode}`);
}

async function take(socket: net.Socket, length: number): Promise<Buffer> {
  for (let waited = false; ; waited = true) {
    const bytes = socket.read(length) as Buffer | null;
    if (bytes?.length === length) return bytes;
    if (bytes || socket.destroyed || (waited && socket.readableEnded)) throw new Error("it closed the connection");
    await new Promise<void>((resolve, reject) => {
      const wake = (): void => {
        socket.off("readable", wake).off("close", wake).off("error", reject);
        resolve();
      };
      socket.on("readable", wake).on("close", wake).on("error", reject);
    });
  }
}

/** The exchange of RFC 1928, with the login of RFC 1929. The proxy resolves the host's name. */
async function bySocks(proxy: URL, host: string, port: number): Promise<Duplex> {
  const socket = net.connect({ host: hostOf(proxy), port: Number(proxy.port || 1080), timeout: TIMEOUT });
  socket.on("timeout", () => socket.destroy(new Error("it timed out")));
  /** Sends a message, and returns the second byte of its answer, which holds the outcome. */
  const ask = async (...parts: Buffer[]): Promise<number> => {
    socket.write(Buffer.concat(parts));
    return (await take(socket, 2)).readUInt8(1);
  };
  try {
    const methods = proxy.username ? [SOCKS.anonymous, SOCKS.password] : [SOCKS.anonymous];
    const method = await ask(Buffer.of(SOCKS.version, methods.length, ...methods));
    if (!methods.includes(method)) throw new Error("it wants another kind of login");
    if (method === SOCKS.password && (await ask(Buffer.of(1), ...loginOf(proxy).map(counted))) !== 0)
      throw new Error("it refused the login");
    const target = [counted(host), Buffer.of(port >> 8, port & 255)];
    const outcome = await ask(Buffer.of(SOCKS.version, SOCKS.connect, 0, SOCKS.name), ...target);
    if (outcome !== 0) throw new Error(`it could not connect (SOCKS reply ${outcome})`);
    // The answer ends with the proxy's own address and port.
    const type = (await take(socket, 2)).readUInt8(1);
    const length = type === SOCKS.ipv4 ? 4 : type === SOCKS.ipv6 ? 16 : (await take(socket, 1)).readUInt8(0);
    await take(socket, length + 2);
    return socket.setTimeout(0);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Opens each connection through a proxy. TLS is spoken with the server, so the proxy sees no credentials. */
export class ProxyAgent extends https.Agent {
  readonly #proxy: URL;

  constructor(proxy: URL) {
    super();
    this.#proxy = proxy;
  }

  override createConnection(options: https.RequestOptions, done?: (error: Error | null, stream: Duplex) => void): null {
    const open = this.#proxy.protocol === "socks5:" ? bySocks : byConnect;
    const failed = done as ((error: Error) => void) | undefined;
    open(this.#proxy, options.host ?? "", Number(options.port))
      .then((socket) => tls.connect({ ...(options as tls.ConnectionOptions), socket }))
      .then(
        (stream) => done?.(null, stream),
        (error: Error) => failed?.(new Error(`the proxy at ${this.#proxy.host} failed: ${error.message}`)),
      );
    return null;
  }
}
