// `croft repair`: makes the state true again after an update that was killed, or a create that failed. It deploys nothing.
import { writeFileSync } from "node:fs";
import { CroftError, messageOf, orFail } from "../../components/core/errors";
import { nameOf, placeOf, type StackResource } from "../../components/core/stack";
import { canonicalJson } from "../../components/core/values";
import { lacksSubnet } from "../../components/hosts/state";
import { ask } from "../ask";
import { type Export, exportStack, importStack, preview, pulumi, type Step } from "../stack";
import { printJson } from "../table";
import { removeEmptyFiles } from "./empty-files";
import { findHalfMade, type HalfMade, isForeign } from "./half-made";
import type { Labelled } from "./labelled-program";
import { describeLock, isRunningHere, type Lock, readLocks, removeLocks } from "./lock";
import { findUnrecorded, isRecorded, triedBefore } from "./orphans";
import { repairState } from "./snapshot";

const EXIT = { sound: 0, repaired: 0, unsure: 2, locked: 3 };

export interface RepairOptions {
  stack?: string;
  copy?: string;
  yes?: boolean;
  json?: boolean;
}

interface Item {
  name: string;
  type: string;
  id?: string;
}

export interface Report {
  status: keyof typeof EXIT;
  locks: Lock[];
  /** The file with the state as it was. */
  copy?: string;
  interrupted: (Item & { operation: string })[];
  /** What existed, and was not in the state. */
  takenOver: Item[];
  /** What was in the state, and did not exist. */
  forgotten: Item[];
  /** What may have been made, and cannot be looked for. */
  unknown: Item[];
  /** What bears the stack's labels at Hetzner, and is in neither its state nor its program. */
  unclaimed: Item[];
}

const itemOf = ({ urn, type, id }: StackResource): Item => ({ name: nameOf(urn), type, id });
const resourcesOf = ({ deployment }: Export): StackResource[] => deployment?.resources ?? [];
const keyOf = ({ urn, id }: StackResource): string => `${urn} ${id}`;

function among(all: readonly StackResource[], sought: readonly StackResource[]): StackResource[] {
  const present = new Set(all.map(keyOf));
  return sought.filter((resource) => present.has(keyOf(resource)));
}

async function mayUnlock(locks: readonly Lock[], yes: boolean | undefined): Promise<boolean> {
  for (const lock of locks) console.error(`The stack is locked by ${describeLock(lock)}.`);
  const running = locks.find(isRunningHere);
  if (running) {
    console.error(`That process still runs on this machine. Wait for it, or stop it: kill -INT ${running.pid}`);
    return false;
  }
  if (yes) return true;
  const question = 'If that update still runs, a repair can damage the state.\nType "unlock" if it has ended: ';
  if ((await ask(question)).trim() === "unlock") return true;
  console.error("To confirm without a prompt, pass --yes.");
  return false;
}

/** The copy is what the backend holds, so its secrets are encrypted. */
function saveCopy({ stack, copy }: RepairOptions): string | undefined {
  const state = exportStack(stack, false);
  const first = resourcesOf(state)[0] ?? state.deployment?.pending_operations?.[0]?.resource;
  if (!first) return undefined;
  const file = copy ?? `croft-state.${placeOf(first.urn).stack}.${new Date().toISOString().replace(/\D/g, "")}.json`;
  const write = () => writeFileSync(file, `${JSON.stringify(state, undefined, 2)}\n`, { mode: 0o600, flag: "wx" });
  orFail("Cannot save a copy of the state, so nothing was changed", write, "name a new file with --copy");
  console.error(`Saved a copy of the state in ${file}.`);
  return file;
}

function replaceState(stack: string | undefined, state: Export, resources: StackResource[]): void {
  // No lock can be held from one command to the next.
  if (exportStack(stack, false).deployment?.manifest?.time !== state.deployment?.manifest?.time) {
    throw new CroftError(
      "Another update has changed the state meanwhile. Wait for it to finish, and run croft repair again.",
    );
  }
  const deployment = { ...state.deployment, resources, pending_operations: undefined };
  const { ok, stderr } = importStack(stack, { ...state, deployment });
  if (!ok) throw new CroftError(`Cannot write the repaired state: ${stderr}`);
}

/** One write settles every pending operation, so a repair that is itself killed loses none of them. */
async function settle(stack: string | undefined, state: Export): Promise<HalfMade & { rewritten: boolean }> {
  const [resources, pending] = [resourcesOf(state), state.deployment?.pending_operations ?? []];
  const creates = pending.filter(({ type }) => type === "creating").map(({ resource }) => resource);
  if (creates.length > 0) console.error("Looking for what was being created...");
  const found = await findHalfMade(creates, resources);
  const sound = repairState(resources, found.made);
  const rewritten = pending.length > 0 || canonicalJson(sound) !== canonicalJson(resources);
  if (rewritten) replaceState(stack, state, sound);
  return { ...found, rewritten };
}

