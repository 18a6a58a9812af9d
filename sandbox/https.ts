import type { IncomingHttpHeaders } from "node:http";
import https from "node:https";

const TIMEOUT_MS = 60_000;

/** One HTTPS request. Unlike `fetch`, it takes a private CA and a client certificate. */
export function send(
  url: string,
  options: https.RequestOptions,
  body?: string | Buffer,
): Promise<{ status: number; headers: IncomingHttpHeaders; text: string }> {
  return new Promise((resolve, reject) => {
    const request = https.request(url, { timeout: TIMEOUT_MS, ...options }, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
      response.on("end", () =>
        resolve({
          status: response.statusCode ?? 0,
          headers: response.headers,
          text: Buffer.concat(chunks).toString(),
        }),
      );
    });
    request.on("timeout", () => request.destroy(new Error(`${url} did not answer in time`))).on("error", reject);
    if (body !== undefined) request.setHeader("content-length", Buffer.byteLength(body));
    request.end(body);
  });
}
