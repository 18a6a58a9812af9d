// The engine asks whether a plugin is ready with a request that has an empty path, and takes any error for a yes. The nghttp2 of
// Node 24 answers by giving up the whole connection, and the engine then waits for 10 seconds. So this gives the request a path.
import http2 from "node:http2";
import type { Socket } from "node:net";
import { Duplex, Transform } from "node:stream";

/** The end of the header of stream 1's HEADERS frame, and then `:method: POST`, `:scheme: http` and an empty `:path` in HPACK. */
const PROBE = Buffer.from("010400000001" + "8386" + "4500", "hex");
const ROOT_PATH = Buffer.from("84", "hex");
const LENGTH_BYTES = 3;
/** The probe is the first request, and the engine sends no other until it has the answer. */
const FIRST_BYTES = 512;

function withPath(chunk: Buffer): Buffer {
  const start = chunk.indexOf(PROBE);
  if (start < LENGTH_BYTES) return chunk;
  const end = start + PROBE.length;
  const mended = Buffer.concat([chunk.subarray(0, end - 2), ROOT_PATH, chunk.subarray(end)]);
  const frame = start - LENGTH_BYTES;
  mended.writeUIntBE(chunk.readUIntBE(frame, LENGTH_BYTES) - 1, frame, LENGTH_BYTES);
  return mended;
}

function mend(socket: Socket): Duplex {
  const readable = new Transform({
    transform: (chunk: Buffer, _, done) => done(null, socket.bytesRead < FIRST_BYTES ? withPath(chunk) : chunk),
  });
  socket.setNoDelay().pipe(readable);
  return Duplex.from({ readable, writable: socket }).on("error", () => socket.destroy());
}

/** Applies to each gRPC server that this process starts from now on, including those of Pulumi's SDK. */
export function answerProbes(): void {
  // Node 20 refuses only the request, which is the answer that the engine expects.
  if (process.versions.node.startsWith("20.")) return;
  const { createServer } = http2;
  http2.createServer = ((options: http2.ServerOptions) => {
    const server = createServer(options);
    const accepters = server.listeners("connection");
    return server.removeAllListeners("connection").on("connection", (socket: Socket) => {
      const connection = mend(socket);
      for (const accept of accepters) accept.call(server, connection);
    });
  }) as typeof createServer;
}
