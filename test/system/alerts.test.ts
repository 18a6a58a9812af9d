// What servers do by themselves, with no Croft process running. Each test starts from what the one before it left.
// Most begin the rounds of checks and the drills by hand, so as not to wait for each.
import { powerOff, powerOn } from "../../sandbox/plugins/hcloud/server-actions";
import { startReceiver } from "../support/receiver";
import { buildImage, connects, eventually, hostSettings, request, sandboxEnv } from "../support/system";
import { SITE, SMALL, Tenants } from "../support/tenants";

const team = new Tenants("ward");
const [main, edge] = [team.host("main"), team.host("edge")];
const [MAIN, EDGE] = ["ward-test-main-0", "ward-test-edge-0"];
const DATA = "/storage/data/services/web/docker/app";
const REPOSITORY = "/storage/backup/services/web/restic";
const TOKEN = "t0ken-of-the-chat";

/** As a database does after a crash, it writes for as long as /data/recovering exists, and only then listens. */
const START = `test ! -e /data/crash || exit 3
while test -e /data/recovering; do head -c 200000 /dev/zero >/data/log; sleep 0.2; done
exec httpd -f -p 8080 -h /www`;

let receiver: Awaited<ReturnType<typeof startReceiver>>;
let seen = 0;

const messages = () => receiver.at("/json").map(({ body }) => JSON.parse(body));
/** Those since the last call. */
function news() {
  const all = messages().slice(seen);
  seen += all.length;
  return all;
}
const briefly = () => news().map(({ status, service, check }) => `${status} ${service} ${check}`);

const roundsOf = (count: number) => `for i in $(seq ${count}); do systemctl start croft-watch.service; done`;
const rounds = (count: number, host = main) => host.sh(roundsOf(count));
/** The tests forge the notes that rounds and backups keep, which a timer's own run would correct. The timers stay active. */
const holdTimers = () =>
  main.sh(`for folder in /run/systemd/system/croft-{watch,svc-{db,web}-backup}.timer.d; do
      mkdir $folder; printf '[Timer]\\nOnActiveSec=\\nOnActiveSec=1d\\n' >$folder/by-hand.conf
    done
    systemctl daemon-reload; systemctl start croft-svc-{db,web}-backup`);
const container = () => main.sh("docker inspect --format '{{.Id}}' app-svc-web");
const hang = () => main.sh("docker kill --signal STOP app-svc-web");
const status = async (name: string) =>
  JSON.parse((await team.croft(["status", name, "--json"], { mayFail: true })).stdout).hosts;

/** Runs a command with a restic that first runs `script` where its arguments have that word. */
const withRestic = (word: string, script: string, command: string) =>
  main.sh(`cd /usr/local/bin; trap 'rm restic' EXIT
    printf '%s\\n' '#!/bin/bash' '[[ $* != *${word}* ]] || { ${script}; } >&2' 'exec /usr/bin/restic "$@"' >restic
    chmod +x restic; ${command}`);

