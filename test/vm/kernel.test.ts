// What only a kernel of the host's own can show. Each test starts from what the one before it left.
import os from "node:os";
import { underLoad } from "../support/load";
import {
  appImage,
  connects,
  createProject,
  CROFT,
  eventually,
  guest,
  hostSettings,
  request,
  served,
} from "../support/system";
import { VirtualServer } from "./server";

jest.setTimeout(60 * 60_000);

const program = `
const { DockerService } = require("pulumi-croft");
new DockerService("web", JSON.parse(process.env.ARGS));
`;

const project = createProject({ name: "shop", program });
const web = guest("shop-test-web-0");
const URL = "https://shop-test-web-0.hosts.test";
const NOTE = `${URL}/cgi-bin/data/note`;
const DATA = "/storage/data";

let machine: VirtualServer;
beforeAll(() => void (machine = new VirtualServer()));
afterAll(() => machine.stop());

let args: object = {
  rootDomain: "hosts.test",
  hosts: { ...hostSettings, connectTimeout: "15m" },
  image: appImage("v1"),
  endpoints: [{ containerPort: 8080 }],
  healthCheck: { timeout: "5m" },
  dataSize: 10,
  // The private network's gateway, from which this process reaches it.
  allowFrom: ["10.0.0.1"],
};

function up(change: object = {}) {
  args = { ...args, ...change };
  return machine.watch(project.up({ env: { ARGS: JSON.stringify(args) } }));
}

const croft = async (...words: string[]) => (await machine.watch(project.exec([...CROFT, ...words]))).stdout.trim();
const json = async (...words: string[]): Promise<unknown> => JSON.parse(await croft(...words, "--json"));
const sh = (script: string) => croft("ssh", "web", "--", script);

const APP = "/proc/$(docker inspect --format '{{.State.Pid}}' app)";
const profile = () => sh(`cat ${APP}/attr/apparmor/current`);
const gigabytes = async () => Number(await sh(`df --block-size 1 --output=size ${DATA} | tail --lines 1`)) / 2 ** 30;

test("a server boots its own kernel from Croft's user data, and one up serves the app", async () => {
  await up();
  expect((await served(URL, {}, 300)).text).toBe("Hello from v1\n");
  expect((await request(NOTE, { body: "kept" })).status).toBe(200);
  expect(await sh("systemd-detect-virt")).toBe("qemu");
  expect(await sh("uname -r")).not.toBe(os.release());
  expect(await sh("cat /var/lib/cloud/instance/user-data.txt")).toBe(web.server().userData.trim());
  expect(await sh("cloud-init status")).toBe("status: done");
  expect(await sh("cat /run/cloud-init/cloud.cfg")).toMatch(/^datasource_list: \[ NoCloud(, None)? \]$/);
});

async function expectPrivateNetwork(): Promise<void> {
  expect((await request(`http://${web.privateAddress()}:8000/cgi-bin/data/note`)).text).toBe("kept");
  // The proxy listens there too, and only the host's firewall filters this network.
  expect(await connects(web.privateAddress(), 443)).toBe(false);
}

test("a private interface that was plugged in and left down is up, behind the firewall", expectPrivateNetwork);

test("AppArmor confines the container", async () => {
  expect(await profile()).toBe("docker-default (enforce)");
});

test("the container has a version 2 cgroup of its own, whose controllers count what it uses", async () => {
  expect(await sh("stat --file-system --format %T /sys/fs/cgroup")).toBe("cgroup2fs");
  const cgroup = (await sh(`cat ${APP}/cgroup`)).replace("0::", "/sys/fs/cgroup");
  expect(cgroup).toMatch(/^\/sys\/fs\/cgroup\/system\.slice\/docker-\w+\.scope$/);
  const controllers = (await sh(`cat ${cgroup}/cgroup.controllers`)).split(" ");
  expect(controllers).toEqual(expect.arrayContaining(["cpu", "io", "memory", "pids"]));
  expect(Number(await sh(`cat ${cgroup}/pids.current`))).toBeGreaterThan(0);
});

// A backup pauses the container, which takes that cgroup's freezer.
test("a backup of the running app restores", async () => {
  await croft("backup", "now", "web");
  await request(NOTE, { body: "changed" });
  await croft("backup", "restore", "web", "--yes");
  expect((await served(NOTE)).text).toBe("kept");
});

test("a new image is released while requests wait, and none fails", async () => {
  const { fresh, kept } = await underLoad(URL, () => up({ image: appImage("v2") }));
  expect([...fresh.failures, ...kept.failures]).toEqual([]);
  expect((await served(URL)).text).toBe("Hello from v2\n");
});

