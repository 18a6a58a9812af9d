import { messageOf } from "../../components/core/errors";
import type { StackResource } from "../../components/core/stack";
import { goodIn, labelOf, redact, statusJob } from "../../components/hosts/commands";
import { type HostIdentity, unfinishedIn } from "../../components/hosts/state";
import { lockedOut } from "../../components/services/commands";
import { hostsIn, type StackHost } from "../../components/services/state";
import { FAILED, raiseExit, UNREACHABLE } from "../exits";
import { kitStatus } from "../recovery/kit-file";
import { readStack } from "../stack";
import { printJson } from "../table";
import { onEach, type Report, runOn } from "./job";
import { jobsIn, timeOf } from "./job-status";
import { choose, CONNECT, isNamed, isServer, isTenant, type Selection, tenantsOf, withServers } from "./select";
import { printStatus, type Status } from "./status-table";
import { leftoversIn, usageIn } from "./usage";

async function examine(
  resources: readonly StackResource[],
  all: readonly StackHost[],
  host: StackHost,
): Promise<Report> {
  const report = await runOn(host, statusJob(host, isServer(host) ? tenantsOf(all, host) : undefined));
  const text =
    report.status === 0 && (await lockedOut(resources, { ...host, connectTimeout: CONNECT.timeout }).catch(messageOf));
  return text ? { ...report, status: FAILED, text } : report;
}

function statusOf(host: StackHost, { status, facts, text }: Report, stack: string | undefined): Status {
  const shown = (problem?: string): string | undefined =>
    problem ? redact(problem, host.release?.secrets ?? []) : undefined;
  const backups = facts("repository").map(([repository = "", state = "", lastSuccess, problem]) => ({
    repository,
    status: state,
    lastSuccess: lastSuccess || undefined,
    problem: shown(problem),
  }));
  const drills = facts("drill").map(([repository = "", state = "", lastRun, seconds, problem]) => ({
    repository,
    status: state,
    ...(lastRun && { lastRun, lastSeconds: Number(seconds) }),
    problem: shown(problem),
  }));
  const disks = facts("disk").map(([path = "", size, used, problem]) => ({
    path,
    bytes: Number(size),
    usedPercent: Number(used),
    problem: shown(problem),
  }));
  const certificates = facts("certificate").map(([domain = "", end, , problem]) => ({
    domain,
    expires: timeOf(end),
    problem: shown(problem),
  }));
  const alertProblems = facts("watch").map(([problem = ""]) => problem);
  raiseExit(status);
  if (alertProblems[0] || [...backups, ...drills, ...disks, ...certificates].some(({ problem }) => problem))
    raiseExit(FAILED);
  return {
    service: host.service,
    server: host.server,
    sharedServer: host.sharedServer,
    label: labelOf(host),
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
    drills,
    certificates,
    alertProblems,
    jobs: jobsIn(facts),
    connections: facts("connections").map(([used, limit]) => ({ used: Number(used), limit: Number(limit) }))[0],
    settingsPending: facts("unsized").length > 0 || undefined,
    killedForMemory: timeOf(facts("killed").flat().sort().at(-1)),
    restartedByCheck: timeOf(facts("healed")[0]?.[0]),
    rebootRequired: facts("reboot").length > 0,
    usage: host.sharedServer === undefined ? undefined : usageIn(facts),
    leftovers: isServer(host) ? leftoversIn(facts, host.service, stack) : undefined,
  };
}

/** A service on a shared server is only as well as that server, so both are asked, and the server first. */
async function statusesOf(
  resources: readonly StackResource[],
  all: StackHost[],
  chosen: StackHost[],
  { stack }: Selection,
) {
  const hosts = withServers(all, chosen);
  const servers = new Map(
    hosts.filter((host) => !isTenant(host)).map((it) => [it.server, examine(resources, all, it)]),
  );
  return onEach(hosts, async (host) => {
    const ofServer = await servers.get(host.server);
    const isAnswer = ofServer && (!isTenant(host) || ofServer.status === UNREACHABLE);
    return statusOf(host, isAnswer ? ofServer : await examine(resources, all, host), stack);
  });
}

function notSetUp({ service, server, sharedServer }: HostIdentity): Status {
  raiseExit(FAILED);
  const problem = "Creating the server, or the first connection to it, failed. Run `pulumi up` to see why.";
  const nothing = {
    units: [],
    links: [],
    disks: [],
    backups: [],
    drills: [],
    certificates: [],
    alertProblems: [],
    jobs: [],
  };
  return {
    service,
    server,
    sharedServer,
    label: server,
    status: "not set up",
    problem,
    ...nothing,
    rebootRequired: false,
  };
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
  const hosts = [...(await statusesOf(resources, all, chosen, options)), ...unfinished.map(notSetUp)];
  const kit = kitStatus(resources, options.kit);
  if (options.json) return printJson({ hosts: hosts.map(({ label: _, ...host }) => host), kit });
  if (hosts.length > 0) printStatus(hosts);
  else console.log(all.length > 0 ? "This stack's hosts are only rendered to a folder." : "This stack has no hosts.");
  console.log(kit.message);
}
