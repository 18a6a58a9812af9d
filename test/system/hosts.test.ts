// The life of one Docker service on a booted guest. Each test starts from what the one before it left.
import { firewallsOf } from "../../sandbox/plugins/hcloud/firewall";
import { changeProject } from "../../sandbox/plugins/hcloud/project";
import { underLoad } from "../support/load";
import { appImage, changes, connects, createProject, events, eventually, guest, hostSettings } from "../support/system";
import { buildImage, CROFT, request, sandboxEnv, served } from "../support/system";
import type { RunOptions } from "../support/system";

const program = `
const { DockerService } = require("pulumi-croft");
new DockerService("web", JSON.parse(process.env.ARGS));
`;

const AWKWARD = {
  QUOTES: `it's "quoted" \\ \`id\``,
  SHELL: "$(touch /data/ran) ${HOME} $$ ; & |",
  PERCENT: "100% %n %i %%",
  LINES: "first\nsecond\r\n\ttabbed\n",
  TEXT: "grüße 日本語 🌱",
  SPACES: "  a=b # c  ",
  EMPTY: "",
};

const project = createProject({ name: "shop", program });
const web = guest("shop-test-web-0");
const URL = "https://shop-test-web-0.hosts.test";
const NOTE = `${URL}/cgi-bin/data/note`;

let args: object = {
  rootDomain: "hosts.test",
  hosts: hostSettings,
  image: appImage("v1"),
  endpoints: [{ containerPort: 8080 }],
  dataSize: 10,
  environmentVars: AWKWARD,
};

/** Changes the service and runs `up`. A change that may fail is not kept. */
function up(change: object = {}, options: RunOptions = {}) {
  const wanted = { ...args, ...change };
  if (!options.mayFail) args = wanted;
  return project.up({ ...options, env: { ARGS: JSON.stringify(wanted) } });
}

async function environment(): Promise<Record<string, string>> {
  const pairs = (await request(`${URL}/cgi-bin/env`)).text.split("\0").filter(Boolean);
  return Object.fromEntries(pairs.map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]));
}

/** All that a new server must take over from the old one. */
async function lasting() {
  const { text, certificate } = await served(NOTE);
  return { text, certificate, addresses: [web.address(), web.address("ipv6"), web.privateAddress()] };
}

const eventsOf = (id: number) => events().filter(({ serverId }) => serverId === id);

test("one up serves the app over HTTPS, with its variables byte for byte", async () => {
  await up();
  expect((await served(URL)).text).toBe("Hello from v1\n");
  expect((await request(URL, { address: web.address("ipv6") })).status).toBe(200);
  expect(await environment()).toMatchObject(AWKWARD);
  expect((await request(NOTE, { body: "kept" })).status).toBe(200);
  expect(eventsOf(web.server().id).map(({ type }) => type)).toEqual(["boot", "attach", "attach", "join"]);
});

test("cloud-init and systemd find no fault in what was generated", async () => {
  expect((await web.exec(["cat", "/var/lib/cloud/instance/user-data.txt"])).stdout).toBe(web.server().userData);
  expect(await web.sh("cloud-init schema --system")).toContain("Valid schema user-data");
  expect(await web.sh("cloud-init status")).toBe("status: done");
  expect(await web.sh("cat /run/cloud-init/cloud.cfg")).toMatch(/^datasource_list: \[ NoCloud(, None)? \]$/);
  const units = (await web.sh("ls /etc/systemd/system/{croft-*.service,storage-*.mount}")).split("\n");
  expect(units.length).toBeGreaterThanOrEqual(5);
  expect((await web.exec(["systemd-analyze", "verify", "--man=no", ...units])).output).toBe("");
});

test("the rules that are in force keep both addresses of the metadata service from containers and users", async () => {
  const [forward, output] = await Promise.all(
    ["forward", "output"].map((chain) => web.sh(`nft list chain inet croft ${chain}`)),
  );
  for (const address of ["ip daddr 169.254.169.254", "ip6 daddr fe80::a9fe:a9fe"]) {
    expect(forward.slice(0, forward.indexOf("accept"))).toContain(`${address} drop`);
    expect(output).toContain(`${address} meta skuid != 0 drop`);
  }
});

