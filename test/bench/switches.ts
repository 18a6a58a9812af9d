// What visitors see of releases, on booted guests: failed requests, the longest wait, and what a connection for each request costs.
import assert from "node:assert/strict";
import { underPosts } from "../support/load";
import { slowImage } from "../support/slow-app";
import { eventually, removeServers } from "../support/system";
import { Tenants } from "../support/tenants";
import { inTurn, limitRow, plainRow, ratioRow, time } from "./measure";

const IN_A_ROW = Number(process.env.CROFT_BENCH_RELEASES ?? 30);
const REQUESTS = 2000;

export async function measure(): Promise<string[][]> {
  const team = new Tenants("bench");
  const [web, main] = [team.host("web"), team.host("main")];
  const images = [await slowImage("v1"), await slowImage("v2")];
  const broken = await slowImage("broken");
  const app = { type: "docker", image: images[0], endpoints: [{ containerPort: 8080 }], links: ["db"] };
  const shared = { server: "main", backup: { enabled: false } };
  team.services = {
    db: { type: "postgresql", ...shared, databases: [{ name: "shop" }] },
    web: { ...app, stateless: true },
    notes: { ...app, ...shared },
  };
  await team.up();

  let count = 0;
  const release = (name: string) => team.change(name, { image: images[++count % 2], env: { COUNT: String(count) } });
  async function during(name: string, work: () => Promise<unknown>) {
    const [tally] = await underPosts([team.url(name)], work);
    assert.deepEqual(tally.failures, []);
    return tally;
  }

  const left = async () => {
    const units = "croft-app.service croft-proxy.service docker.service containerd.service";
    const memory = `source /usr/local/lib/croft/host-lib.sh; systemctl show -P ControlGroup ${units} | memory_of`;
    const [containers, pinned, bytes] = (
      await web.sh(`docker ps --all --quiet | wc -l; docker image ls --all --quiet | wc -l
        ${memory}`)
    ).split("\n");
    return `${containers}, ${pinned}, ${Math.round(Number(bytes) / 2 ** 20)} MiB`;
  };
  const states: string[] = [];
  const series = await during("web", async () => {
    for (let done = 1; done <= IN_A_ROW; done++) {
      await release("web");
      if (done === 5 || done === IN_A_ROW) states.push(await left());
    }
  });
  assert.equal(await main.sh("docker ps --all --quiet | wc -l"), "1");

  /** The mean time of a request through a proxy, in ms. */
  const latency = async (port: number) =>
    (1000 * (await time(() => web.sh(`curl --silent --fail 'http://127.0.0.1:${port}/?[1-${REQUESTS}]' >/dev/null`)))) /
    REQUESTS;
  await web.sh("systemd-run --unit pooling caddy reverse-proxy --from :8001 --to 127.0.0.1:8080");
  await eventually(() => web.sh("curl --silent 127.0.0.1:8001 || true"));
  const { each, pooled } = await inTurn({ each: () => latency(8000), pooled: () => latency(8001) });
  await web.sh("systemctl stop pooling");

  const { wait, failure } = await inTurn({
    wait: async () => (await during("notes", () => release("notes"))).longest / 1000,
    failure: async () => {
      const { image } = team.services.web;
      await team.change("web", { image: broken }, { mayFail: true });
      const failedAt = Date.now() / 1000;
      team.services.web.image = image;
      return (
        failedAt - parseFloat(await web.sh("journalctl --output short-unix --grep 'Starting broken' --lines 1 --quiet"))
      );
    },
  });

  await removeServers();
  return [
    [`Failed requests in ${IN_A_ROW} releases in a row`, `0 of ${series.sent}`, "", "", "", ""],
    ["Containers, image tags and memory after them, beside the 5th", states[1], states[0], "", "", ""],
    plainRow("The longest wait in a release of a service with data", wait, "s"),
    limitRow("From a broken image's start until `up` has failed", failure, "s", 10),
    ratioRow("A request through the proxy, beside one on a pooled connection", each, pooled, "ms"),
  ];
}
