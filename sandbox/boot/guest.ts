// One server at Hetzner, as a container that boots systemd.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SandboxError } from "../errors";
import { readOrEmpty, writeFile } from "../files";
import { hasFault } from "../plugins/hcloud/faults";
import { primaryIpOf } from "../plugins/hcloud/primary-ip";
import type { Project, Server } from "../plugins/hcloud/project";
import { type Daemon, startDaemon } from "../world/daemon";
import { publicInterface } from "./addresses";
import { type Disk, type Disks, isMounted } from "./disks";
import { record } from "./events";
import { enterCommand, leaderFile, prepareDisk, guestFolder, type PublicAddresses } from "./guest-files";
import { plugIn, unplug } from "./network";
import { announce, type Cable, join } from "./private-network";
import { run, scriptPath } from "./run";

/** How long after a first boot has begun its volumes and networks appear. */
const ATTACH_DELAY_MS = 3000;
/** How systemd-nspawn ends when its guest asks for a reboot. */
const REBOOT = 133;

function addressesOf(project: Project, server: Server): PublicAddresses {
  const ipv6 = primaryIpOf(project, server, "ipv6");
  return { ipv4: primaryIpOf(project, server, "ipv4")?.ipAddress, ipv6: ipv6 && `${ipv6.ipAddress}1` };
}

/** The child that has become the guest's init. */
function findLeader(parent: number | undefined): number | undefined {
  const children = readOrEmpty(`/proc/${parent}/task/${parent}/children`).split(" ").filter(Boolean);
  return children.map(Number).find((pid) => readOrEmpty(`/proc/${pid}/comm`) === "systemd\n");
}

export class Guest {
  private machine?: Daemon & { leader?: number };
  private wantsPower = true;
  private attachAfter = 0;
  private boots = 0;
  private addresses: PublicAddresses = {};
  private readonly attached = new Map<number, Disk>();
  private readonly joined = new Map<string, { cable: Cable; address: string; slot: number; announced: boolean }>();
  private readonly devices: string;
  private readonly cgroup: string;

  constructor(
    private readonly dir: string,
    cgroups: string,
    private readonly disks: Disks,
    public server: Server,
  ) {
    this.devices = path.join(dir, "devices", String(server.id));
    this.cgroup = path.join(cgroups, String(server.id));
    fs.mkdirSync(this.devices, { recursive: true });
  }

  /** Takes away the volumes that Hetzner has detached, whatever the guest is doing with them. */
  detach({ volumes }: Project): void {
    for (const [id, disk] of this.attached) {
      if (volumes.some((volume) => volume.id === id && volume.serverId === this.server.id)) continue;
      record(this.dir, this.server, { type: "detach", volume: disk.name, mounted: isMounted(disk) });
      fs.rmSync(this.deviceFile(id));
      this.attached.delete(id);
    }
  }

  /** Takes the next steps towards what Hetzner's records say. */
  async follow(project: Project): Promise<void> {
    const addresses = addressesOf(project, this.server);
    if (this.server.off) {
      const mounted = [...this.attached.values()].some(isMounted);
      if (this.machine) record(this.dir, this.server, { type: "poweroff", mounted });
      await this.powerOff();
      this.wantsPower = true;
      return;
    }
    if (this.machine && this.hasEnded()) {
      this.wantsPower = this.machine.child.exitCode === REBOOT;
      await this.powerOff();
      if (!this.wantsPower) record(this.dir, this.server, { type: "off" });
    } else if (this.machine && JSON.stringify(addresses) !== JSON.stringify(this.addresses)) {
      // Hetzner changes the addresses only of a server that is off.
      await this.powerOff();
    }
    if (!this.machine && this.wantsPower) {
      this.addresses = addresses;
      if (prepareDisk(this.dir, this.server, addresses)) this.attachAfter = Date.now() + ATTACH_DELAY_MS;
      else await this.attach(project);
      await this.powerOn();
    }
    if (Date.now() < this.attachAfter) return;
    await this.attach(project);
    if (this.machine?.leader) await this.connect(project, this.machine.leader);
  }

