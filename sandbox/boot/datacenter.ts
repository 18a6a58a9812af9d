// Makes the Hetzner stand-in's records come true.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { digest } from "../../components/core/names";
import { SandboxError } from "../errors";
import { readProject } from "../plugins/hcloud/project";
import type { Context } from "../world/part";
import { Disks } from "./disks";
import { record } from "./events";
import { ruleset } from "./firewall";
import { Guest } from "./guest";
import { run, scriptPath } from "./run";

const POLL_MS = 50;

/** The guests' cgroup, once those of an earlier run are gone. */
function holdCgroup({ dir, supervisor }: Context): Promise<string> {
  const name = `croft-${digest(dir).slice(0, 12)}`;
  const keeper = spawn("bash", [scriptPath("keep.sh"), path.join(dir, "guests.lock"), name], {
    detached: true,
    env: { PATH: process.env.PATH },
  });
  const ended = new Promise((resolve) => keeper.on("close", resolve));
  supervisor.atStop(async () => {
    keeper.stdin.end();
    await ended;
  });
  let reason = "";
  keeper.stderr.on("data", (text: Buffer) => (reason += text.toString()));
  return new Promise((resolve, reject) => {
    keeper.stdout.once("data", (line: Buffer) => resolve(line.toString().trim()));
    void ended.then(() => reject(new SandboxError(`cannot make a version 2 cgroup for the guests. ${reason}`)));
  });
}

class Datacenter {
  readonly guests = new Map<number, Guest>();
  readonly disks: Disks;
  private rules = "";
  private readonly reported = new Set<string>();

  constructor(
    private readonly dir: string,
    private readonly cgroup: string,
  ) {
    this.disks = new Disks(dir);
  }

  /** One guest's trouble is told once, and does not hold up the others. */
  reportOnce = ({ message }: Error): void => {
    if (!this.reported.has(message)) console.error(`croft sandbox: ${message}`);
    this.reported.add(message);
  };

  async follow(): Promise<void> {
    const project = readProject(this.dir);
    // Before any power is cut, which would unmount what the guest had not.
    for (const guest of this.guests.values()) guest.detach(project);
    for (const [id, guest] of this.guests) {
      if (project.servers.some((server) => server.id === id)) continue;
      await guest.powerOff();
      this.guests.delete(id);
      record(this.dir, guest.server, { type: "delete" });
    }
    const rules = ruleset(project);
    if (rules !== this.rules) await run(["nft", "--file", "-"], rules);
    this.rules = rules;
    for (const server of project.servers) {
      const guest = this.guests.get(server.id) ?? new Guest(this.dir, this.cgroup, this.disks, server);
      this.guests.set(server.id, Object.assign(guest, { server }));
      await guest.follow(project).catch(this.reportOnce);
    }
    this.disks.keepOnly(project.volumes);
    for (const entry of fs.readdirSync(path.join(this.dir, "guests"))) {
      if (!this.guests.has(Number(entry))) await run(["rm", "-rf", path.join(this.dir, "guests", entry)]);
    }
  }
}

/** Boots the servers that Hetzner has now, returns their number, and follows its records from then on. */
export async function startGuests(context: Context): Promise<number> {
  const { dir, supervisor } = context;
  const datacenter = new Datacenter(dir, await holdCgroup(context));
  for (const name of ["guests", "devices"]) fs.mkdirSync(path.join(dir, name), { recursive: true });
  // Device files and process ids mean nothing to a later run, so they live in memory.
  await run(["mount", "-t", "tmpfs", "-o", "mode=700", "tmpfs", path.join(dir, "devices")]);

  let stopping = false;
  const first = datacenter.follow();
  const following = first.then(async () => {
    while (!stopping) await sleep(POLL_MS).then(() => datacenter.follow().catch(datacenter.reportOnce));
  });
  supervisor.atStop(async () => {
    stopping = true;
    await following.catch(() => undefined);
    await Promise.all([...datacenter.guests.values()].map((guest) => guest.powerOff()));
    datacenter.disks.close();
    await run(["umount", "--lazy", path.join(dir, "devices")]);
  });
  await Promise.race([first, following]);
  await Promise.all([...datacenter.guests.values()].map((guest) => guest.booted()));
  return datacenter.guests.size;
}
