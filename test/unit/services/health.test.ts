// The check that a host runs, against a server on loopback. Only Docker, which would give the container's address, is left out.
import http from "node:http";
import fs from "node:fs";
import type { AddressInfo } from "node:net";
import os from "node:os";
import path from "node:path";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { dockerServiceSchema } from "../../../components/services/docker/schema";
import { dockerWorkload } from "../../../components/services/docker/workload";
import { OWN_SLOT } from "../../../components/hosts/slot";
import { onServer } from "../../support/workloads";

type App = (request: http.IncomingMessage) => [status: number, headers?: Record<string, string>];

async function check(app: App, domains = ["shop.example"]): Promise<string> {
  const server = http.createServer((request, response) => response.writeHead(...app(request)).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const given = {
    image: "app:1",
    endpoints: [{ containerPort: (server.address() as AddressInfo).port }],
    healthCheck: { path: "/up" },
  };
  const { files } = onServer(
    dockerWorkload(
      OWN_SLOT,
      { ...dockerServiceSchema.parse(given), name: "web" },
      "site",
      domains.map((name) => ({ name })),
    ),
  );
  const RELEASE = fs.mkdtempSync(path.join(os.tmpdir(), "croft-health-"));
  for (const file of files.filter(({ content }) => typeof content === "string")) {
    const target = path.join(RELEASE, "files", file.path);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(target, String(file.content));
  }
  const script = `exec 2>&1; touch "$RELEASE/release.env"; source "$RELEASE/files$0"; address_of() { echo 127.0.0.1; }
    await_health true is_healthy app && echo passed || echo "$reason"`;
  const child = spawn("bash", ["-c", script, `${OWN_SLOT.scripts}/health.sh`], {
    env: { ...process.env, RELEASE, HEALTH_LIMIT: "0" },
  });
  const said = await text(child.stdout);
  server.close();
  fs.rmSync(RELEASE, { recursive: true });
  return said;
}

const secure =
  (status: number): App =>
  ({ headers, url }) =>
    headers["x-forwarded-proto"] === "https" ? [status] : [301, { location: `https://${headers.host}${url}` }];
const moved =
  (status: number): App =>
  ({ url }) =>
    url === "/up" ? [302, { location: "/next" }] : [status];

test.each<[string, App, string]>([
  ["insists on HTTPS, and works", secure(200), "passed"],
  ["insists on HTTPS, and fails", secure(500), "/up answered with status 500"],
  ["ignores the proxy's header", ({ url }) => [301, { location: `https://shop.example${url}` }], "redirects in a loop"],
  ["redirects to a page that fails", moved(500), "/next answered with status 500"],
  ["redirects to its login", moved(401), "passed"],
  ["redirects to another site", () => [302, { location: "https://shop.example.org/" }], "passed"],
  ["redirects to set a cookie", () => [302, { location: "/up", "set-cookie": "a=b" }], "passed"],
])("an app that %s", async (_, app, words) => expect(await check(app)).toContain(words));

test.each([
  [["shop.example"], "https", "shop.example"],
  [[], "http", "localhost"],
])("with the domains %j, the check has the proxy's headers", async (domains, proto, host) => {
  let seen = {};
  await check(({ headers }) => ((seen = headers), [200]), domains);
  expect(seen).toMatchObject({
    host,
    "x-forwarded-host": host,
    "x-forwarded-proto": proto,
    "x-forwarded-for": "127.0.0.1",
  });
});
