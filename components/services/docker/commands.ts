// What the commands do with a container.
import { randomBytes } from "node:crypto";
import { DAY, MINUTE } from "../../core/duration";
import { mountUnitName } from "../../hosts/base/mounts";
import { scripts } from "../../hosts/formats";
import { releaseScripts } from "../../hosts/release/provider";
import { nameIn, type Slot, slotOf } from "../../hosts/slot";
import type { Job } from "../../hosts/ssh/jobs";

export function rollbackJob(image: string, heldBack: string): Job {
  const values = { IMAGE: image, HELD_BACK: heldBack };
  return { folder: __dirname, script: "rollback.sh", values, files: releaseScripts(), timeout: DAY };
}

/** As a unit, the container ends before the data volume is unmounted, and is removed however it ends. */
function startCommand(name: string): string[] {
  const properties = [
    ...["PartOf", "After"].map((key) => `${key}=${mountUnitName("data")}`),
    "TimeoutStopSec=10",
    `ExecStopPost=-/bin/sh -c "docker rm --force --volumes ${name} >/dev/null"`,
  ];
  return [
    ...["systemd-run", "--quiet", "--wait", "--collect", "--pipe", "--pty", `--unit=${name}`],
    ...properties.map((property) => `--property=${property}`),
    ...["docker", "start", "--attach", "--interactive", name],
  ];
}

/** A container like the service's own, with another command: its name, the job that creates it, and what starts it. */
export function oneOff(
  host: { slot?: Slot },
  words: readonly string[],
  tty: boolean,
): { name: string; create: Job; start: string[] } {
  const name = nameIn(slotOf(host), `run-${randomBytes(6).toString("hex")}`);
  const files = { ...scripts(__dirname, "containers.sh", "volumes.sh"), "command.json": JSON.stringify(words) };
  const values = { ONE_OFF: name, TTY: String(tty) };
  const create = { folder: __dirname, script: "one-off.sh", values, files, timeout: 2 * MINUTE, readOnly: true };
  return { name, create, start: startCommand(name) };
}
