import fs from "node:fs";
import path from "node:path";
import type { ServiceSummary } from "../../components";
import { changeProject } from "../../sandbox/plugins/hcloud/project";
import { started } from "../support/started";
import {
  acmeAccounts,
  appImage,
  changes,
  connects,
  createProject,
  CROFT,
  events,
  eventually,
  guest,
  hetzner,
  hostSettings,
  privateRegistry,
  request,
  sandboxEnv,
  served,
  setRecord,
  tempDir,
} from "../support/system";

const TOKEN = "hush-7f3a9c";
const config = (web: object) =>
  JSON.stringify({
    name: "apps",
    rootDomain: "apps.test",
    hosts: {
      acme: { ...hostSettings.acme, email: "Ops+web@Apps.test" },
      minHealthyTime: "2s",
      sshAllowFrom: ["192.0.2.0/28", "2001:db8::1"],
    },
    services: [
      {
        type: "docker",
        name: "web",
        image: appImage("v1"),
        instances: 2,
        endpoints: [{ containerPort: 8080 }],
        domains: ["apps.test", "shop.elsewhere.test"],
        ...web,
      },
      {
        type: "docker",
        name: "jobs",
        image: privateRegistry.image,
        registry: { username: privateRegistry.username, password: "${env:REGISTRY_PASSWORD}" },
        stateless: true,
        env: { TOKEN: "${secret:token/value}" },
        command: ["sh", "-c", 'trap "exit 0" TERM; echo "working with $TOKEN"; sleep 9999 & wait'],
      },
    ],
    secrets: [{ name: "token", static: { value: "${env:TOKEN}" } }],
  });

const project = createProject({
  program: `const { Platform, loadConfig } = require("pulumi-croft");
    exports.services = new Platform("p", loadConfig("cloud.yaml", { environment: "test" })).summary.services;`,
  files: { "cloud.yaml": config({}) },
  env: { TOKEN, REGISTRY_PASSWORD: privateRegistry.password },
});
const [web0, web1, jobs] = [guest("apps-test-web-0"), guest("apps-test-web-1"), guest("apps-test-jobs-0")];
const croft = (args: string[], env?: object) => project.exec([...CROFT, ...args], { mayFail: true, env: { ...env } });

async function json(...args: string[]) {
  const { status, stdout, stderr } = await croft([...args, "--json"]);
  expect(stderr).toBe("");
  return { status, data: JSON.parse(stdout) };
}

let output: string;
let accountsBefore: number;
let summary: Record<string, ServiceSummary>;
beforeAll(async () => {
  accountsBefore = acmeAccounts();
  ({ output } = await project.up());
  ({ services: summary } = await project.outputs<{ services: typeof summary }>());
}, 900_000);

test("when up ends, both instances serve the shared name and the own domain, each with a certificate of its own", async () => {
  if (output.includes("There is no certificate")) {
    const why = "journalctl --unit croft-proxy --output cat | grep 'could not get certificate' | tail --lines 4";
    throw new Error((await Promise.all([web0, web1].map((host) => host.sh(why, { mayFail: true })))).join("\n"));
  }
  expect(summary.web?.url).toBe("https://apps.test");
  for (const name of ["web.test", "@"]) {
    const records = hetzner().rrsets.find((set) => set.name === name && set.type === "A")?.records ?? [];
    expect(records.map(({ value }) => value).sort()).toEqual([web0.address(), web1.address()].sort());
  }
  for (const url of ["https://web.test.apps.test/", "https://apps.test/"]) {
    const answers = await Promise.all([web0, web1].map((host) => request(url, { address: host.address() })));
    expect(answers.map(({ text }) => text.trim())).toEqual(["Hello from v1", "Hello from v1"]);
    expect(answers[0]?.certificate).not.toBe(answers[1]?.certificate);
  }
  expect((await request("http://apps.test/a")).status).toBe(308);
});

test("a host registers one ACME account, for all its certificates", () => {
  expect(acmeAccounts() - accountsBefore).toBe(2);
});

test("a domain with DNS elsewhere is served by all instances, even if challenges reach only one", async () => {
  const addresses = [web0.address(), web1.address()];
  expect(summary.web?.dnsRecords).toContainEqual({ name: "shop.elsewhere.test", type: "A", values: addresses });
  expect(output).toContain(`shop.elsewhere.test. A ${web1.address()}`);
  await setRecord("shop.elsewhere.test", "A", [web0.address()]);
  expect(await json("restart", "web")).toMatchObject({ status: 0, data: [{ status: "done" }, { status: "done" }] });
  for (const address of addresses) {
    expect((await served("https://shop.elsewhere.test/", { address })).text).toContain("Hello from v1");
    // A challenge that is nobody's does not go round for ever.
    expect((await request("http://apps.test/.well-known/acme-challenge/none", { address })).status).toBe(404);
  }
  const fromWorker = await jobs.exec(["curl", "-s", "-m", "2", `http://${web0.privateAddress()}/`], { mayFail: true });
  expect(fromWorker.status).toBe(28);
});

