// Moves files between the bucket and the folder that a pod's containers share.
import { createReadStream, existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { SECOND } from "../../core/duration";
import { CroftError, messageOf } from "../../core/errors";
import { retry } from "../../core/retry";
import { LIMITS, SCAN_RESULT_TOO_LARGE } from "../../core/schema/limits";
import { CONTACTS, type Task } from "../native/jobs";
import { type Contact, type Request, tally } from "../reports/nuclei";
import { Bucket } from "../results";

type Transfer = Extract<Task, { files: object }>;

/** To fail here would be to run the scanner again. */
const PAUSES = [5, 15, 30, 60, 120, 240].map((seconds) => seconds * SECOND);

export async function fetchFiles({ folder, prefix, files, optional }: Transfer): Promise<void> {
  for (const [key, file] of Object.entries(files)) {
    const bytes = await Bucket.from(process.env).get(prefix + key);
    if (!bytes && optional?.includes(key)) continue;
    if (!bytes) throw new CroftError(`${prefix}${key} is gone from the bucket.`);
    writeFileSync(join(folder, file), bytes);
  }
}

/** The container before this one could have left a link to this one's keys. */
function locate(folder: string, file: string): string {
  const path = join(folder, file);
  if (!existsSync(path)) throw new CroftError(`No ${basename(file)} was written.`);
  const real = realpathSync(path);
  if (!real.startsWith(`${realpathSync(folder)}/`) || !statSync(real).isFile()) {
    throw new CroftError(`${basename(file)} is not a plain file in its folder.`);
  }
  return real;
}

function readWhole(path: string): Buffer {
  if (statSync(path).size > LIMITS.scanResultBytes) throw new CroftError(`${basename(path)} ${SCAN_RESULT_TOO_LARGE}`);
  return readFileSync(path);
}

/** A trace may be larger than a result, and its URLs may hold secrets. */
async function readTrace(path: string): Promise<string> {
  const contacts = new Map<string, Contact>();
  for await (const line of createInterface(createReadStream(path))) tally(contacts, JSON.parse(line) as Request);
  return JSON.stringify([...contacts.values()]);
}

function logged(error: Error): true {
  console.error(messageOf(error));
  return true;
}

export async function storeFiles({ folder, prefix, files, optional }: Transfer): Promise<void> {
  for (const [key, file] of Object.entries(files)) {
    if (optional?.includes(key) && !existsSync(join(folder, file))) continue;
    const bytes = await (key === CONTACTS ? readTrace : readWhole)(locate(folder, file));
    await retry(async () => Bucket.from(process.env).put(prefix + key, bytes), { pauses: PAUSES }, logged);
  }
}
