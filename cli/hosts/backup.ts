// `croft backup`. The work is done by each host's own `croft-backup`.
import { DAY, parseDuration } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { BACKUP_COMMAND } from "../../components/services/backup/workload";
import { confirm } from "../ask";
import { raiseExit } from "../exits";
import { during } from "../progress";
import { printable, printJson, printTable } from "../table";
import { type Report, runOn } from "./job";
import { type Selection, selectHosts, type StackHost } from "./select";

interface Options extends Selection {
  full?: boolean;
  from?: string;
  to?: string;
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

const backsUp = ({ release }: StackHost): boolean => release !== undefined && BACKUP_COMMAND in release.files;

function hostsOf(name: string | undefined, options: Options): StackHost[] {
  const all = selectHosts(name, options);
  const hosts = all.filter(backsUp);
  if (hosts.length > 0) return hosts;
  const why = all.some(({ release }) => release)
    ? "it is stateless, or backup.enabled is false"
    : "run pulumi up first";
  throw new CroftError(`${name === undefined ? "No service here takes" : `"${name}" takes no`} backups: ${why}.`);
}

const DOING: Record<string, string> = { now: "backing up", verify: "verifying its backups", restore: "restoring" };

/** Runs the command on one host after another, and prints a row for each fact of one kind. */
async function tabulate(
  hosts: readonly StackHost[],
  { json }: Options,
  [command = "", ...args]: readonly string[],
  rowsOf: (report: Report) => Row[],
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const host of hosts) {
    // Only a restore keeps a release waiting.
    const job = { script: "backup.sh", timeout: DAY, readOnly: command !== "restore" };
    const work = (): Promise<Report> => runOn(host, job, { values: { ARGUMENTS: [command, ...args] } });
    const report = await (DOING[command] ? during(`${host.server}: ${DOING[command]}`, json, work) : work());
    rows.push(...rowsOf(report).map((row) => ({ server: host.server, ...row })));
    raiseExit(report.status);
    if (report.text) console.error(printable(`${host.server}: ${report.text}`));
  }
  if (json) printJson(rows);
  else if (rows[0]) {
    const cells = rows.map((row) => Object.values(row).map(String));
    printTable(
      Object.keys(rows[0]).map((key) => key.toUpperCase()),
      cells,
    );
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
    facts("backup").map(([repository, time, type, bytes, id]) => ({
      repository,
      time,
      type,
      bytes: Number(bytes),
      id,
    })),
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

export async function restore(name: string, options: Options): Promise<void> {
  const to = options.to === undefined ? undefined : parseTime(options.to, Date.now());
  const hosts = hostsOf(name, options);
  if (hosts.length > 1)
    throw new CroftError(`Each instance of "${name}" has its own data. Choose one with --instance.`);
  const server = hosts[0]?.server ?? "";
  const target = to ? `what it was at ${to}, or at the last backup before that` : "its newest backup";
  if (!options.yes) await confirm(`This stops ${server} briefly, and replaces its data with ${target}.`, server);
  const rows = await tabulate(
    hosts,
    options,
    ["restore", ...(to ? ["--to", to] : []), ...source(options)],
    ({ facts }) => facts("restored").map(([repository, time, id]) => ({ repository, time, id })),
  );
  if (rows.length === 0 || options.json) return;
  const replayed = `PostgreSQL has replayed its WAL from that backup up to ${to ?? "the end of the archive"}.`;
  if (hosts[0]?.release?.units.includes("croft-postgresql.service")) console.log(replayed);
  console.log("Restored. If users, passwords, buckets or keys have changed since then, run: pulumi up --refresh");
}
