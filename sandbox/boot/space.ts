import fs from "node:fs";
import { SandboxError } from "../errors";

const GIB = 2 ** 30;
/** The guests' root, the images and a few guests. Volumes are sparse, and take only what is written to them. */
const NEEDED_GIB = 5;

/** Refuses a folder on a disk that guests could fill, as the rest of the machine may write there too. */
export function requireSpace(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { bavail, bsize } = fs.statfsSync(folder);
  const free = (bavail * bsize) / GIB;
  if (free >= NEEDED_GIB) return;
  const shown = Math.floor(free * 10) / 10;
  throw new SandboxError(`--boot needs ${NEEDED_GIB} GiB free for ${folder}, and its disk has ${shown} GiB.`);
}
