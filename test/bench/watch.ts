// What a server's own checks cost on an idle host, and how long a hung app takes to be serving again and reported.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startReceiver } from "../support/receiver";
import { buildImage, eventually, hostSettings, removeServers, request } from "../support/system";
import { SMALL, Tenants } from "../support/tenants";
import { limitRow, time } from "./measure";

const ROUNDS = 20;
const ROUND_SECONDS = 55;

export async function measure(): Promise<string[][]> {
  const team = new Tenants("bench");
  const main = team.host("main");
  const receiver = await startReceiver();
  const alerts = { webhooks: [`${receiver.url}/json`], heartbeatUrl: `${receiver.url}/beat` };
  const command = ["httpd", "-f", "-p", "8080", "-h", "/www"];
  const image = await buildImage("idle:1", { files: { "/www/index.html": "up" }, command });
  const app = { type: "docker", image, endpoints: [{ containerPort: 8080 }] };
  const jobs = [{ name: "report", schedule: "0 3 * * *", command: ["true"] }];
  team.more = { hosts: { ...hostSettings, alerts } };
  team.servers = { main: SMALL };
  team.services = {
    db: { type: "postgresql", server: "main", databases: [{ name: "shop" }] },
    queue: { type: "valkey", server: "main" },
    web: { ...app, server: "main", links: ["db", "queue"], jobs },
    worker: { type: "docker", server: "main", from: "web", stateless: true },
    lone: { ...app, ...SMALL },
  };
  await team.up();
  await Promise.all(["web", "lone"].map((name) => team.get(name)));

  // The whole guest's time, so that what systemd, Docker and the services do for the checks counts too.
  async function share(host: typeof main): Promise<number[]> {
    const used = async () =>
      Number(await host.sh(`awk '$1 == "usage_usec" { print $2 }' /sys/fs/cgroup/cpu.stat`)) / 1e6;
    await host.sh("systemctl start croft-watch");
    const shares = [];
    for (let batch = 0; batch < 3; batch++) {
      const before = await used();
      await host.sh(`for i in $(seq ${ROUNDS}); do systemctl start croft-watch; done`);
      shares.push((100 * ((await used()) - before)) / ROUNDS / ROUND_SECONDS);
    }
    return shares;
  }
  const [alone, shared] = [await share(team.host("lone")), await share(main)];

  // The worst moment to hang is just after a round.
  assert.deepEqual(receiver.at("/json"), []);
  await main.sh("systemctl start croft-watch; docker kill --signal STOP app-svc-web");
  const healed = await time(async () => {
    await eventually(() => receiver.at("/json").length > 0, 300);
    while ((await request(team.url("web"), { timeout: 2000 }).catch(() => undefined))?.status !== 200) await sleep(200);
  });
  await removeServers();
  return [
    limitRow("Checks of an idle server with one app, in % of a core", alone, "%", 1),
    limitRow("The same with PostgreSQL, Valkey, an app with a job, and a worker", shared, "%", 1),
    limitRow("From a hang just after a round until the app serves and is reported", [healed], "s", 120),
  ];
}
