// The helpers for requests, retries and address ranges, and Hetzner's client on top of them.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { httpRequest } from "../../components/core/http";
import { isRange, parseRange } from "../../components/core/ranges";
import { backoff, poll, retry } from "../../components/core/retry";
import { HetznerApi } from "../../components/hosts/hetzner/api";
import { skipPauses } from "../support/skip-pauses";

let respond: http.RequestListener;
let url: string;
const server = http.createServer((request, response) => respond(request, response));
beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(() => server.close().closeAllConnections());

describe("a request", () => {
  test("sends a body with any method, and follows no redirect", async () => {
    respond = (request, response) => request.pipe(response.writeHead(302, { location: "/other" }));
    const { status, body } = await httpRequest(url, { method: "DELETE", body: "größe" });
    expect([status, body.toString()]).toEqual([302, "größe"]);
  });

  test.each([
    [{ timeout: 50 }, { code: "ABORT_ERR" }],
    [{ silence: { connecting: 60_000, connected: 50 } }, { code: "ETIMEDOUT" }],
    [{ maxBytes: 3 }, { message: expect.stringContaining("larger than") }],
  ])("with %j gives up on an answer that does not end", async (options, error) => {
    respond = (_, response) => response.write("part");
    await expect(httpRequest(url, options)).rejects.toMatchObject(error);
  });
});

describe("with pauses skipped", () => {
  skipPauses();

  test.each([
    [{ pauses: [10, 30] }, [0, 10, 40]],
    [{ pauses: [] }, [0]],
    [{ pauses: backoff(10, 25), timeout: 90 }, [0, 10, 30, 55, 80, 90]],
  ])("the schedule %j ends with the last error or answer", async (schedule, expected) => {
    let [start, times] = [performance.now(), [] as number[]];
    const count = async () => times.push(performance.now() - start);
    await expect(retry(async () => Promise.reject(await count()), schedule)).rejects.toBe(expected.length);
    expect(times).toEqual(expected);
    [start, times] = [performance.now(), []];
    expect([await poll(count, schedule, () => false), times]).toEqual([expected.length, expected]);
  });

  test("Hetzner's client repeats a read and a locked action, but no action that may have begun", async () => {
    const action = (status: string) => [200, { action: { id: 1, status, error: null } }];
    const answers = [
      [423, { error: { code: "locked" } }],
      action("running"),
      [502],
      action("running"),
      action("success"),
      [502],
    ];
    const seen: string[] = [];
    respond = ({ method, headers }, response) => {
      const [status, body] = answers.shift();
      seen.push(`${method} ${headers.authorization}`);
      response.writeHead(status as number).end(JSON.stringify(body));
    };
    const api = new HetznerApi({ endpoint: url, token: "t\n" });
    await api.act("servers/7", "poweron");
    await expect(api.act("servers/7", "poweron")).rejects.toThrow("Hetzner's API does not answer: status 502");
    expect(seen).toEqual(["POST", "POST", "GET", "GET", "GET", "POST"].map((method) => `${method} Bearer t`));
  });
});

test.each(["010.0.0.0", "0xa.0.0.0", "10.0", "167772160", "::ffff:010.0.0.0"])("%s is no address", (address) => {
  for (const text of [address, `${address}/8`]) expect([parseRange(text), isRange(text)]).toEqual([undefined, false]);
});
