// A platform that a release has deployed is upgraded in place to the checkout. Each test starts from what the one before it
// left. The data is read as a user would read it, so that these tests hold wherever a host keeps it.
import fs from "node:fs";
import { isIP } from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { killJobAt } from "../support/job-faults";
import { killUp } from "../support/kill";
import { generatedSecrets } from "../support/leaks";
import { RELEASES } from "../support/released";
import { keyFor, minio, s3Client } from "../support/s3";
import { Shop } from "../support/shop";
import { changes, getObject, guest, hetzner, removeServers, secretData, type Step } from "../support/system";
import { SUM_ORDERS } from "../support/tenants";

/** The ends of the types whose replacement or deletion loses data, a secret, an address or a name. */
const LASTING = [
  ...[":Volume", ":PrimaryIp", ":Network", ":Namespace"],
  ...[":Bucket", ":SecretRecord", ":PostgresqlDatabase", ":GarageBucket"],
];
const losses = (steps: Step[]) =>
  steps.filter(({ op, type }) => /replace|delete/.test(op) && LASTING.some((end) => type.endsWith(end)));
const SERVICES = ["db", "store", "web"];

describe.each(RELEASES)("from %s", (commit) => {
  const name = `v${commit}`;
  const shop = new Shop(name);
  const { project } = shop;
  const installed = (when: string) => path.join(String(process.env.CROFT_TEST_RELEASES), commit, when);
  const asset = { Bucket: `${name}-test-assets`, Key: "logo" };
  const json = async (...args: string[]) => JSON.parse((await shop.croft([...args, "--json"])).stdout);

  let backupKeys: object | undefined;
  let servers: object[] | undefined;
  const configure = (web: object = {}, db: object = {}) =>
    shop.configure({
      backupKeys,
      db: { rotation: { age: "90d" }, ...db },
      web: { links: ["db", "cookie"], ...web },
      services: [
        {
          ...{ type: "docker", name: "worker", from: "web", stateless: true },
          ...{ command: ["sleep", "infinity"], stopGracePeriod: "1s" },
        },
      ],
      buckets: ["assets", "findings"],
      top: {
        servers,
        namespace: name,
        secrets: [{ name: "cookie", keys: ["key"], age: "30d", overlap: "1d" }],
        guids: [{ name: "space", displayName: "Sales", resource: { apiVersion: "v1", kind: "ConfigMap" } }],
        scans: {
          bucket: "findings",
          runs: [{ name: "perimeter", exposureOf: ["web"], parameters: ["-p", "22,80,443"], suspend: true }],
        },
      },
    });

  async function data() {
    const { Body } = await s3Client(minio).getObject(asset);
    const { volumes } = hetzner();
    return {
      ...(await shop.checksums()),
      asset: await Body?.transformToString(),
      volumes: volumes.map(({ id }) => id),
    };
  }

  async function secrets() {
    const resources = await project.resources();
    const due = (await json("secrets", "status")).map(({ secret, key, dueAt }) => [`${secret} ${key}`, dueAt]);
    const inWorker = 'echo "$COOKIE_KEY $DATABASE_PASSWORD"; psql "$DATABASE_URL" -Atc "SELECT count(*) FROM orders"';
    return {
      generated: generatedSecrets(resources),
      credentials: resources[0].outputs.credentials,
      inCluster: await secretData(name, "cookie"),
      inWorker: (await shop.croft(["run", "worker", "--", "sh", "-c", inWorker])).stdout,
      due: Object.fromEntries(due),
    };
  }

  async function addresses() {
    const hosts = [...SERVICES, "worker"].map((service) => guest(`${name}-test-${service}-0`));
    const { space } = (await project.outputs<{ summary: { guids: Record<string, string> } }>()).summary.guids;
    const objects = [getObject("v1", "ConfigMap", name, space), getObject("v1", "Secret", name, "cookie")];
    return {
      hosts: hosts.map((host) => [host.address(), host.address("ipv6"), host.privateAddress()]),
      dns: Object.fromEntries(hetzner().rrsets.map(({ name, type, records }) => [`${name} ${type}`, records])),
      objects: (await Promise.all(objects)).map(({ metadata }) => `${metadata.name} ${metadata.uid}`),
    };
  }

  const look = async () => ({ data: await data(), secrets: await secrets(), addresses: await addresses() });
  let before: Awaited<ReturnType<typeof look>>;
  let backedUp: object;
  let backups: { server: string; repository: string; id: string; time: string }[];
  let scan: { run: { state: string }; findings: { change: string }[] };

  const hosts = { ...shop.hosts, worker: guest(`${name}-test-worker-0`) };
  const postgresqlRun = () => hosts.db.sh("systemctl show -P InvocationID croft-postgresql");
  let firstRun: string;

  /** Every firewall is up and would come back at a boot, SSH admits keys alone, the site answers and PostgreSQL runs on. */
  async function expectUnharmed() {
    const look = `systemctl is-active croft-firewall; systemctl is-enabled croft-firewall; nft --check -f /etc/croft/firewall.nft
      nft list chain inet croft input | grep -o 'policy drop'; sshd -T | grep ^passwordauth; ls /etc/ssh/croft_authorized_keys`;
    const seen = await Promise.all(Object.keys(hosts).map((service) => shop.croft(["ssh", service, "--", look])));
    const wanted = "active\nenabled\npolicy drop\npasswordauthentication no\n/etc/ssh/croft_authorized_keys\n";
    expect(seen.map(({ stdout }) => stdout)).toEqual(Array(4).fill(wanted));
    expect([await shop.orders(), await postgresqlRun()]).toEqual(["2000", firstRun]);
  }

  /** An `up` in which each host gets as far as it can. */
  async function failingUp(kills: Record<string, string>) {
    const killed = await Promise.all(Object.entries(kills).map(([service, words]) => killJobAt(hosts[service], words)));
    const { status, output, steps } = await shop.up({ mayFail: true, args: ["--continue-on-error"] });
    expect([await Promise.all(killed.map((happened) => happened())), output]).toEqual([killed.map(() => true), output]);
    expect([status !== 0, losses(steps)]).toEqual([true, []]);
    await expectUnharmed();
    return output;
  }

  /** What the app, which logs in for each request, has answered meanwhile. */
  async function answersDuring(work: () => Promise<unknown>): Promise<string[]> {
    const answers = new Set<string>();
    let done = false;
    const working = work().finally(() => (done = true));
    working.catch(() => undefined);
    for (; !done; await sleep(50)) answers.add(await shop.orders());
    await working;
    return [...answers];
  }

  afterAll(removeServers);

  test("the release deploys, takes backups, runs a scan and saves a kit", async () => {
    project.usePackagesOf(installed("before"));
    await configure();
    await shop.up();
    await s3Client(minio).putObject({ ...asset, Body: "a logo" });
    await shop.write("backed-up");
    await shop.croft(["backup", "now"]);
    [backedUp, backups] = [await shop.checksums(), await json("backup", "list")];
    await shop.croft(["scan", "run", "perimeter"]);
    scan = await json("scan", "results", "perimeter");
    await shop.croft(["kit", "save"]);
    // No backup has these files and objects, so a restore cannot pass for an upgrade.
    await shop.write("newer");
    [before, firstRun] = [await look(), await postgresqlRun()];

    expect([scan.run.state, scan.findings.length > 1]).toEqual(["done", true]);
    expect(before.data.volume).toMatch(/\.\/newer\/file\n.*\.\/stock\n|\.\/stock\n.*\.\/newer\/file\n/s);
    expect(before.secrets.inWorker).toMatch(new RegExp(`^${before.secrets.inCluster.key} \\S{20,}\n2000\n$`));
    expect(Object.values(before.secrets.due).filter(Boolean).length).toBeGreaterThan(2);
    const types = (await project.resources()).map(({ type }) => type);
    expect(LASTING.filter((end) => !types.some((type) => type.endsWith(end)))).toEqual([]);
  }, 900_000);

  test("the checkout refuses the backups' key for pods, and takes the changelog's step", async () => {
    project.usePackagesOf(installed("after"));
    const refused = await shop.up({ mayFail: true });
    expect(refused.output).toContain('the Secret of the bucket "findings" would give pods a key that can delete');
    expect(changes(refused.steps)).toEqual([]);
    backupKeys = await keyFor(shop.bucket);
  });

  test("a base that fails, or is killed while it is split from the old release, harms nothing", async () => {
    await configure();
    const refusal = "/etc/systemd/system/croft-proxy.service.d/refuse.conf";
    await hosts.web.sh(`mkdir ${path.dirname(refusal)}; cat >${refusal}; systemctl daemon-reload`, {
      input: "[Service]\nExecStartPre=/bin/sh -c '! grep import /etc/croft/Caddyfile'\n",
    });
    await hosts.worker.sh("install -D /dev/null /var/lib/croft/base/releases/1");
    const output = await failingUp({ db: "^ln .*/base/good$", store: "^mv .*/release.env$" });
    expect(output).toMatch(/release to \S+-web-0:.*The previous release is serving again/s);
    expect(output).toMatch(/release to \S+-worker-0:.*Nothing was switched/s);
    await hosts.web.sh(`rm ${refusal}; systemctl daemon-reload`);
  }, 900_000);

  test("nor does a kill in a base's switch, or in a service's staging or switch", async () => {
    await failingUp({
      web: "^systemctl restart croft-proxy",
      worker: "^mv .* /etc/croft/firewall.nft$",
      db: "^mv .* /var/lib/croft/last-number$",
      store: "^mv .* /usr/local/lib/croft/check.sh$",
    });
  }, 900_000);

  test("nor does a kill of the up itself", async () => {
    const { killed } = await killUp(project, ({ phase, name }) => phase === "begin" && name.endsWith("-db-0-release"));
    expect(killed).toBe(true);
    await shop.croft(["repair", "--yes"]);
    await expectUnharmed();
  }, 900_000);

  test("an upgrade that fails goes back to the old release, which keeps what its image's volume held", async () => {
    await configure({ command: ["false"], healthCheck: { timeout: "1s" } });
    expect(await failingUp({})).toContain("The previous release is serving again.");
    expect(await data()).toEqual(before.data);
  }, 900_000);

  test("the checkout's up replaces and deletes nothing that holds data, and no login fails", async () => {
    await configure();
    const answers = await answersDuring(async () => {
      const { status, output, steps } = await shop.up({ mayFail: true });
      expect(losses(steps)).toEqual([]);
      expect(output).not.toContain("restarts PostgreSQL");
      if (status !== 0) throw new Error(`pulumi up exited with ${status}:\n${output}`);
    });
    expect(answers).toEqual(["2000"]);
  }, 900_000);

  test("rows, files, objects, secrets and addresses are the same, every host is healthy, and PostgreSQL was never restarted", async () => {
    expect(await look()).toMatchObject(before);
    await expectUnharmed();
    const { hosts } = (await shop.json("status")).data;
    expect(hosts).toMatchObject(Array(4).fill({ status: "healthy" }));
    expect(hosts.find(({ service }) => service === "db")).toMatchObject({
      settingsPending: true,
      backups: expect.arrayContaining([expect.objectContaining({ repository: "stream", status: "ok" })]),
    });
  });

  test("the next preview shows no change", async () => {
    expect(changes((await project.preview({ args: ["--expect-no-changes"] })).steps)).toEqual([]);
  });

  test("a secret whose old date has come rotates, though its new clock has not ticked", async () => {
    const state = project.stateText();
    project.backdate(["p-cookie-record"], 30 * 86_400_000);
    const { steps } = await project.preview().finally(() => fs.writeFileSync(project.stateFile, state));
    expect(Object.keys(steps.find(({ name }) => name === "p-cookie-content").diff)).toContain("data.key");
  });

  test("the old scan results open, and the next run is compared with them", async () => {
    expect(await json("scan", "results", "perimeter")).toMatchObject(scan);
    const { findings } = await json("scan", "run", "perimeter");
    // The release scanned no IPv6 address.
    const changesAt = (family: number) =>
      findings.filter(({ attributes }) => isIP(attributes.ip_addresses[0]) === family).map(({ change }) => change);
    expect(changesAt(4)).toEqual(scan.findings.map(() => "unchanged"));
    expect(changesAt(6)).toEqual(scan.findings.map(() => "new"));
  });

  test("with the state deleted, a preview stops, and the old kit rebuilds it with nothing restarted", async () => {
    const started = () =>
      Promise.all(
        Object.values(shop.hosts).map((host) =>
          host.sh("systemctl show -P InvocationID 'croft-[agp]*.service'; docker ps --quiet 2>&1 || true"),
        ),
      );
    const running = [hetzner(), await started()];
    fs.rmSync(project.stateFile);

    const stopped = await project.preview({ mayFail: true });
    expect([stopped.status !== 0, stopped.output]).toEqual([true, expect.stringContaining("run `croft adopt`")]);
    await shop.croft(["adopt", "--yes"]);
    expect(changes((await project.preview()).steps)).toEqual([]);
    expect([hetzner(), await started()]).toEqual(running);
    await shop.hosts.web.sh("systemctl restart croft-app");
    expect(await look()).toMatchObject(before);
    expect(await shop.orders()).toBe("2000");
    // This throws unless the exit status is 0, and then shows the problem.
    expect(await json("status")).toMatchObject({ kit: { status: "current" } });
  }, 600_000);

  test("the old backups are listed and verify, and restore what they held", async () => {
    expect(await json("backup", "list")).toEqual(
      expect.arrayContaining(backups.map((it) => expect.objectContaining(it))),
    );
    await shop.croft(["backup", "verify"]);
    for (const service of SERVICES) {
      const times = backups.filter(({ server }) => server === `${name}-test-${service}-0`).map(({ time }) => time);
      await shop.croft(["backup", "restore", service, "--to", times.sort().at(-1), "--from", "s3", "--yes"]);
    }
    // No backup of the release has the image's volume, so that stays as it is.
    expect(await shop.checksums()).toEqual({ ...backedUp, volume: before.data.volume });
  }, 600_000);

  test("a rotation moves the links to their second logins, and no login fails", async () => {
    await configure({}, { rotation: { age: "90d", revision: 1 } });
    expect(await answersDuring(shop.up)).toEqual(["1000"]);
    const enabled = "SELECT string_agg(rolname, ' ' ORDER BY rolname) FROM pg_roles WHERE rolcanlogin";
    expect(await shop.sql(enabled)).toBe("postgres shop web.shop~2 worker.shop~2");
  }, 600_000);

  test("the database moves onto a shared server with all its rows, in the way that the refusal names", async () => {
    await shop.addRows(500);
    const { db: rows } = await shop.checksums();
    const moved = { server: "main", dataSize: undefined, backupSize: undefined };
    servers = [{ name: "main", dataSize: 10, backupSize: 10 }];
    await configure({}, moved);
    expect((await project.preview({ mayFail: true })).output).toMatch(/"protect: false".*"movedFrom: db"/);
    for (const db of [{ protect: false }, { ...moved, movedFrom: "db" }]) {
      await configure({}, db);
      await shop.up();
    }
    const inWorker = await shop.croft(["run", "worker", "--", "sh", "-c", `psql "$DATABASE_URL" -Atc "${SUM_ORDERS}"`]);
    expect([inWorker.stdout.trim(), await shop.orders()]).toEqual([rows, "1500"]);
    const { servers: left, volumes } = hetzner();
    expect([...left, ...volumes].filter((it) => it.name.includes("-db-"))).toEqual([]);
    await shop.croft(["backup", "now", "db"]);
  }, 900_000);
});
