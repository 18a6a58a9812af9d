// `croft kit save` and `croft kit check`.
import { CroftError } from "../../components/core/errors";
import { placeOf, type StackResource } from "../../components/core/stack";
import { backupKeysIn, isKeyring, markOf } from "../../components/services/state";
import { exportStack, readStack, resourcesIn } from "../stack";
import { printJson } from "../table";
import { contentsOf, fingerprintOf, isGenerated, withEarlierKeys } from "./kit-contents";
import { chooseEncryption, type Kit, kitPath, kitStatus, readKit, seal, unseal, writeKit } from "./kit-file";

const STALE = 2;

export interface KitOptions {
  stack?: string;
  kit?: string;
  json?: boolean;
}

const marksIn = (contents: readonly StackResource[]): string[] => [...backupKeysIn(contents).values()].map(markOf);

/** What the new kit is to hold, and whether the old one would still have a backup key that it lacks. */
async function carryOver(old: Kit, contents: StackResource[], open: () => Promise<StackResource[] | undefined>) {
  const covers = (resources: readonly StackResource[], marks: readonly string[]): boolean =>
    marks.every((mark) => marksIn(resources).includes(mark));
  if (old.backupKeys ? covers(contents, old.backupKeys) : old.fingerprint === fingerprintOf(contents)) {
    return { all: contents, needed: false };
  }
  const earlier = await open();
  const all = earlier ? withEarlierKeys(contents, earlier) : contents;
  return { all, needed: !earlier || !covers(all, marksIn(earlier)) };
}

export async function save(options: KitOptions & { recipient?: string[]; identity?: string }): Promise<void> {
  const { json, recipient = [], identity } = options;
  const state = resourcesIn(exportStack(options.stack, true));
  const contents = contentsOf(state);
  if (!contents[0] || !(state.some((it) => isGenerated(it) && !isKeyring(it)) || marksIn(state)[0])) {
    throw new CroftError("This stack has no generated values, so no kit was saved.");
  }
  const { project, stack } = placeOf(contents[0].urn);
  const file = kitPath(options.kit, stack);
  const old = readKit(file);
  if (old && (old.project !== project || old.stack !== stack)) {
    throw new CroftError(`${file} is the kit of ${old.project}/${old.stack}. Name another file with --kit.`);
  }
  const encryption = await chooseEncryption(recipient);
  const open = async (kit: Kit): Promise<StackResource[] | undefined> => {
    if (identity !== undefined) return unseal(kit, identity);
    return typeof encryption === "string" ? unseal(kit, undefined, encryption).catch(() => undefined) : undefined;
  };
  const { all, needed } = old ? await carryOver(old, contents, () => open(old)) : { all: contents, needed: false };
  const sealed = await seal(all, encryption);
  // The state may be a new one, and the old kit the only place that still has the old secrets.
  const born = contents[0].created;
  let aside: string | undefined;
  if (old && (needed || old.born !== born)) {
    aside = `${file}.${old.savedAt.replace(/\D/g, "")}`;
    writeKit(aside, old);
    const why =
      old.born === born ? "may hold a backup key that the state lacks" : "is from an earlier stack of the same name";
    if (!json) console.log(`The previous kit ${why}, so it was moved to ${aside}.`);
  }
  const savedAt = new Date().toISOString();
  const fingerprint = fingerprintOf(contents);
  writeKit(file, { format: 1, project, stack, born, savedAt, fingerprint, backupKeys: marksIn(all), sealed });
  if (json) printJson({ file, savedAt, earlierKit: aside });
  else console.log(`Saved ${file}. Store it, and its passphrase or key, separately from the Pulumi state.`);
}

export function check({ stack, kit, json }: KitOptions): void {
  const status = kitStatus(readStack(stack, { reveal: true }), kit);
  if (json) printJson(status);
  else console.log(status.message);
  if (!["current", "not needed"].includes(status.status)) process.exitCode = STALE;
}