test("by default, a worker or an extra unit would have to keep running for 10 seconds", async () => {
  expect(await web.sh("source /var/lib/croft/current/release.env; echo $MIN_HEALTHY_SECONDS")).toBe("10");
});

test("Hetzner's firewall blocks an undeclared port that the host would let in", async () => {
  const reached = () => Promise.all([connects(web.address(), 9999), connects(web.address("ipv6"), 9999)]);
  await web.sh("systemd-run --unit stray python3 -m http.server --bind :: --directory /run/lock 9999");
  await web.sh("nft insert rule inet croft input tcp dport 9999 accept");
  await eventually(() => web.sh("ss -Hltn sport = 9999"));
  expect(await reached()).toEqual([false, false]);

  const rule = { port: "9999", sourceIps: ["0.0.0.0/0", "::/0"], destinationIps: [], description: "" };
  await changeProject(
    (records) => firewallsOf(records, web.server())[0]?.rules.push({ direction: "in", protocol: "tcp", ...rule }),
    sandboxEnv.CROFT_SANDBOX_DIR,
  );
  await eventually(async () => (await reached()).every(Boolean), 20);
  await changeProject((records) => firewallsOf(records, web.server())[0]?.rules.pop(), sandboxEnv.CROFT_SANDBOX_DIR);
});

test("a new image, and a new variable, go live on the same server", async () => {
  const { id } = web.server();
  const image = await up({ image: appImage("v2") });
  expect((await served(URL)).text).toBe("Hello from v2\n");
  const variable = await up({ environmentVars: { ...AWKWARD, LEVEL: "debug" } });
  expect(await environment()).toMatchObject({ LEVEL: "debug" });
  for (const { steps } of [image, variable]) expect(changes(steps)).toEqual(["update web-0-release"]);
  expect(web.server().id).toBe(id);
});

test("a forced replacement keeps files, certificate and addresses, and unmounts before it detaches", async () => {
  const [before, { id }] = [await lasting(), web.server()];
  await up({ generation: 2 });
  expect(web.server().id).not.toBe(id);
  expect(await lasting()).toEqual({ ...before, text: "kept" });
  expect(eventsOf(id).filter(({ type }) => type !== "leave")).toMatchObject([
    ...["boot", "attach", "attach", "join"].map((type) => ({ type })),
    { type: "detach", mounted: false },
    { type: "detach", mounted: false },
    { type: "delete" },
  ]);
});

/** All lines of the errors. Pulumi prints the stack's "update failed" before or after the host's at random; here it is last. */
function errorOf(output: string): string[] {
  const lines = /^Diagnostics:.*?\n( *error: .*?)\nResources:/ms.exec(output)?.[1]?.split("\n") ?? [output];
  const start = lines.findIndex((line) => /^ *error: (?!update failed)/.test(line));
  return [...lines.slice(start), ...lines.slice(0, start)];
}

/** An `up` that may fail, during which visitors send a token, and get their answers. */
async function whileVisited(path: string, change: object) {
  let result: Awaited<ReturnType<typeof up>> | undefined;
  const { fresh, kept } = await underLoad(
    `${URL}${path}?token=visitors-own`,
    async () => (result = await up(change, { mayFail: true })),
  );
  expect([...fresh.failures, ...kept.failures]).toEqual([]);
  return result;
}

test("a broken image fails the up in 30 lines, with the cause first and none of what visitors sent meanwhile", async () => {
  const { status, output } = await whileVisited("/", { image: appImage("broken") });
  expect(status).not.toBe(0);
  expect(output).not.toContain("visitors-own");
  const lines = errorOf(output);
  expect(lines[1]).toContain("The container exited with status 1 before it was healthy.");
  expect(lines.join("\n")).toMatch(/\| This version is broken on purpose\.\n *The previous release is serving again\./);
  expect(lines.length).toBeLessThanOrEqual(30);
  expect((await request(URL)).text).toBe("Hello from v2\n");
});