  /** Waits until systemd has started all it can. */
  async booted(): Promise<void> {
    for (const deadline = Date.now() + 60_000; this.machine?.leader && Date.now() < deadline; await sleep(250)) {
      const ask = [...enterCommand(this.machine.leader), "sh", "-c", "systemctl is-system-running || true"];
      if (/running|degraded/.test(await run(ask).catch(() => ""))) return;
    }
  }

  /** Cuts the power. */
  async powerOff(): Promise<void> {
    if (!this.machine) return;
    const { child, ended } = this.machine;
    if (fs.existsSync(this.cgroup)) {
      fs.writeFileSync(path.join(this.cgroup, "cgroup.kill"), "1");
      while (fs.readFileSync(path.join(this.cgroup, "cgroup.events"), "utf8").includes("populated 1")) await sleep(20);
    }
    child.kill("SIGKILL");
    await ended;
    await unplug(publicInterface(this.server.id));
    for (const { cable } of this.joined.values()) await cable.unplug();
    this.joined.clear();
    this.machine = undefined;
    fs.rmSync(leaderFile(this.dir, this.server.id), { force: true });
  }

  private hasEnded = () => this.machine?.child.exitCode !== null || this.machine.child.signalCode !== null;
  private deviceFile = (volumeId: number) => path.join(this.devices, `scsi-0HC_Volume_${volumeId}`);

  private async powerOn(): Promise<void> {
    const { id, name } = this.server;
    const log = path.join(this.dir, "logs", `${name}-${id}.log`);
    const script = [scriptPath("power-on.sh"), guestFolder(this.dir, id), this.cgroup, name, publicInterface(id)];
    this.machine = startDaemon("unshare", ["--mount", "bash", ...script], { log: fs.openSync(log, "a") });
    while (!(this.machine.leader = findLeader(this.machine.child.pid))) {
      if (this.hasEnded()) throw new SandboxError(`the guest ${name} did not start. See ${log}`);
      await sleep(20);
    }
    this.boots++;
    await plugIn(id, this.addresses);
    writeFile(leaderFile(this.dir, id), String(this.machine.leader));
    record(this.dir, this.server, { type: "boot" });
  }

  private async attach({ volumes }: Project): Promise<void> {
    for (const volume of volumes.filter(({ serverId }) => serverId === this.server.id)) {
      const disk = await this.disks.of(volume);
      if (this.attached.has(volume.id)) continue;
      await run(["cp", "--archive", disk.device, this.deviceFile(volume.id)]);
      this.attached.set(volume.id, disk);
      record(this.dir, this.server, { type: "attach", volume: volume.name });
    }
  }

  private async connect({ networks }: Project, leader: number): Promise<void> {
    const wanted = new Map(this.server.privateNets.map((net) => [`${net.networkId} ${net.ip}`, net]));
    for (const [key, { cable, address }] of this.joined) {
      if (wanted.has(key)) continue;
      await cable.unplug();
      this.joined.delete(key);
      record(this.dir, this.server, { type: "leave", address });
    }
    for (const [key, net] of wanted) {
      const network = networks.find(({ id }) => id === net.networkId);
      if (!network || this.joined.has(key) || hasFault("interface-missing", this.server.name, this.dir)) continue;
      const taken = [...this.joined.values()].map(({ slot }) => slot);
      const slot = [0, 1, 2].find((free) => !taken.includes(free)) ?? taken.length;
      const cable = await join({ dir: this.dir, server: this.server, leader }, network, net, slot);
      // At Hetzner, an interface stays down now and then. Here it does on every second boot.
      const missed = this.boots % 2 === 0 || hasFault("interface-down", this.server.name, this.dir);
      this.joined.set(key, { cable, address: net.ip, slot, announced: missed });
      record(this.dir, this.server, { type: "join", address: net.ip });
    }
    for (const link of this.joined.values()) link.announced ||= await announce(leader, link.cable);
  }
}