test.each([
  ["belongs to another key", `echo "$another" >"$account.json"`, 0],
  ["is garbled", `echo '}' >>"$account.json"`, 0],
  ["has lost its key", `truncate --size 0 "$account.key"`, 1],
])("a restart mends a stored ACME account that %s", async (_, damage, newAccounts) => {
  const another = await web0.sh("cat /storage/data/caddy/acme/*/users/*/*.json");
  expect(JSON.parse(another)).toMatchObject({ status: "valid" });
  const address = web1.address();
  const { certificate } = await served("https://apps.test/", { address });
  const before = acmeAccounts();
  await web1.sh(`cd /storage/data/caddy; another='${another}'; account=$(ls acme/*/users/*/*.key | sed 's/.key$//')
    ${damage}; rm -r certificates/*/apps.test; systemctl restart croft-proxy`);
  expect((await served("https://apps.test/", { address }, 30)).certificate).not.toBe(certificate);
  expect(acmeAccounts() - before).toBe(newAccounts);
});

test.each(["crt", "key", "json"])("a certificate whose .%s file was left empty is replaced", async (extension) => {
  const address = web1.address();
  const { certificate } = await served("https://apps.test/", { address });
  await web1.sh(`truncate --size 0 /storage/data/caddy/certificates/*/apps.test/apps.test.${extension}
    systemctl restart croft-proxy`);
  expect((await served("https://apps.test/", { address }, 30)).certificate).not.toBe(certificate);
});

test("a certificate in the last third of its life is renewed at a visit", async () => {
  const address = web1.address();
  await web1.sh(`cd /storage/data/caddy/certificates/*/apps.test; on() { date --utc --date "$1 days" +%Y%m%d%H%M%SZ; }
    openssl req -x509 -key apps.test.key -subj /CN=apps.test -addext subjectAltName=DNS:apps.test \\
      -not_before "$(on -80)" -not_after "$(on 10)" >apps.test.crt
    systemctl restart croft-proxy`);
  // The first visit is still answered with it.
  await expect(request("https://apps.test/", { address })).rejects.toThrow("self-signed certificate");
  expect((await served("https://apps.test/", { address }, 30)).text).toContain("Hello from v1");
});

