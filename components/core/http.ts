// Croft's one way to make an HTTP request. Unlike `fetch`, it takes a private CA, a client certificate, a proxy or a tunnel.
import http from "node:http";
import https from "node:https";
import { MINUTE } from "./duration";
import { formatBytes } from "./schema/limits";

export interface HttpOptions extends Omit<https.RequestOptions, "headers"> {
  headers?: http.OutgoingHttpHeaders;
  body?: string | Buffer;
  /** For the whole exchange, in milliseconds. It fails with the code ABORT_ERR. The default is a minute. */
  timeout?: number;
  /** How long the server may be silent before and after it takes the connection. It fails with the code ETIMEDOUT. */
  silence?: { connecting: number; connected: number };
  /** The longest answer to take. */
  maxBytes?: number;
}

export interface HttpAnswer {
  status: number;
  headers: http.IncomingHttpHeaders;
  body: Buffer;
}

/** Returns the answer whatever its status, and follows no redirect. */
export function httpRequest(url: string, options: HttpOptions = {}): Promise<HttpAnswer> {
  const { body, timeout = MINUTE, silence, maxBytes = Infinity, ...rest } = options;
  return new Promise((resolve, reject) => {
    const client = new URL(url).protocol === "http:" ? http : https;
    const request = client.request(url, { ...rest, timeout: silence?.connecting });
    const abort = (message: string, code?: string): void => {
      reject(Object.assign(new Error(message), { code }));
      request.destroy();
    };
    const timer = setTimeout(() => abort("timed out", "ABORT_ERR"), timeout).unref();
    request.on("error", reject).on("close", () => clearTimeout(timer));
    // Node applies the second limit once the socket has connected.
    if (silence) request.on("socket", () => request.setTimeout(silence.connected));
    if (silence) request.on("timeout", () => abort("timed out", "ETIMEDOUT"));
    request.on("response", (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on("error", reject).on("data", (chunk: Buffer) => {
        if ((size += chunk.length) <= maxBytes) chunks.push(chunk);
        else abort(`it is larger than ${formatBytes(maxBytes)}`);
      });
      const { statusCode: status = 0, headers } = response;
      response.on("end", () => resolve({ status, headers, body: Buffer.concat(chunks) }));
    });
    // Node would give the body of a DELETE no length.
    if (body?.length) request.setHeader("content-length", Buffer.byteLength(body));
    request.end(body);
  });
}
