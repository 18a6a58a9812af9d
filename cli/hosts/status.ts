import { formatDuration } from "../../components/core/duration";
import { messageOf } from "../../components/core/errors";
import type { StackResource } from "../../components/core/stack";
import { goodIn, JOBS, MOUNT_POINTS, redact } from "../../components/hosts/commands";
import { type HostIdentity, unfinishedIn } from "../../components/hosts/state";
import { lockedOut } from "../../components/services/commands";
import { hostsIn, type StackHost } from "../../components/services/state";
import { FAILED, raiseExit } from "../exits";
import { kitStatus } from "../recovery/kit-file";
import { readStack } from "../stack";
import { printable, printJson, printSection, printTable } from "../table";
import { type Report, runOn } from "./job";
import { choose, CONNECT, isNamed, type Selection } from "./select";

/** The backup volume has a rule of its own, as a repository. */
const FULL_PERCENT = 90;

async function examine(resources: readonly StackResource[], host: StackHost): Promise<Report> {
  const report = await runOn(host, JOBS.status);
  const text =
    report.status === 0 && (await lockedOut(resources, { ...host, connectTimeout: CONNECT.timeout }).catch(messageOf));
  return text ? { ...report, status: FAILED, text } : report;
}

async function statusOf(resources: readonly StackResource[], host: StackHost) {
  const { status, facts, text } = await examine(resources, host);
  const backups = facts("repository").map(([repository, state, lastSuccess, problem]) => ({
    repository,
    status: state,
    lastSuccess: lastSuccess || undefined,
    problem: problem ? redact(problem, host.release?.secrets ?? []) : undefined,
  }));
  const disks = facts("disk").map(([path, size, used = ""]) => {
    const usedPercent = parseInt(used);
    const full = usedPercent >= FULL_PERCENT && path !== MOUNT_POINTS.backup;
    const fix =
      path === MOUNT_POINTS.data ? "Raise dataSize." : "Find what fills it with: croft ssh SERVICE -- du -xhd2 /";
    return { path, bytes: Number(size), usedPercent, problem: full ? `It is ${usedPercent}% full. ${fix}` : undefined };
  });
  raiseExit(status);
  if ([...backups, ...disks].some(({ problem }) => problem)) raiseExit(FAILED);
  return {
    service: host.service,
    server: host.server,
    address: host.address,
    status: status === 0 ? "healthy" : status === FAILED ? "unhealthy" : "unreachable",
    problem: status === 0 ? undefined : text,
    image: goodIn(facts).version,
    rolledBackFrom: goodIn(facts).heldBack,
    units: facts("unit").map(([unit, state, restarts]) => ({ unit, state, restarts: Number(restarts ?? 0) })),
    links: facts("link").map(([to, address, port, answers]) => ({
      to,
      address,
      port: Number(port),
      answers: Boolean(answers),
    })),
    disks,
    backups,
    rebootRequired: facts("reboot").length > 0,
  };
}

type Status = Omit<Awaited<ReturnType<typeof statusOf>>, "address"> & { address?: string };

function notSetUp({ service, server }: HostIdentity): Status {
  raiseExit(FAILED);
  const problem = "Its order or its first contact has failed. Run `pulumi up`, which says why.";
  const nothing = { image: undefined, rolledBackFrom: undefined, units: [], links: [], disks: [], backups: [] };
  return { service, server, status: "not set up", problem, ...nothing, rebootRequired: false };
}

const withAge = (time?: string) => time && `${time}, ${formatDuration(Date.now() - Date.parse(time))} ago`;

function print(hosts: Status[]): void {
  printTable(
    ["SERVICE", "SERVER", "ADDRESS", "STATUS", "DISKS USED"],
    hosts.map(({ service, server, address, status, disks, rebootRequired }) => [
      service,
      server,
      address,
      rebootRequired ? `${status}, needs a reboot` : status,
      disks.map(({ path, usedPercent }) => `${path} ${usedPercent}%`).join(", ") || undefined,
    ]),
  );
  const links = hosts.flatMap(({ server, links }) =>
    links.map(({ to, address, port, answers }) => [server, to, `${address}:${port}`, answers ? "answers" : "dead"]),
  );
  printSection(["SERVER", "LINKS TO", "AT", "STATUS"], links);
  const backups = hosts.flatMap(({ server, backups }) => backups.map((backup) => ({ server, ...backup })));
  printSection(
    ["SERVER", "REPOSITORY", "STATUS", "LAST SUCCESS"],
    backups.map(({ server, repository, status, lastSuccess }) => [server, repository, status, withAge(lastSuccess)]),
  );
  console.log();
  for (const { server, problem } of hosts) if (problem) console.log(printable(`${server}: ${problem}`));
  for (const { server, disks, image, rolledBackFrom } of hosts) {
    if (rolledBackFrom)
      console.log(printable(`${server} runs ${image}, as it was rolled back from ${rolledBackFrom}.`));
    for (const { path, problem } of disks) if (problem) console.log(`${server}, ${path}: ${problem}`);
  }
  for (const { server, repository, problem } of backups) {
    if (problem) console.log(printable(`${server}, ${repository}: ${problem}`));
  }
}

export async function status(name: string | undefined, options: Selection & { kit?: string }): Promise<void> {
  const resources = readStack(options.stack, { reveal: true });
  const all = hostsIn(resources);
  const isWanted = (host: HostIdentity): boolean => isNamed(host, name, options.instance);
  const unfinished = unfinishedIn(resources, all).filter(isWanted);
  // A stack with no host to reach may still need a kit.
  const hostless = name === undefined && resources.length > 0 && all.every(({ renderTo }) => renderTo !== undefined);
  const noneToAsk = unfinished.length > 0 ? !all.some(isWanted) : hostless;
  const chosen = noneToAsk ? [] : choose(all, name, options.instance);
  const hosts = [...(await Promise.all(chosen.map((host) => statusOf(resources, host)))), ...unfinished.map(notSetUp)];
  const kit = kitStatus(resources, options.kit);
  if (options.json) return printJson({ hosts, kit });
  if (hosts.length > 0) print(hosts);
  else console.log(all.length > 0 ? "This stack's hosts are only rendered to a folder." : "This stack has no hosts.");
  console.log(kit.message);
}