/** It insists on HTTPS, answers with $STATUS, and logs each request as apps do. It exits in 3 s while /data/crash exists. */
const STRICT = `#!/bin/sh
if [ -z "$GATEWAY_INTERFACE" ]; then
  seq 100
  httpd -p 8080 -h /www
  while sleep 3; do [ ! -e /data/crash ] || exit 7; done
fi
printf '"GET %s HTTP/1.1"\\nError in the handler of %s with %s\\n' "$REQUEST_URI" "$REQUEST_URI" "$API_TOKEN" >/proc/1/fd/2
[ "$HTTP_X_FORWARDED_PROTO" = https ] && printf 'Status: %s OK\\r\\n\\r\\n' "\${STATUS:-200}" && exit
printf 'Status: 301 Moved\\r\\nLocation: https://%s%s\\r\\n\\r\\n' "$HTTP_HOST" "$REQUEST_URI"
`;

describe("with an image that declares volumes, and insists on HTTPS", () => {
  const croft = (...words: string[]) => project.exec([...CROFT, ...words], { mayFail: true });
  const inApp = (script: string) => web.sh(`docker exec app sh -c '${script}'`);
  const READ = 'cat /var/lib/app/stock /var/lib/app/note /data/nested/note "/srv/a b/note"';
  const KEPT = "stock\none\ntwo\nthree";
  const build = (tag: string, volumes: string[]) =>
    buildImage(`strict:${tag}`, {
      files: { "/www/cgi-bin/up": STRICT, "/var/lib/app/stock": "stock\n" },
      command: ["/www/cgi-bin/up"],
      volumes,
    });
  let before: object;

  beforeAll(async () => {
    before = args;
    const image = await build("1", ["/var/lib/app/", "/data/nested", "/srv/a b"]);
    await up({ image, stopGracePeriod: "1s", healthCheck: { path: "/cgi-bin/up", timeout: "5s" } });
  });
  afterAll(async () => {
    args = before;
    await up();
  });

  test("they start with the image's files, and outlast a restart and an image that no longer declares them", async () => {
    await inApp('echo one >/var/lib/app/note; echo two >/data/nested/note; echo three >"/srv/a b/note"');
    expect((await croft("restart", "web")).status).toBe(0);
    expect(await inApp(READ)).toBe(KEPT);
    await up({ image: await build("2", []) });
    expect((await croft("run", "web", "--", "sh", "-c", READ)).stdout.trim()).toBe(KEPT);
    expect(await web.sh("docker volume ls --quiet")).toBe("");
  });

  test("they are backed up and restored, and what the restore replaces gets a backup", async () => {
    await web.sh("croft-backup now");
    await inApp('rm /var/lib/app/* /data/nested/note "/srv/a b/note"');
    await inApp("echo later >/var/lib/app/later");
    const [, undo] = /restore to (\S+)\./.exec(await web.sh("croft-backup restore")) ?? [];
    expect(await inApp(READ)).toBe(KEPT);
    const { stdout } = await croft("backup", "list", "--json");
    const { id } = JSON.parse(stdout).find(({ time, type }) => time === undo && type === "replaced");
    expect(await web.sh(`croft-backup tool local dump ${id} /storage/data/docker/volumes/var/lib/app/later`)).toBe(
      "later",
    );
  });

  test("a snapshot that cannot be read, and may be the newest, stops a restore", async () => {
    const newest = await web.sh("ls -t /storage/backup/restic/snapshots/* | sed -n 1p");
    await web.sh(`cp ${newest} /run/whole; echo rot >${newest}`);
    const { status, stderr } = await croft("backup", "restore", "web", "--yes");
    await web.sh(`cp /run/whole ${newest}`);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/local cannot be read: .*snapshot.*--allow-older/s)]);
  });

  test("a backup that a restart cuts short is taken again at the timer's next tick", async () => {
    // Only the pass with the container paused is given a time.
    const said = await web.sh(`cd /usr/local/bin
      printf '%s\\n' '#!/bin/bash' '[[ $* != *--time* ]] || systemctl restart croft-app' 'exec /usr/bin/restic "$@"' >restic
      chmod +x restic; croft-backup now 2>&1 || true; rm restic`);
    expect(said).toContain("The service was restarted while its data was being copied.");
    expect(await web.sh("systemctl start croft-backup.service; croft-backup status")).toMatch(/^local\tok\t/);
  });

  test("a link in the place of a volume's folder gives no container a part of the host", async () => {
    await web.sh("cd /storage/data/docker/app; mv nested aside; ln -s /etc nested");
    const { status, stderr } = await croft("run", "web", "--", "ls", "/data/nested");
    await web.sh("cd /storage/data/docker/app; rm nested; mv aside nested");
    expect([status, stderr]).toEqual([255, expect.stringContaining("leads elsewhere")]);
  });

  test("a release that fails only behind the proxy is rolled back, and its log shows no visitor's request", async () => {
    const { output } = await whileVisited("/cgi-bin/up", {
      environmentVars: { STATUS: "500", API_TOKEN: "given-as-plain-text" },
    });
    expect(await web.sh("journalctl --unit croft-app --lines 20")).toContain("visitors-own");
    expect(errorOf(output)[1]).toContain("/cgi-bin/up answered with status 500");
    expect(output).toContain("| Error in the handler of /cgi-bin/up with [secret]");
    expect(output).not.toContain("visitors-own");
    expect(errorOf(output).length).toBeLessThanOrEqual(30);
  });

  test("status fails while the app restarts every few seconds, though it answers in between", async () => {
    await inApp("touch /data/crash");
    await eventually(async () => Number(await web.sh("systemctl show -P NRestarts croft-app")) > 1);
    const { status, stdout } = await croft("status");
    await web.sh("rm /storage/data/docker/app/crash; systemctl restart croft-app");
    expect([status, stdout]).toEqual([2, expect.stringMatching(/croft-app.service keeps restarting.*status=7/)]);
    expect((await croft("status")).status).toBe(0);
  });
});