test("limits hold, a public TCP port answers, and a container that is killed for memory is named as such", async () => {
  const hungry = ["sh", "-c", "head -c 200000000 /dev/zero | sort"];
  const httpd = "httpd -f -p 8080 -h /www";
  await up({
    ...{ resources: { memory: "32Mi", cpus: 0.5 }, jobs: [{ name: "hungry", schedule: "@yearly", command: hungry }] },
    endpoints: [
      { containerPort: 8080 },
      { containerPort: 7000, type: "tcp", publicPort: 5000 },
      { containerPort: 53, type: "udp" },
    ],
    command: [
      "sh",
      "-c",
      `httpd -p 7000 -h /www; ${httpd} & until rm /tmp/eat 2>/dev/null; do sleep 1; done; ${hungry[2]}`,
    ],
  });
  for (const address of [web.address(), `[${web.address("ipv6")}]`]) {
    expect((await request(`http://${address}:5000/`)).text).toBe("Hello from v2\n");
  }
  expect(await sh("docker exec app cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/cpu.max")).toBe(
    "33554432\n50000 100000",
  );

  const failing = (...words: string[]) => machine.watch(project.exec([...CROFT, ...words], { mayFail: true }));
  const KILLED = "status 137 (killed for using too much memory";
  expect((await failing("jobs", "run", "web", "hungry")).stdout).toContain(KILLED);
  await sh("docker exec app touch /tmp/eat");
  await eventually(async () => (await croft("logs", "web")).includes(`The container exited with ${KILLED}`), 300);
  await eventually(
    async () => /killed for using too much memory/.test((await failing("status")).stdout.replace(/job hungry.*/, "")),
    300,
  );
  const release = up({ command: hungry, jobs: [] });
  await expect(release).rejects.toThrow(KILLED);
  await up({ command: undefined, endpoints: [{ containerPort: 8080 }] });
});

test("a larger dataSize grows the file system while it is mounted and the app runs", async () => {
  // Each start of a unit has an id of its own.
  const runs = () => sh("systemctl show --value --property InvocationID storage-data.mount croft-app.service");
  const before = await runs();
  expect(before).toMatch(/^\w{32}\s+\w{32}$/);
  expect(await gigabytes()).toBeLessThan(10);
  await up({ dataSize: 20 });
  expect(await gigabytes()).toBeGreaterThan(19);
  expect(await runs()).toBe(before);
  expect((await request(NOTE)).text).toBe("kept");
});

describe("a new kernel", () => {
  const mounts = () => sh("findmnt --noheadings --raw --types ext4 --output TARGET,UUID,SIZE | sort");
  const firewall = () => sh("nft --stateless list table inet croft");
  let installed: string;
  let before: { kernel: string; mounts: string; firewall: string };

  test("is installed by croft update, and waits for a reboot", async () => {
    before = { kernel: await sh("uname -r"), mounts: await mounts(), firewall: await firewall() };
    expect(await json("status")).toMatchObject({ hosts: [{ status: "healthy", rebootRequired: false }] });
    expect(await json("update")).toMatchObject([{ status: "done", rebooted: false, rebootRequired: true }]);
    installed = (await sh("readlink /vmlinuz")).replace("boot/vmlinuz-", "");
    expect(installed).not.toBe(before.kernel);
    expect(await sh("uname -r")).toBe(before.kernel);
    expect(await json("status")).toMatchObject({ hosts: [{ status: "healthy", rebootRequired: true }] });
    // The kernel's package asks for the reboot too, so one from the daily updates is noticed as well.
    expect(await sh("cat /run/reboot-required.pkgs")).toContain(`linux-image-${installed}`);
  });

  test("runs after croft update --reboot, with the volumes, the firewall, the private address and the app", async () => {
    expect(await json("update", "--reboot")).toMatchObject([{ status: "done", rebooted: true }]);
    expect(await sh("uname -r")).toBe(installed);
    expect(await mounts()).toBe(before.mounts);
    expect(await firewall()).toBe(before.firewall);
    expect((await request(NOTE)).text).toBe("kept");
    await expectPrivateNetwork();
    expect(await profile()).toBe("docker-default (enforce)");
    expect(await sh("systemctl --failed --no-legend")).toBe("");
    expect(await json("status")).toMatchObject({ hosts: [{ status: "healthy", rebootRequired: false }] });
  });
});
