// Volumes: sparse files behind loop devices.
import fs from "node:fs";
import path from "node:path";
import type { Volume } from "../plugins/hcloud/project";
import { run } from "./run";

const GB = 2 ** 30;

export interface Disk {
  name: string;
  device: string;
  size: number;
  /** The kernel frees the device when this closes, however the sandbox ends. */
  handle: number;
}

/** A mounted file system holds its device exclusively, in whichever namespace it is mounted. */
export function isMounted({ device }: Disk): boolean {
  try {
    fs.closeSync(fs.openSync(device, fs.constants.O_RDONLY | fs.constants.O_EXCL));
    return false;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EBUSY") return true;
    throw error;
  }
}

export class Disks {
  private readonly open = new Map<number, Disk>();
  private readonly folder: string;

  constructor(dir: string) {
    this.folder = path.join(dir, "volumes");
    fs.mkdirSync(this.folder, { recursive: true });
  }

  /** The volume's device, with the volume's present size. */
  async of({ id, name, size, format }: Volume): Promise<Disk> {
    const file = path.join(this.folder, String(id));
    if (!fs.existsSync(file)) {
      const draft = `${file}.draft`;
      fs.writeFileSync(draft, "", { mode: 0o600 });
      fs.truncateSync(draft, size * GB);
      if (format) await run([`mkfs.${format}`, "-q", ...(format === "ext4" ? ["-E", "lazy_journal_init"] : []), draft]);
      fs.renameSync(draft, file);
    }
    let disk = this.open.get(id);
    if (disk?.size !== size) fs.truncateSync(file, size * GB);
    if (!disk) {
      const device = await run(["losetup", "--find", "--show", file]);
      disk = { name, device, size, handle: fs.openSync(device, "r") };
      this.open.set(id, disk);
      // On a device that is open, this only marks it to be freed at its last close.
      await run(["losetup", "--detach", device]);
    }
    if (disk.size !== size) await run(["losetup", "--set-capacity", disk.device]);
    return Object.assign(disk, { name, size });
  }

  /** Deletes the data of every other volume. */
  keepOnly(volumes: Volume[]): void {
    for (const entry of fs.readdirSync(this.folder)) {
      if (volumes.some(({ id }) => String(id) === entry)) continue;
      this.release(Number(entry));
      fs.rmSync(path.join(this.folder, entry));
    }
  }

  close(): void {
    for (const id of this.open.keys()) this.release(id);
  }

  private release(id: number): void {
    const disk = this.open.get(id);
    if (disk) fs.closeSync(disk.handle);
    this.open.delete(id);
  }
}