test("a grown volume has a grown file system", async () => {
  const gigabytes = async () => Number(await web.sh("findmnt -bno SIZE /storage/data")) / 2 ** 30;
  const { id } = web.server();
  expect(await gigabytes()).toBeLessThan(10);
  await up({ dataSize: 12 });
  expect(await gigabytes()).toBeGreaterThan(11.5);
  expect([web.server().id, (await served(NOTE)).text]).toEqual([id, "kept"]);
});

test("the service comes back after a reboot, with Croft absent", async () => {
  const before = await lasting();
  await web.reboot();
  expect(await lasting()).toEqual(before);
  expect((await request(URL)).text).toBe("Hello from v2\n");
  expect(await web.sh("systemctl --failed --no-legend")).toBe("");
});

test("a wrong host key stops the up, and nothing is sent", async () => {
  const key = "/etc/ssh/ssh_host_ed25519_key";
  await web.sh(`rm ${key}*; ssh-keygen -q -t ed25519 -N '' -f ${key}; systemctl restart ssh`);
  const { status, output } = await up({ environmentVars: { TOKEN: "for-the-real-host" } }, { mayFail: true });
  expect(status).not.toBe(0);
  expect(output).toContain("its host key is not the pinned one");
  expect(await web.sh("grep -rls for-the-real-host /etc /var/lib/croft /run/croft* /tmp || true")).toBe("");
  expect(await environment()).not.toHaveProperty("TOKEN");
});

test("a dead server is replaced", async () => {
  const [before, { id }] = [await lasting(), web.server()];
  await web.kill();
  expect(await connects(web.address(), 22)).toBe(false);
  await up({ generation: 9 });
  expect(web.server().id).not.toBe(id);
  expect(await lasting()).toEqual(before);
  expect(await environment()).toMatchObject(AWKWARD);
});

test("a release that fails to remove the endpoint keeps the proxy, and one that passes leaves it no port", async () => {
  const worker = { endpoints: [], healthCheck: { timeout: "1s" }, hosts: { ...hostSettings, minHealthyTime: "1s" } };
  const { output } = await up({ ...worker, image: appImage("broken") }, { mayFail: true });
  expect(output).toContain("The previous release is serving again.");
  expect(await web.sh("curl --silent localhost:8000")).toMatch(/^Hello from/);

  await up(worker);
  expect(await web.sh("ss -Hltnp | grep caddy || true; systemctl is-enabled croft-proxy || true")).toBe("disabled");
});
