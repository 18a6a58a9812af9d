// On the current LTS, the sandbox's plugins answer the request by which the engine learns that they are ready.
import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import { ltsNode } from "../support/lts";
import { checkout } from "../support/pack";

const [HEADERS, SETTINGS, GOAWAY] = [1, 4, 7];
const END_HEADERS = 4;

const frame = (type: number, flags: number, stream: number, payload = Buffer.alloc(0)) =>
  Buffer.concat([Buffer.from([0, 0, payload.length, type, flags, 0, 0, 0, stream]), payload]);

/** In HPACK: POST, http, an empty path, an authority and gRPC's content type. */
const FIELDS = Buffer.from("\x83\x86\x45\x00\x41\x09localhost\x5f\x10application/grpc", "latin1");

/** The type of the first frame that is about the request, or that ends the connection. */
async function answerTo(port: number): Promise<number | undefined> {
  const socket = net.connect(port, "127.0.0.1");
  socket.write(Buffer.concat([Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), frame(SETTINGS, 0, 0)]));
  socket.write(frame(HEADERS, END_HEADERS, 1, FIELDS));
  let rest = Buffer.alloc(0);
  for await (const chunk of socket) {
    for (rest = Buffer.concat([rest, chunk]); rest.length >= 9 && rest.length >= 9 + rest.readUIntBE(0, 3);) {
      if (rest[3] === GOAWAY || rest.readUInt32BE(5) === 1) return rest[3];
      rest = rest.subarray(9 + rest.readUIntBE(0, 3));
    }
  }
}

test.each([
  ["a stand-in", ["plugins/random/main.js"]],
  ["the language host", ["engine/language-host.js"]],
  ["the SDK's dynamic provider", ["engine/sdk-command.js", "dynamic-provider"]],
])("%s", async (_, [script, ...args]) => {
  const command = [path.join(checkout, "dist/sandbox", script), ...args, "127.0.0.1:1"];
  const plugin = spawn(ltsNode(), command, { cwd: checkout, stdio: ["ignore", "pipe", "inherit"] });
  try {
    const [port] = await once(plugin.stdout, "data");
    expect(await answerTo(Number(String(port)))).toBe(HEADERS);
  } finally {
    plugin.kill("SIGKILL");
  }
});
