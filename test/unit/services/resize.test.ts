// The step that resizes, against the stand-in's API behind a front that fails as Hetzner's does.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { provider } from "../../../components/hosts/hetzner/stop-provider";
import { hetznerApi } from "../../../sandbox/plugins/hcloud/http";
import { readProject } from "../../../sandbox/plugins/hcloud/project";
import { freshProjects, server } from "../stand-ins/hcloud-support";

freshProjects();

type Failure = [path: RegExp, status: number | "drop", code?: string];

/** Each failure happens once, to the first request that it matches. */
async function resize(failures: Failure[], token = "t".repeat(64)) {
  const { id } = await server();
  const api = hetznerApi(String(process.env.CROFT_SANDBOX_DIR));
  const front = http.createServer((request, response) => {
    const index = failures.findIndex(([path]) => path.test(request.url ?? ""));
    if (index < 0) return api(request, response);
    const [[, status, code]] = failures.splice(index, 1);
    if (status === "drop") request.socket.destroy();
    else response.writeHead(status).end(code ? JSON.stringify({ error: { code, message: "no" } }) : "<html>");
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${(front.address() as AddressInfo).port}/v1`;
  const login = { server: "web", address: "", hostKey: "", clientKey: "", connectTimeout: 1, renderTo: "." };
  const props = {
    ...login,
    serverType: "cx33",
    resize: { serverId: Number(id), keepDisk: true, api: { token, endpoint } },
  };
  const said = await provider.update("web", { serverType: "cx23", stoppedAt: "never" }, props).then(
    ({ outs }) => JSON.stringify(outs),
    (error: Error) => error.message,
  );
  front.closeAllConnections();
  front.close();
  expect([failures, said]).toEqual([[], expect.not.stringContaining(token)]);
  const [{ serverType, off }] = readProject().servers;
  return { said, serverType, off };
}

test("it gets past a lock, the rate limit, and reads that fail", async () => {
  const failures: Failure[] = [
    [/servers\/\d+$/, 502],
    [/poweroff/, 423, "locked"],
    [/v1\/actions/, "drop"],
    [/change_type/, 429, "rate_limit_exceeded"],
  ];
  expect(await resize(failures)).toMatchObject({ serverType: "cx33", off: undefined });
});

test.each<[Failure, RegExp]>([
  [[/poweroff/, 403, "token_readonly"], /token_readonly/],
  [[/change_type/, 412, "resource_unavailable"], /resource_unavailable/],
  [[/change_type/, "drop"], /does not answer/],
])("after %j the server is on", async (failure, cause) => {
  const { said, ...rest } = await resize([failure]);
  expect(rest).toEqual({ serverType: "cx23", off: undefined });
  expect(said.split("\n").slice(0, 2)).toEqual([expect.stringMatching(cause), "It is serving again, as a cx23."]);
});

test("it says so where the server cannot be powered on again", async () => {
  const { said, off } = await resize([
    [/change_type/, 412, "resource_unavailable"],
    [/poweron/, 403, "forbidden"],
  ]);
  expect([off, said]).toEqual([true, expect.stringMatching(/unavailable.*may be off.*Hetzner's console/s)]);
});

test("a token that does not work stops nothing", async () => {
  expect(await resize([], "short")).toMatchObject({
    said: expect.stringContaining("check HCLOUD_TOKEN"),
    off: undefined,
  });
});
