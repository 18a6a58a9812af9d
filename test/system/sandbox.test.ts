// The booted sandbox itself: a second one, beside the one that the tests run in.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { readEvents } from "../../sandbox/boot/events";
import { enterCommand, leaderOf } from "../../sandbox/boot/guest-files";
import { assign } from "../../sandbox/plugins/hcloud/primary-ip";
import { changeProject, type Project, type Server } from "../../sandbox/plugins/hcloud/project";
import { currentRun } from "../../sandbox/world/state";
import { processesOf } from "../../sandbox/world/reaper";
import { CROFT, eventually, exec, sandboxEnv, tempDir } from "../support/system";

const cwd = path.join(tempDir(), "a b,c'd");
const dir = path.join(cwd, ".sandbox/booted");
const croft = [...CROFT, "sandbox", "--boot", "--"];
const env = { ...sandboxEnv, CROFT_SANDBOX_DIR: undefined };
const DEVICE = "/dev/disk/by-id/scsi-0HC_Volume_2";

function addServer(project: Project): void {
  const common = { labels: {}, location: "fsn1", deleteProtection: false };
  const server: Server = {
    ...{ ...common, id: 1, name: "one", serverType: "cx23", image: "debian-13", primaryDiskSize: 40 },
    ...{ userData: "#cloud-config\nruncmd: [echo ran >>/root/boots]\n", authorizedKeys: [], privateNets: [] },
    ...{ backups: false, rebuildProtection: false },
  };
  project.servers.push(server);
  assign(project, server, "ipv4");
  project.volumes.push({ ...common, id: 2, name: "data", size: 10, format: "ext4", serverId: 1 });
}

const started: ChildProcess[] = [];
afterAll(() => started.forEach((child) => child.kill("SIGINT")));

/** Starts the sandbox, and returns once its command runs and its guest has booted. */
async function start() {
  const child = spawn(croft[0], [...croft.slice(1), "sh", "-c", "echo ready; exec sleep 600"], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(child, "exit");
  started.push(child);
  await Promise.race([once(child.stdout, "data"), ended]);
  const { pid, run } = currentRun(dir) ?? { pid: 0, run: "" };
  // The guest's process id is on a file system that only the sandbox sees.
  const leader = await eventually(() => leaderOf(`/proc/${pid}/root${dir}`, 1), 10);
  const cgroup = /^0::\/([^/]+)/m.exec(fs.readFileSync(`/proc/${leader}/cgroup`, "utf8"))?.[1];
  const hierarchy = (await exec(["findmnt", "-nft", "cgroup2", "-o", "TARGET"])).stdout.trim();
  const sh = async (script: string) => (await exec([...enterCommand(leader), "sh", "-ec", script])).stdout.trim();
  const left = async () => [
    ...processesOf(run).map(String),
    ...[`/proc/${leader}/ns/net`, `${hierarchy}/${cgroup}`].filter((file) => fs.existsSync(file)),
    ...(await exec(["losetup", "-nO", "NAME", "-j", path.join(dir, "volumes/2")])).stdout.split("\n").filter(Boolean),
  ];
  const end = (signal: NodeJS.Signals) => process.kill(-Number(child.pid), signal) && ended;
  return { sh, left, end };
}

test("guests come back with their disks, a rough detach is recorded, and no ending leaves anything", async () => {
  // A bridge loses its carrier some time after the last test's guests have gone, so only the links' names are compared.
  const listing = "ip -br link | cut -d ' ' -f 1; ip route; findmnt -rno TARGET";
  const network = async () => (await exec(["sh", "-c", listing])).stdout;
  const before = await network();
  fs.mkdirSync(dir, { recursive: true });
  await changeProject(addServer, dir);

  const first = await start();
  await eventually(() => readEvents(dir).some(({ type }) => type === "attach"));
  await first.sh(`mount ${DEVICE} /mnt; echo kept >/mnt/file`);
  expect((await first.left()).join()).toMatch(/ns\/net.*croft-.*\/dev\/loop/);
  expect(await network()).toBe(before);
  const again = await exec([...croft, "true"], { cwd, env, mayFail: true });
  expect(again.stderr).toContain("another sandbox is running");
  await first.end("SIGKILL");
  await eventually(async () => (await first.left()).length === 0, 30);

  const second = await start();
  expect(await second.sh(`mount ${DEVICE} /mnt; cat /root/boots /mnt/file`)).toBe("ran\nkept");
  await changeProject(({ volumes }) => delete volumes[0]?.serverId, dir);
  const detach = await eventually(() => readEvents(dir).find(({ type }) => type === "detach"));
  expect(detach).toMatchObject({ server: "one", volume: "data", mounted: true });
  expect(await second.end("SIGINT")).toEqual([130, null]);
  await eventually(async () => (await second.left()).length === 0, 5);
  expect(await network()).toBe(before);
});

test.each([
  ["its own folder", "small", {}],
  ["the cache", ".", { XDG_CACHE_HOME: "small" }],
])("it refuses to start with too little disk for %s", async (_, folder, cache) => {
  const cwd = tempDir();
  const onSmallDisk = `mkdir small && mount -t tmpfs -o size=64m tmpfs small && cd ${folder} && "$@"; ls -A`;
  const command = ["unshare", "--mount", "sh", "-c", onSmallDisk, "sh", ...croft, "echo", "started"];
  const { stdout, stderr } = await exec(command, { cwd, env: { ...env, ...cache } });
  expect(stderr).toMatch(/--boot needs 5 GiB free for \S*small\S*, and its disk has 0 GiB/);
  expect(stdout).not.toMatch(/started|\.sandbox/);
});