/** Finds out how far each update and delete got. Returns the resources as they then are. */
function refresh(stack: string | undefined, made: readonly StackResource[]): StackResource[] {
  console.error("Reading what exists...");
  const { ok, stdout, stderr } = pulumi(stack, ["refresh", "--yes", "--skip-preview", "--color=never"]);
  // Such as that a host does not answer.
  const [diagnostics = ""] = /^Diagnostics:\n(?:(?: .*)?\n)*/m.exec(stdout) ?? [];
  const state = exportStack(stack, true);
  const foreign = resourcesOf(state).filter((read) =>
    made.some((wanted) => keyOf(wanted) === keyOf(read) && isForeign(wanted, read)),
  );
  const own = resourcesOf(state).filter((resource) => !foreign.includes(resource));
  if (foreign.length > 0) replaceState(stack, state, repairState(own, []));
  if (!ok)
    throw new CroftError(`${diagnostics}${stderr}\nThe refresh failed. Fix the cause, and run croft repair again.`);
  if (diagnostics) console.error(diagnostics.trim());
  return own;
}

interface Orphans {
  takenOver: StackResource[];
  unclaimed: Labelled[];
  /** Those that the program may want, if it could not be asked. */
  unknown: Labelled[];
}

/** The program runs only where Hetzner has something that the refreshed state lacks. */
async function takeOverOrphans(stack: string | undefined, refreshed: readonly StackResource[]): Promise<Orphans> {
  const unrecorded = findUnrecorded(refreshed);
  if (unrecorded.length === 0 && !lacksSubnet(refreshed)) return { takenOver: [], unclaimed: [], unknown: [] };
  console.error("Previewing the program, to find resources that a failed create may have left at Hetzner...");
  const state = exportStack(stack, true);
  let steps: Step[];
  try {
    steps = preview(stack);
  } catch (error) {
    console.error(`warning: ${messageOf(error)}\n    fix: run croft repair again once pulumi preview works`);
    return { takenOver: [], unclaimed: [], unknown: unrecorded };
  }
  const resources = resourcesOf(state);
  const { made } = await findHalfMade(triedBefore(steps, resources), resources);
  if (made.length > 0) replaceState(stack, state, repairState(resources, made));
  const now = made.length > 0 ? refresh(stack, made) : resources;
  return {
    takenOver: among(now, made),
    unclaimed: unrecorded.filter((item) => !isRecorded(item, now)),
    unknown: [],
  };
}

async function run(options: RepairOptions): Promise<Report> {
  const { stack } = options;
  removeEmptyFiles();
  // This fails where there is no such stack, which the look at the lock would pass over.
  exportStack(stack, false);
  const locks = readLocks(stack);
  const nothing = { locks, interrupted: [], takenOver: [], forgotten: [], unknown: [], unclaimed: [] };
  if (locks.length > 0 && !(await mayUnlock(locks, options.yes))) return { status: "locked", ...nothing };
  const copy = saveCopy(options);
  if (locks.length > 0) {
    // The question may have stood for long, and the CLI removes whichever lock there is.
    if (!options.yes && readLocks(stack).some((now) => !locks.some(({ since }) => since === now.since))) {
      throw new CroftError("Another update has taken the lock meanwhile. Run croft repair again to see whose it is.");
    }
    removeLocks(stack);
  }
  if (!copy) return { status: locks.length > 0 ? "repaired" : "sound", ...nothing };

  const state = exportStack(stack, true);
  const { made, unknown, rewritten } = await settle(stack, state);
  // The state no longer has them, so they must be told even if the refresh fails.
  for (const { urn, type } of unknown) {
    console.error(`warning: ${nameOf(urn)} (${type}) may have been created. If so, delete it or use pulumi import.`);
  }
  const refreshed = refresh(stack, made);
  const present = new Set(refreshed.map(keyOf));
  const forgotten = resourcesOf(state).filter((resource) => !present.has(keyOf(resource)));
  const orphans = await takeOverOrphans(stack, refreshed);
  const doubtful = [...unknown.map(itemOf), ...orphans.unknown];
  const changed = rewritten || locks.length + forgotten.length + orphans.takenOver.length > 0;
  const pending = state.deployment?.pending_operations ?? [];
  return {
    status: doubtful.length > 0 ? "unsure" : changed ? "repaired" : "sound",
    locks,
    copy,
    interrupted: pending.map(({ type, resource }) => ({ ...itemOf(resource), operation: type })),
    takenOver: [...among(refreshed, made), ...orphans.takenOver].map(itemOf),
    forgotten: forgotten.map(itemOf),
    unknown: doubtful,
    unclaimed: orphans.unclaimed,
  };
}

function describe({ status, locks, interrupted, takenOver, forgotten, unknown, unclaimed }: Report): string {
  if (status === "locked") return "The lock stays, and nothing was changed.";
  const named = (items: readonly Item[]) => items.map(({ name, id }) => (id ? `${name} (${id})` : name));
  const lists = Object.entries({
    Interrupted: interrupted.map(({ operation, name }) => `${operation} ${name}`),
    "Found, and added to the state": named(takenOver),
    "No longer exists, and removed from the state": named(forgotten),
    "May exist, so check by hand": named(unknown),
    "At Hetzner with this stack's labels, but in neither its state nor its program. Delete what you do not need":
      named(unclaimed),
  }).filter(([, lines]) => lines.length > 0);
  return [
    ...(locks.length > 0 ? ["Removed the lock."] : []),
    ...lists.map(([title, lines]) => [`${title}:`, ...lines.sort()].join("\n  ")),
    status === "sound" ? "There was nothing to repair." : "The state is repaired. Run pulumi up to finish the update.",
  ].join("\n");
}

export async function repair(options: RepairOptions): Promise<void> {
  const report = await run(options);
  if (options.json) printJson(report);
  else console.log(describe(report));
  process.exitCode = EXIT[report.status];
}
