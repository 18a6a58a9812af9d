// `croft backup`. The work is done by each host's own `croft-backup`.
import { parseDuration } from "../../components/core/duration";
import { CroftError, messageOf } from "../../components/core/errors";
import type { StackResource } from "../../components/core/stack";
import { labelOf } from "../../components/hosts/commands";
import { backupJob, setLoginsAgain } from "../../components/services/commands";
import { hostsIn, type StackHost } from "../../components/services/state";
import { confirm } from "../ask";
import { FAILED, raiseExit } from "../exits";
import { announce, during } from "../progress";
import { readStack } from "../stack";
import { printable, printJson, printTable } from "../table";
import { type Report, runOn } from "./job";
import { chooseService, isServer, originOf, selectHosts, type Selection, servicesAmong } from "./select";

interface Options extends Selection {
  full?: boolean;
  from?: string;
  to?: string;
  allowOlder?: boolean;
  yes?: boolean;
}

type Row = Record<string, string | number | undefined>;

/** A moment from ISO 8601 with a zone, or from `10m ago`. A time with no zone would mean one thing here and another there. */
export function parseTime(text: string, now: number): string {
  const ago = /^(.*) ago$/i.exec(text.trim())?.[1];
  const span = ago && parseDuration(ago);
  if (span) return new Date(now - span).toISOString();
  const form = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$/i;
  const [, day = "", minute, second = ":00", zone = ""] = form.exec(text.trim()) ?? [];
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(3).replace(":", "") || "00"}` : "Z";
  const moment = `${day}T${minute}${second}${offset}`;
  // JavaScript would read 30 February as a day in March.
  if (!day || Number.isNaN(Date.parse(moment)) || !new Date(day).toISOString().startsWith(day)) {
    throw new CroftError(
      `--to got "${text}", but needs a time with its zone.\n    fix: write it like "2026-01-31 14:05 UTC", 2026-01-31T15:05:30+01:00 or "20m ago"`,
    );
  }
  if (Date.parse(moment) > now) throw new CroftError(`--to got "${text}", which is in the future.`);
  return moment;
}

/** A host that has no release may have failed to restore its data. */
function hostsOf(name: string | undefined, options: Options, chosen = selectHosts(name, options)): StackHost[] {
  const hosts = servicesAmong(chosen).filter(({ release, hasVolumes }) =>
    release ? release.takesBackups : hasVolumes,
  );
  if (hosts.length > 0) return hosts;
  const several = name === undefined || chosen.some(isServer);
  const cause = several ? "No service here takes backups: each" : `"${name}" takes no backups: it`;
  throw new CroftError(`${cause} is stateless, or has backup.enabled set to false.`);
}

const DOING: Record<string, string> = { now: "backing up", verify: "verifying its backups", restore: "restoring" };

async function backupOn(host: StackHost, json: boolean | undefined, words: readonly string[]): Promise<Report> {
  const doing = DOING[words[0] ?? ""];
  const onProgress = (text: string): void => announce(printable(`${labelOf(host)}: ${text}`), json);
  const work = (): Promise<Report> => runOn(host, { ...backupJob(host, words), onProgress });
  const report = await (doing ? during(`${labelOf(host)}: ${doing}`, json, work) : work());
  raiseExit(report.status);
  if (report.text) console.error(printable(`${labelOf(host)}: ${report.text.replace(/^notice: /gm, "")}`));
  return report;
}

/** Runs the command on one host after another, and prints a row for each fact of one kind. */
async function tabulate(
  hosts: readonly StackHost[],
  { json }: Options,
  words: readonly string[],
  rowsOf: (report: Report) => Row[],
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const host of hosts) {
    const origin = json ? originOf(host) : { server: labelOf(host) };
    rows.push(...rowsOf(await backupOn(host, json, words)).map((row) => ({ ...origin, ...row })));
  }
  if (json) printJson(rows);
  else if (rows[0]) {
    const header = Object.keys(rows[0]).map((key) => key.toUpperCase());
    const cells = rows.map((row) => Object.values(row).map(String));
    printTable(header, cells);
  }
  return rows;
}

const source = ({ from }: Options): string[] => (from === undefined ? [] : ["--from", from]);

export async function now(name: string | undefined, options: Options): Promise<void> {
  await tabulate(hostsOf(name, options), options, ["now", ...(options.full ? ["--full"] : [])], ({ facts }) =>
    facts("taken").map(([repository, time]) => ({ repository, time })),
  );
}

export async function list(name: string | undefined, options: Options): Promise<void> {
  const rows = await tabulate(hostsOf(name, options), options, ["list"], ({ facts }) =>
    facts("backup").map(([repository, time, type, size, id]) => ({ repository, time, type, bytes: Number(size), id })),
  );
  if (rows.length === 0 && !options.json && !process.exitCode) console.log("There are no backups yet.");
}

export async function verify(name: string | undefined, options: Options): Promise<void> {
  await tabulate(hostsOf(name, options), options, ["verify", ...source(options)], ({ facts }) =>
    facts("verified").map(([repository, time, id, files]) => ({
      repository,
      time,
      id,
      files: Number(files),
      result: "good",
    })),
  );
}

/** The restored data has the passwords and keys of its own time, and no backup of its own. */
async function afterRestore(resources: readonly StackResource[], host: StackHost, { json }: Options): Promise<void> {
  await setLoginsAgain(resources, host).catch((error: unknown) => {
    const fix = "fix the cause, and run pulumi up --refresh";
    console.error(`The data was restored, but the current passwords are not set. ${messageOf(error)}\n    fix: ${fix}`);
    raiseExit(FAILED);
  });
  const { status } = await backupOn(host, json, ["now", "--full"]);
  if (status !== 0) console.error("The data was restored, but the backup after the restore failed.");
}

export async function restore(name: string, options: Options): Promise<void> {
  const to = options.to === undefined ? undefined : parseTime(options.to, Date.now());
  const resources = readStack(options.stack, { reveal: true });
  const chosen = chooseService(hostsIn(resources), name, options.instance);
  const [host, other] = hostsOf(name, options, chosen) as [StackHost, StackHost?];
  if (other) throw new CroftError(`Each instance of "${name}" has its own data. Choose one with --instance.`);
  const orBefore = host.release?.runsPostgresql ? "" : ", or at the last backup before that";
  const target = to ? `what it was at ${to}${orBefore}` : "its newest backup";
  const label = labelOf(host);
  if (!options.yes) await confirm(`This stops ${label} briefly, and replaces its data with ${target}.`, label);
  const words = ["restore", ...(to ? ["--to", to] : []), ...source(options)];
  if (options.allowOlder) words.push("--allow-older");
  let waiting = false;
  const rows = await tabulate([host], options, words, ({ facts }) => {
    waiting = facts("waiting").length > 0;
    return facts("restored").map(([repository, time, id]) => ({ repository, time, id }));
  });
  if (rows.length === 0) return;
  if (!waiting) await afterRestore(resources, host, options);
  if (options.json) return;
  const replayed = `PostgreSQL has replayed its WAL from that backup up to ${to ?? "the last commit that was saved"}.`;
  if (host.release?.runsPostgresql) console.log(replayed);
  console.log(waiting ? "Restored. To start the service, run: pulumi up" : "Restored.");
}
