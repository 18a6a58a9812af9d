// Moves files between the bucket and the folder that a pod's containers share.
import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CroftError, messageOf } from "../../core/errors";
import { LIMITS, SCAN_RESULT_TOO_LARGE } from "../../core/limits";
import type { Task } from "../jobs-resolve";
import { Bucket } from "../results";

type Transfer = Extract<Task, { files: object }>;

/** In seconds. To fail here would be to run the scanner again. */
const PAUSES = [5, 15, 30, 60, 120, 240];

export async function fetchFiles({ folder, prefix, files }: Transfer): Promise<void> {
  for (const [key, file] of Object.entries(files)) {
    const bytes = await Bucket.from(process.env).get(prefix + key);
    if (!bytes) throw new CroftError(`${prefix}${key} is gone from the bucket.`);
    writeFileSync(join(folder, file), bytes);
  }
}

/** The container before this one could have left a link to this one's keys. */
function readOutput(folder: string, file: string): Buffer {
  const path = join(folder, file);
  if (!existsSync(path)) throw new CroftError(`No ${basename(file)} was written.`);
  const real = realpathSync(path);
  if (!real.startsWith(`${realpathSync(folder)}/`) || !statSync(real).isFile()) {
    throw new CroftError(`${basename(file)} is not a plain file in its folder.`);
  }
  if (statSync(real).size > LIMITS.scanResultBytes) throw new CroftError(`${basename(file)} ${SCAN_RESULT_TOO_LARGE}`);
  return readFileSync(real);
}

async function patiently(work: () => Promise<void>, [pause, ...rest]: readonly number[] = PAUSES): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (pause === undefined) throw error;
    console.error(messageOf(error));
    await sleep(pause * 1000);
    await patiently(work, rest);
  }
}

export async function storeFiles({ folder, prefix, files, changedOnly }: Transfer): Promise<void> {
  for (const [key, file] of Object.entries(files)) {
    if (changedOnly && !existsSync(join(folder, file))) continue;
    const bytes = readOutput(folder, file);
    await patiently(() => Bucket.from(process.env).put(prefix + key, bytes));
  }
}
