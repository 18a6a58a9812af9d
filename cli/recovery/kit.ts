// `croft kit save` and `croft kit check`.
import { CroftError } from "../../components/core/errors";
import { exportStack, placeOf, readStack, resourcesIn } from "../stack";
import { printJson } from "../table";
import { contentsOf, fingerprintOf } from "./contents";
import { kitPath, kitStatus, readKit, seal, writeKit } from "./kit-file";

const STALE = 2;

export interface KitOptions {
  stack?: string;
  kit?: string;
  json?: boolean;
}

export async function save({
  stack: name,
  kit,
  json,
  recipient = [],
}: KitOptions & { recipient?: string[] }): Promise<void> {
  const contents = contentsOf(resourcesIn(exportStack(name, true)));
  if (!contents[0]) throw new CroftError("This stack holds nothing that was generated, so no kit was saved.");
  const { project, stack } = placeOf(contents[0].urn);
  const file = kitPath(kit, stack);
  const old = readKit(file);
  if (old && (old.project !== project || old.stack !== stack)) {
    throw new CroftError(`${file} is the kit of ${old.project}/${old.stack}. Name another file with --kit.`);
  }
  const sealed = await seal(contents, recipient);
  // The state may be a new one, and the old kit the only place that still has the key to the backups.
  const born = contents[0].created;
  let aside: string | undefined;
  if (old && old.born !== born) {
    aside = `${file}.${old.savedAt.replace(/\D/g, "")}`;
    writeKit(aside, old);
    if (!json) console.log(`The kit that was there is from an earlier life of this stack, and is now ${aside}.`);
  }
  const savedAt = new Date().toISOString();
  writeKit(file, { format: 1, project, stack, born, savedAt, fingerprint: fingerprintOf(contents), sealed });
  if (json) printJson({ file, savedAt, earlierKit: aside });
  else console.log(`Saved ${file}. Keep it, and what opens it, apart from the state.`);
}

export function check({ stack, kit, json }: KitOptions): void {
  const status = kitStatus(readStack(stack, { reveal: true }), kit);
  if (json) printJson(status);
  else console.log(status.message);
  if (!["current", "not needed"].includes(status.status)) process.exitCode = STALE;
}