test("each server sends a test message in each format, and a real ntfy takes its own", async () => {
  receiver = await startReceiver();
  const image = await buildImage("ward:1", { files: { "/www/index.html": "up" }, command: ["sh", "-c", START] });
  const ntfy =
    "[Service]\nDynamicUser=yes\nExecStart=/usr/bin/ntfy serve --config /dev/null --listen-http 127.0.0.1:2587\n";
  const webhooks = [
    `${receiver.url}/json?token=${TOKEN}`,
    ...["slack", "discord"].map((format) => ({ url: `${receiver.url}/${format}`, format })),
    { url: "http://127.0.0.1:2587/ops", format: "ntfy" },
  ];
  team.more = {
    hosts: {
      ...{ ...hostSettings, minHealthyTime: "2s" },
      alerts: { webhooks, heartbeatUrl: `${receiver.url}/beat/{server}` },
      metrics: { allowFrom: ["10.0.1.9"] },
      extras: { packages: ["ntfy"], units: [{ name: "chat.service", content: ntfy }] },
    },
  };
  team.servers = { main: SMALL, edge: { stateless: true, privateIp: "10.0.1.9" } };
  team.services = {
    db: { type: "postgresql", server: "main", databases: [{ name: "shop" }] },
    web: {
      ...{ ...SITE, server: "main", image, links: ["db"], healthCheck: { path: "/?key=of-the-check", timeout: "15s" } },
      jobs: [{ name: "report", schedule: "0 0 29 2 *", command: ["test", "!", "-e", "/data/fail"] }],
    },
  };
  await team.up();

  const { stdout } = await team.croft(["alerts", "test", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject(Array(8).fill({ delivered: true }));
  const sent = news();
  expect(sent.map(({ server }) => server).sort()).toEqual([EDGE, MAIN]);
  const { text, title } = sent.find(({ server }) => server === MAIN);
  expect(title).toBe(`Test: main on ${MAIN} (test)`);
  const posted = (path: string) => receiver.at(path).map((it) => ({ ...it, body: JSON.parse(it.body) }));
  expect(posted("/slack")).toContainEqual({ url: "/slack", type: "application/json", body: { text } });
  const quiet = { content: text, allowed_mentions: { parse: [] } };
  expect(posted("/discord")).toContainEqual({ url: "/discord?wait=true", type: "application/json", body: quiet });
  const stored = JSON.parse(await main.sh("curl -s '127.0.0.1:2587/ops/json?poll=1'"));
  expect(stored).toMatchObject({ title, message: text.slice(title.length + 1), tags: ["bell"], priority: 3 });
}, 900_000);

test("a healthy stack sends nothing through a release, a backup, a restore and a reboot, and its heartbeat goes on", async () => {
  await Promise.all([rounds(1), rounds(1, edge)]);
  await main.sh(`systemd-run --unit often bash -c 'while sleep 2; do systemctl start croft-watch; done'`);
  await team.change("web", { env: { VERSION: "2" } });
  await main.sh("systemctl stop often; croft-svc-db-backup now");

  const before = await container();
  await withRestic("--time", roundsOf(4), "croft-svc-web-backup now");
  expect(await container()).toBe(before);
  const hung = `docker kill --signal STOP app-svc-web; ${roundsOf(4)}; docker kill --signal CONT app-svc-web`;
  await withRestic("--sparse", hung, "croft-svc-web-backup restore");

  await main.reboot();
  await team.get("web");
  const beats = receiver.at(`/beat/${MAIN}`).length;
  await Promise.all([rounds(3), rounds(1, edge)]);
  expect(news()).toEqual([]);
  expect(receiver.at(`/beat/${MAIN}`).length).toBeGreaterThanOrEqual(beats + 3);
}, 600_000);

test("the node exporter has the checks, and answers only the given range on the private network", async () => {
  const metrics = await edge.sh(`curl -s ${main.privateAddress()}:9100/metrics`);
  expect(metrics).toContain('croft_service_healthy{service="web"} 1');
  expect(metrics).toMatch(/^croft_backup_success_timestamp_seconds\{repository="local",service="db"\} 1\.\d+e\+09$/m);
  expect(metrics).toContain("node_textfile_scrape_error 0");
  expect(await main.sh(`curl -sm 2 ${edge.privateAddress()}:9100/metrics || echo closed`)).toBe("closed");
  expect(await connects(main.address(), 9100)).toBe(false);
});

test("by its timer alone, a server restarts a hung app and reports that", async () => {
  const before = await container();
  await hang();
  const { cause, ...alert } = (await eventually(() => messages()[seen], 240)) as Record<string, string>;
  expect(alert).toMatchObject({ status: "firing", environment: "test", server: MAIN, service: "web" });
  expect(alert.command).toMatch(/^croft logs web --stack \S+$/);
  expect(cause).toMatch(/ \/ gave no answer on port 8080\. So the server has restarted it\.$/);
  await eventually(
    async () => (await request(team.url("web"), { timeout: 3000 }).catch(() => undefined))?.status === 200,
  );
  const after = await container();
  expect(after).not.toBe(before);

  await holdTimers();
  // The next restart waits.
  await hang();
  await rounds(1);
  await main.sh("docker kill --signal CONT app-svc-web");
  await rounds(2);
  expect([await container(), briefly()]).toEqual([after, ["firing web health", "resolved web health"]]);
  expect((await status("web"))[0]).toMatchObject({ status: "healthy", restartedByCheck: expect.any(String) });
}, 600_000);

test("an app with data is not restarted while it recovers, and is once it has stalled", async () => {
  const heal = "bash /usr/local/lib/croft/services/web/heal.sh && echo restarted || echo left";
  await main.sh(`touch ${DATA}/recovering; systemctl restart croft-svc-web-app`);
  await eventually(() => main.sh(`find ${DATA} -name log`));
  expect(await main.sh(`${heal}; sleep 15; ${heal}; sleep 2; ${heal}`)).toBe("left\nleft\nleft");
  await hang();
  expect(await main.sh(`rm ${DATA}/recovering; sleep 1; for i in 1 2; do ${heal}; done`)).toContain("restarted");
  await team.get("web");
});

test("a restart loop has one alert and one all-clear", async () => {
  // The last alert of its health is forgotten, or this one would count as flapping.
  await main.sh(`sed -i /^ended=/d /run/croft-watch/state; touch ${DATA}/crash; docker kill app-svc-web`);
  await eventually(async () => Number(await main.sh("systemctl show -P NRestarts croft-svc-web-app")) > 1);
  await rounds(4);
  expect(news()).toMatchObject([
    { status: "firing", service: "web", cause: expect.stringContaining("keeps restarting") },
  ]);
  await main.sh(`rm ${DATA}/crash; systemctl restart croft-svc-web-app`);
  await team.get("web");
  await rounds(3);
  expect(briefly()).toEqual(["resolved web health"]);
});

test("so have a nearly full volume, a failing backup, a failed job and a certificate near its end", async () => {
  const domain = "web.test.ward.test";
  const expiring = `/storage/data/caddy/certificates/other/${domain}`;
  const day = (offset: number) => `$(date -ud '${offset} days' +%Y%m%d%H%M%SZ)`;
  await main.sh(`fallocate -l $(( $(df -B1 --output=avail /storage/data | tail -1) * 95 / 100 )) /storage/data/filler
    mv ${REPOSITORY}/config /run/config; ! croft-svc-web-backup now
    touch ${DATA}/fail; ! systemctl start croft-svc-web-run-job@report
    mkdir -p ${expiring}; openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=${domain} \\
      -not_before ${day(-80)} -not_after ${day(10)} -out ${expiring}/${domain}.crt`);
  await rounds(1);
  const beats = receiver.at(`/beat/${MAIN}`).length;
  await rounds(3);
  const causes = Object.fromEntries(news().map(({ status, check, cause }) => [`${status} ${check}`, cause]));
  expect([seen, receiver.at(`/beat/${MAIN}`).length]).toEqual([10, beats]);
  expect(causes).toEqual({
    "firing disk:/storage/data": expect.stringMatching(/9\d% full\. Raise dataSize/),
    "firing backup": "The last backup to local has failed.",
    "firing job:report": expect.stringContaining("exited with status 1"),
    [`firing certificate:${domain}`]: expect.stringContaining("has not been renewed"),
  });
  expect(await status("web")).toMatchObject([
    {
      certificates: expect.arrayContaining([
        { domain, expires: expect.any(String), problem: causes[`firing certificate:${domain}`] },
      ]),
    },
    {
      disks: expect.arrayContaining([expect.objectContaining({ problem: expect.stringContaining("Raise dataSize") })]),
    },
  ]);

  await main.sh(`sed -i '/^told=/s/"[0-9]*"/"0"/g' /run/croft-watch/state; ${roundsOf(2)}`);
  expect(news()).toMatchObject(Array(4).fill({ status: "reminder" }));

  await main.sh(`rm -r /storage/data/filler ${DATA}/fail ${expiring}; mv /run/config ${REPOSITORY}/config
    croft-svc-web-backup now; systemctl start croft-svc-web-run-job@report; ${roundsOf(3)}`);
  expect(news()).toMatchObject(Array(4).fill({ status: "resolved" }));
});

test("a drill passes a sound backup, finds a damaged one, and is an alert when it is overdue", async () => {
  const drill = (service: string) =>
    main.sh(`cd /var/lib/croft/services/${service}/backup; echo 1 3 >local.drill
      systemctl start croft-svc-${service}-backup; timeout 120 sh -c 'while test -e local.drill-due; do sleep 0.2; done'`);
  await drill("db");
  await main.sh(`touch /run/mark; head -c 100000 /dev/urandom >${DATA}/file; croft-svc-web-backup now
    find ${REPOSITORY}/data -type f -newer /run/mark -size +90k -exec sh -c 'mv $0 /run/pack; echo $0 >/run/path; echo rot >$0' {} \\;`);
  await drill("web");
  await rounds(1);
  expect(news()).toMatchObject([
    { status: "firing", check: "drill", command: expect.stringContaining("backup verify web") },
  ]);
  const { stdout, status: exit } = await team.croft(["status", "main"], { mayFail: true });
  expect([exit, stdout]).toEqual([
    2,
    expect.stringMatching(/db +local .* ok, 20\S+, took \d.*web +local .* failed, 20/s),
  ]);
  expect(await main.sh("find /var/tmp /storage -name croft-scratch")).toBe("");

  await main.sh(`mv /run/pack $(</run/path); croft-svc-web-backup verify
    cd /var/lib/croft/services/db/backup; echo 1 >local.drill-due; ${roundsOf(2)}; rm local.drill-due; ${roundsOf(2)}`);
  expect(briefly()).toEqual(["firing db drill", "resolved web drill", "resolved db drill"]);
});

test("a drill runs at the lowest priority, gives way to a backup, and is stopped if it would fill a disk or is stuck", async () => {
  const begin = `cd /var/lib/croft/services/web/backup; echo 1 3 >local.drill; rm -f /run/held; systemctl start croft-svc-web-backup
    timeout 60 sh -c 'until test -s /run/held; do sleep 0.2; done'`;
  const ended = `timeout 60 sh -c 'while systemctl is-active croft-svc-web-drill | grep -q ^[ad]; do sleep 0.2; done'`;
  const left = "cut -d ' ' -f 3- local.drill; find /var/tmp /storage -name croft-scratch; cd /usr/local/bin";
  const hold = "nice >/run/held; sleep 120";
  expect(
    await withRestic(
      "--sparse",
      hold,
      `${begin}; cat /run/held; croft-svc-web-backup now >/dev/null; ${ended}; ${left}`,
    ),
  ).toBe("19");
  // Its scratch space is on this machine's own disk, which no test may fill.
  const full = `printf '#!/bin/sh\\necho 96%%' >/usr/local/bin/df; chmod +x /usr/local/bin/df; ${ended}; rm /usr/local/bin/df`;
  expect(await withRestic("--sparse", hold, `${begin}; ${full}; ${left}`)).toContain("would have filled the disk");
  const limit = (from: number, to: number) =>
    main.sh(`sed -i '/^DRILL_LIMIT=/s/${from}/${to}/' /etc/croft/services/web/backup/backup.env`);
  await limit(21600, 10);
  expect(await withRestic("--sparse", hold, `${begin}; ${ended}; ${left}`)).toContain("backups cannot wait for it");
  await limit(10, 21600);
  await main.sh("croft-svc-web-backup verify");
});

test("a receiver that is down gets the alert later and once, also after a reboot, and a flapping check sends no flood", async () => {
  const mark = "/var/lib/croft/services/web/killed-for-memory";
  await receiver.stop();
  await main.sh(`touch ${mark}; ${roundsOf(2)}`);
  const [, server] = await status("web");
  expect(server.alertProblems).toContain("Webhook 1 has not accepted 1 of its alerts: no answer.");
  // This is all that a boot takes from the checks.
  await main.sh("rm -r /run/croft-watch");
  await receiver.start();
  await rounds(2);
  expect(briefly()).toEqual(["firing web memory"]);

  await main.sh(`for n in 1 2 3 4; do rm ${mark}; ${roundsOf(2)}; touch ${mark}; ${roundsOf(1)}; done`);
  expect(briefly()).toEqual(["resolved web memory", "firing web memory"]);
});

test("a server that is powered off has one alert and one all-clear, from another", async () => {
  const id = String(edge.server().id);
  await rounds(1);
  await powerOff(id, sandboxEnv.CROFT_SANDBOX_DIR);
  await eventually(async () => !(await connects(edge.address(), 22)));
  await rounds(4);
  expect(news()).toMatchObject([{ status: "firing", check: "server", server: EDGE, service: "edge", from: MAIN }]);
  await powerOn(id, sandboxEnv.CROFT_SANDBOX_DIR);
  await eventually(async () => (await main.exec(["ping", "-c1", "-w1", "10.0.1.9"], { mayFail: true })).status === 0);
  await rounds(3);
  expect(briefly()).toEqual(["resolved edge server"]);
});

test("no message, and no journal, holds a secret", async () => {
  const journal = await main.sh("journalctl -u croft-watch -o cat");
  expect(journal).toContain("firing: web on");
  for (const secret of [TOKEN, "of-the-check"]) expect(JSON.stringify(messages()) + journal).not.toContain(secret);
});
