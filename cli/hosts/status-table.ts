// What `croft status` prints for people.
import { formatDuration, SECOND } from "../../components/core/duration";
import { groupBy } from "../../components/core/values";
import { formatBytes, printable, printSection, printTable } from "../table";
import { JOB_COLUMNS, jobCells, type JobStatus } from "./job-status";
import type { Leftover, Share, Usage } from "./usage";

/** An entry of `hosts` in `--json`, but for `label`. */
export interface Status {
  service: string;
  server: string;
  sharedServer?: string;
  label: string;
  address?: string;
  status: "healthy" | "unhealthy" | "unreachable" | "not set up";
  problem?: string;
  image?: string;
  rolledBackFrom?: string;
  units: { unit?: string; state?: string; restarts: number }[];
  links: { to?: string; address?: string; port: number; answers: boolean }[];
  disks: { path: string; bytes: number; usedPercent: number; problem?: string }[];
  backups: { repository: string; status: string; lastSuccess?: string; problem?: string }[];
  drills: { repository: string; status: string; lastRun?: string; lastSeconds?: number; problem?: string }[];
  certificates: { domain: string; expires?: string; problem?: string }[];
  /** What keeps the server's own checks, or its alerts, from working. */
  alertProblems: string[];
  jobs: JobStatus[];
  /** PostgreSQL's. The limit is without those that are kept for the superuser. */
  connections?: { used: number; limit: number };
  /** Whether PostgreSQL has run since before Croft sized its settings. */
  settingsPending?: boolean;
  /** When one of its processes last was, if within a day. */
  killedForMemory?: string;
  /** When the server last restarted it for failing its check, if within a day. */
  restartedByCheck?: string;
  rebootRequired: boolean;
  usage?: Usage;
  leftovers?: Leftover[];
}

const withAge = (time?: string) => time && `${time}, ${formatDuration(Date.now() - Date.parse(time))} ago`;

const drillText = ({ status, lastRun, lastSeconds = 0 }: Status["drills"][number]): string =>
  lastRun ? `${status}, ${lastRun}, took ${formatDuration(lastSeconds * SECOND)}` : status;

const sizeText = (bytes: number | null): string => (bytes === null ? "not measured in time" : formatBytes(bytes));

const shareText = ({ bytes, percent }: Share): string => sizeText(bytes) + (percent === null ? "" : ` (${percent}%)`);

function printHosts(hosts: readonly Status[]): void {
  const anyShared = hosts.some(({ usage }) => usage);
  const rows = hosts.map(({ service, server, sharedServer, address, status, disks, rebootRequired, usage = {} }) => {
    const used = [
      ...disks.map(({ path, usedPercent }) => `${path} ${usedPercent}%`),
      ...(["data", "backups"] as const).flatMap((kind) => (usage[kind] ? `${kind} ${shareText(usage[kind])}` : [])),
    ];
    return [
      service === sharedServer ? `${service} (server)` : service,
      server,
      address,
      rebootRequired ? `${status}, needs a reboot` : status,
      ...(anyShared ? [usage.memory && shareText(usage.memory)] : []),
      used.join(", ") || undefined,
    ];
  });
  printTable(["SERVICE", "SERVER", "ADDRESS", "STATUS", ...(anyShared ? ["MEMORY"] : []), "DISKS USED"], rows);
}

/** `about` follows the host's name, as in `, local`. */
const problemsOf = ({
  problem,
  disks,
  backups,
  drills,
  certificates,
  alertProblems,
  jobs,
}: Status): { about: string; problem?: string }[] => [
  ...[problem, ...certificates.map((it) => it.problem), ...alertProblems].map((problem) => ({ about: "", problem })),
  ...disks.map(({ path, problem }) => ({ about: `, ${path}`, problem })),
  ...backups.map(({ repository, problem }) => ({ about: `, ${repository}`, problem })),
  ...drills.map(({ repository, problem }) => ({ about: `, drill of ${repository}`, problem })),
  ...jobs.map(({ name, problem }) => ({ about: `, job ${name}`, problem })),
];

/** What several services of a server have in common is said once. */
function problemLines(hosts: readonly Status[]): string[] {
  const all = hosts.flatMap((host) => problemsOf(host).flatMap((it) => (it.problem ? { host, ...it } : [])));
  const alike = groupBy(all, ({ host, about, problem }) => JSON.stringify([host.server, about, problem]));
  return [...alike.values()].flatMap((group) => {
    const services = group.map(({ host }) => host.service).join(", ");
    return group.slice(0, 1).map(({ host, about, problem }) => {
      return `${group.length > 1 ? `${host.server} (${services})` : host.label}${about}: ${problem}`;
    });
  });
}

function noteLines({
  label,
  service,
  settingsPending,
  image,
  rolledBackFrom,
  killedForMemory,
  restartedByCheck,
  leftovers = [],
}: Status): string[] {
  return [
    ...(killedForMemory ? [`${label} was killed for using too much memory at ${withAge(killedForMemory)}.`] : []),
    ...(restartedByCheck
      ? [`${label} was restarted for failing its health check at ${withAge(restartedByCheck)}.`]
      : []),
    ...(settingsPending
      ? [
          `${label} has new settings, tuned for its server, that take effect at its next restart: croft restart ${service}`,
        ]
      : []),
    ...(rolledBackFrom ? [`${label} is pinned to ${image} after a rollback from ${rolledBackFrom}.`] : []),
    ...leftovers.map(({ service, folders, deleteWith }) => {
      const sizes = folders.map(({ path, bytes }) => `${path} (${sizeText(bytes)})`).join(", ");
      return `${label} still has the data of "${service}", which nothing there uses: ${sizes}\n    to delete it: ${deleteWith}`;
    }),
  ];
}

export function printStatus(hosts: readonly Status[]): void {
  printHosts(hosts);
  const links = hosts.flatMap(({ label, links }) =>
    links.map(({ to, address, port, answers }) => [label, to, `${address}:${port}`, answers ? "answers" : "dead"]),
  );
  printSection(["SERVER", "LINKS TO", "AT", "STATUS"], links);
  const connections = hosts.flatMap(({ label, connections: it }) => (it ? [[label, `${it.used} of ${it.limit}`]] : []));
  printSection(["SERVER", "CONNECTIONS IN USE"], connections);
  const backups = hosts.flatMap(({ label, backups, drills }) =>
    backups.map(({ repository, status, lastSuccess }) => {
      const drill = drills.find((it) => it.repository === repository);
      return [label, repository, status, withAge(lastSuccess), drill && drillText(drill)];
    }),
  );
  printSection(["SERVER", "REPOSITORY", "STATUS", "LAST SUCCESS", "LAST DRILL"], backups);
  printSection(
    ["SERVER", ...JOB_COLUMNS],
    hosts.flatMap(({ label, jobs }) => jobs.map((job) => [label, ...jobCells(job)])),
  );
  console.log();
  for (const line of [...problemLines(hosts), ...hosts.flatMap(noteLines)]) console.log(printable(line));
}
