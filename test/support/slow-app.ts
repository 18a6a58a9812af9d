// Services whose app is test/fixtures/slow-app.py.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { createInterface } from "node:readline";
import { checkout, sandboxEnv } from "./exec";
import { buildImage } from "./system";

export const slowImage = (VERSION: string) =>
  buildImage(`slow:${VERSION}`, {
    packages: ["python3.13-minimal", "libpython3.13-minimal", "libpython3.13-stdlib", "postgresql-client-17"],
    files: { "/app.py": fs.readFileSync(path.join(checkout, "test/fixtures/slow-app.py"), "utf8") },
    command: ["python3.13", "/app.py"],
    env: { VERSION },
  });

/** A connection that the proxy has upgraded. The app answers each line with its version, until it is closed. */
export async function websocket(url: string) {
  assert.match(new URL(url).hostname, /\.test$/);
  const headers = { connection: "Upgrade", upgrade: "websocket" };
  const [, socket] = await once(https.get(url, { agent: false, ca: sandboxEnv.CROFT_SANDBOX_CA, headers }), "upgrade");
  const reader = createInterface({ input: socket }).on("error", () => undefined);
  const lines = reader[Symbol.asyncIterator]();
  return {
    ask: async (): Promise<string> => (
      socket.write("?\n"),
      (await lines.next().catch(() => ({ value: undefined }))).value ?? "closed"
    ),
    close: () => void socket.destroy(),
  };
}