test("a worker runs from a registry that needs a login, with no volume, name or open port", async () => {
  expect(await jobs.sh("docker inspect --format '{{.State.Running}} {{len .Mounts}}' app")).toBe("true 0");
  expect((await jobs.exec(["docker", "pull", privateRegistry.image], { mayFail: true })).output).toMatch(/auth/);
  expect(await jobs.sh("stat --format %a /etc/croft/registry/config.json")).toBe("600");
  const { username, password } = privateRegistry;
  for (const text of [
    jobs.server().userData,
    project.stateText(),
    output,
    await jobs.sh("journalctl --output verbose"),
  ]) {
    for (const form of [password, btoa(`${username}:${password}`)]) expect(text).not.toContain(form);
  }
  const { volumes, rrsets } = hetzner();
  expect([...volumes, ...rrsets].filter(({ name }) => name.includes("jobs"))).toEqual([]);
  expect(await Promise.all([22, 80, 443, 8080].map((port) => connects(jobs.address(), port)))).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test("SSH is closed to other ranges by Hetzner's firewall, and by the host's without it", async () => {
  const reach = () => Promise.all([22, 443].map((port) => connects(web0.address(), port, "192.0.2.100")));
  const admit = (sourceIps: string[]) =>
    changeProject(({ firewalls }) => {
      const rule = firewalls.find(({ name }) => name === "apps-test-web")?.rules.find(({ port }) => port === "22");
      const before = rule?.sourceIps ?? [];
      Object.assign(rule ?? {}, { sourceIps });
      return before;
    }, sandboxEnv.CROFT_SANDBOX_DIR);
  expect(await reach()).toEqual([false, true]);
  const ranges = await admit(["0.0.0.0/0"]);
  expect(ranges).toEqual(["192.0.2.0/28", "2001:db8::1/128"]);
  await web1.sh("nft insert rule inet croft input tcp dport 22 accept");
  // The other host, with its own rule lifted, shows when Hetzner's has gone.
  await eventually(() => connects(web1.address(), 22, "192.0.2.100"), 30);
  expect(await reach()).toEqual([false, true]);
  await Promise.all([admit(ranges), web1.sh("systemctl restart croft-firewall")]);
});

describe("croft", () => {
  test("ssh runs a command, passes on its status and leaves no key behind", async () => {
    const TMPDIR = tempDir();
    const result = await croft(["ssh", "web", "-i", "1", "--", "hostname;", "exit", "7"], { TMPDIR });
    expect(result).toMatchObject({ status: 7, stdout: "apps-test-web-1\n" });
    expect(fs.readdirSync(TMPDIR)).toEqual([]);
  });

  test("ssh-config lets plain ssh in, and pins the host key", async () => {
    const dir = path.join(tempDir(), "100% mine");
    const { data } = await json("ssh-config", "--dir", dir);
    for (const file of fs.readdirSync(dir)) expect(fs.statSync(path.join(dir, file)).mode & 0o077).toBe(0);
    const ssh = (...options: string[]) =>
      project.exec(["ssh", "-F", data.config, ...options, "apps-test-jobs-0", "hostname"], { mayFail: true });
    expect((await ssh()).stdout).toBe("apps-test-jobs-0\n");
    expect((await ssh("-o", `HostName=${web0.address()}`)).stderr).toContain("Host key verification failed");
  });

  test("logs shows the container's output less its secrets, and follows it", async () => {
    const { stdout, status } = await croft(["logs", "jobs"]);
    expect([status, stdout]).toEqual([0, expect.stringContaining("app: working with [secret]\n")]);
    const follower = await started(project, "logs", "jobs", "--follow", "--lines", "1");
    await jobs.sh("docker exec app sh -c 'echo news >/proc/1/fd/1'");
    expect(await follower.next()).toMatchObject({ server: "apps-test-jobs-0", source: "app", message: "news" });
    await follower.end();
  });

  test("tunnel reaches the container's port", async () => {
    const tunnel = await started(project, "tunnel", "web");
    const answers = await Promise.all([1, 2].map(() => request(`http://127.0.0.1:${tunnel.first.port}/`)));
    expect(answers.map(({ text }) => text.trim())).toEqual(["Hello from v1", "Hello from v1"]);
    expect(await tunnel.end()).toBe(0);
  });

  test("update upgrades what is out of date, and reboots where that is needed", async () => {
    const control = "Package: busybox\\nVersion: 0\\nArchitecture: all\\nMaintainer: none\\nDescription: old\\n";
    await web1.sh(`cd /tmp; mkdir -p old/DEBIAN; printf '${control}' >old/DEBIAN/control; dpkg-deb --build old
      dpkg --install old.deb; touch /run/reboot-required`);
    const before = events().length;
    expect(await json("update", "apps-test-web-1", "--reboot")).toMatchObject({
      status: 0,
      data: [{ status: "done", upgraded: [{ name: "busybox" }], rebooted: true }],
    });
    expect(events().slice(before)).toContainEqual(expect.objectContaining({ type: "boot", server: "apps-test-web-1" }));
    expect((await request("https://apps.test/", { address: web1.address() })).status).toBe(200);
  });

  test("status tells a healthy host from a stopped service, and from a host with another key", async () => {
    const disks = ["/", "/storage/data", "/storage/backup"].map((path) => ({ path }));
    const healthy = { status: "healthy", rebootRequired: false };
    expect(await json("status")).toMatchObject({
      status: 0,
      data: { hosts: [healthy, { ...healthy, disks }, healthy] },
    });
    await web0.sh("systemctl stop croft-app");
    const table = await croft(["status", "web"]);
    expect(table.status).toBe(2);
    expect(table.stdout).toMatch(/web-0 +\S+ +unhealthy.*web-1 +\S+ +healthy.*croft-app.service is inactive/s);
    await web0.sh("systemctl start croft-app");

    await jobs.sh(
      "cd /etc/ssh; rm ssh_host_ed25519_key*; ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key; systemctl restart ssh",
    );
    const stranger = { status: "unreachable", problem: expect.stringContaining("not the pinned one") };
    expect(await json("status", "jobs")).toMatchObject({ status: 3, data: { hosts: [stranger] } });
  });
});

test("for another server type, the service is stopped and unmounted before the power is cut", async () => {
  const { id } = web0.server();
  await request("https://apps.test/cgi-bin/data/note", { address: web0.address(), body: "kept" });
  const before = events().length;
  project.write({ "cloud.yaml": config({ hetznerInstanceType: "cx33" }) });
  const { steps } = await project.up();
  expect(changes(steps).filter((change) => !change.startsWith("update p-web-"))).toEqual([]);
  expect(web0.server()).toMatchObject({ id, serverType: "cx33" });
  const resizes = events()
    .slice(before)
    .filter(({ type }) => type === "poweroff");
  expect(resizes).toMatchObject([{ mounted: false }, { mounted: false }]);
  expect((await request("https://apps.test/cgi-bin/data/note", { address: web0.address() })).text).toBe("kept");
  expect(await web0.sh("systemctl is-enabled storage-backup.mount; findmnt -no TARGET /storage/backup")).toBe(
    "enabled\n/storage/backup",
  );
});

test.each([
  [{ dataSize: 10 }, "dataSize: is 10, but the volume apps-test-web-"],
  [{ hetznerLocation: "nbg1", protect: false }, "is in fsn1 and cannot move"],
])("%j is refused at preview", async (change, words) => {
  project.write({ "cloud.yaml": config({ hetznerInstanceType: "cx33", ...change }) });
  const { status, output } = await project.preview({ mayFail: true });
  expect(status).not.toBe(0);
  expect(output).toContain(words);
  expect(output).not.toMatch(/serializing|\n\s+at /);
});
