// examples/product.yaml in the booted sandbox, with test/fixtures/product-app.js as its app.
import assert from "node:assert/strict";
import dgram from "node:dgram";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { buildSync } from "esbuild";
import { read, textsOf } from "./docs";
import {
  buildImage,
  checkout,
  createProject,
  CROFT,
  type ExecOptions,
  exec,
  hostSettings,
  request,
  type RunOptions,
  tempDir,
} from "./system";

function bundle(): string {
  const lines = textsOf("docs/databases.md", "js").find((text) => text.includes('require("postgres")'));
  const documented = path.join(tempDir(), "postgres.js");
  fs.writeFileSync(documented, `module.exports = () => { ${lines}; return sql; };`);
  const { outputFiles } = buildSync({
    entryPoints: [path.join(checkout, "test/fixtures/product-app.js")],
    ...{ bundle: true, platform: "node", write: false, nodePaths: [path.join(checkout, "node_modules")] },
    alias: { "documented-postgres": documented },
    external: ["msgpackr-extract"],
  });
  return outputFiles[0].text;
}

const role = (name: string) => `#!/bin/sh\nexec node /app.js ${name} "$@"\n`;

export const productImage = (VERSION: string) =>
  buildImage(`product:${VERSION}`, {
    packages: ["libstdc++6"],
    files: {
      "/usr/bin/node": { program: process.execPath },
      "/app.js": bundle(),
      ...{ "/usr/bin/admin": role("web"), "/usr/bin/worker": role("worker"), "/usr/bin/report": role("report") },
    },
    command: ["node", "/app.js", "web"],
    env: { VERSION },
  });

/** The file itself, and an environment of the test's own after its last one. */
const program = `
const { loadConfig, Platform, speedUpSdk } = require("pulumi-croft");
speedUpSdk();
module.exports = new Platform("p", loadConfig("cloud.yaml", { environment: "test" })).outputs;
`;

export class Product {
  readonly project = createProject({ name: "acme", files: { "index.js": program } });
  image = "";
  /** What the environment changes. A test edits these. */
  hosts: object = { ...hostSettings, minHealthyTime: "2s" };
  services: Record<string, object> = {};

  up(options?: RunOptions) {
    const services = Object.entries(this.services).map(([name, keys]) => ({ name, ...keys }));
    const test = JSON.stringify({ hosts: this.hosts, ...(services.length > 0 && { services }) });
    this.project.write({ "cloud.yaml": `${read("examples/product.yaml")}  test: ${test}\n` });
    return this.project.up({ ...options, env: { IMAGE: this.image } });
  }

  change(service: string, keys: object): void {
    this.services[service] = { ...this.services[service], ...keys };
  }

  croft = (args: string[], options?: ExecOptions) => this.project.exec([...CROFT, ...args], options);

  /** A route of the app. */
  async ask(route: string, body?: unknown, site = "acme.example") {
    return JSON.parse((await request(`https://${site}/${route}`, { body: JSON.stringify(body) })).text);
  }
}

/** A request from an address of the outside client. */
export async function visit(url: string, from: string, options: string[] = [], input?: string) {
  assert.match(new URL(url).hostname, /(^|\.)acme\.example$/);
  const format = "\n%{http_code} %{redirect_url}";
  const { stdout } = await exec(
    ["curl", "-4sgm20", "--path-as-is", "--interface", from, "-w", format, ...options, url],
    { input },
  );
  const [, text, status, location] = /^(.*)\n(\d+) (.*)$/s.exec(stdout) ?? [];
  return { status: Number(status), location, text };
}

const answerOf = (socket: net.Socket | dgram.Socket, event: string): Promise<string | undefined> =>
  once(socket, event, { signal: AbortSignal.timeout(3000) }).then(
    ([data]) => String(data),
    () => undefined,
  );

/** A client of an echo. It keeps its connection, or its port. `say` gives nothing where there is no answer. */
export function echoClient(protocol: "tcp" | "udp", host: string, port: number, localAddress?: string) {
  if (protocol === "tcp") {
    const socket = net.connect({ host, port, localAddress, family: localAddress ? 4 : 0 }).on("error", () => undefined);
    return {
      say: (text: string) => (socket.write(text), answerOf(socket, "data")),
      close: () => void socket.destroy(),
    };
  }
  const socket = dgram.createSocket(net.isIPv6(host) ? "udp6" : "udp4").bind(0, localAddress);
  return {
    say: (text: string) => (socket.send(text, port, host), answerOf(socket, "message")),
    close: () => void socket.close(),
  };
}

export function echo(...target: Parameters<typeof echoClient>): Promise<string | undefined> {
  const client = echoClient(...target);
  return client.say("hi").finally(client.close);
}
