// `croft restart` and `croft update`. Both stop at the first host that fails, so that the others keep serving.
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { poll } from "../../components/core/retry";
import { JOBS, labelOf } from "../../components/hosts/commands";
import type { StackHost } from "../../components/services/state";
import { UNREACHABLE } from "../exits";
import { announce, during } from "../progress";
import { printable, printJson } from "../table";
import { onEach, type Report, reportOf, runOn } from "./job";
import { choose, isTenant, readHosts, type Selection, selectService, tenantsOf, withServers } from "./select";

interface Result<Details> {
  report: Report;
  details: Details;
  /** What was done, for people. */
  summary: string;
}

export async function inTurn<Details>(
  hosts: StackHost[],
  doing: string,
  json: boolean | undefined,
  act: (host: StackHost) => Promise<Result<Details>>,
): Promise<void> {
  const results: object[] = [];
  for (const host of hosts) {
    const [{ service, server }, label] = [host, labelOf(host)];
    if (process.exitCode) {
      results.push({ service, server, status: "skipped" });
      if (!json) console.error(`${label}: skipped`);
      continue;
    }
    const { report, details, summary } = await during(`${label}: ${doing}`, json, () => act(host));
    const outcome = report.status === 0 ? { status: "done" } : { status: "failed", problem: report.text };
    results.push({ service, server, ...outcome, ...details });
    process.exitCode = report.status;
    if (json) continue;
    if (report.status === 0) console.log(`${label}: ${summary}`);
    const said = report.status === 0 ? (report.text.match(/(?<=^notice: ).*/gm) ?? []) : [report.text];
    for (const text of said) console.error(printable(`${label}: ${text}`));
  }
  if (json) printJson(results);
}

export function restart(name: string, options: Selection): Promise<void> {
  return inTurn(selectService(name, options), "restarting", options.json, async (host) => ({
    report: await runOn(host, JOBS.restart),
    details: {},
    summary: "restarted and healthy",
  }));
}

/** Reboots a host, and waits until it has booted anew and its service is healthy. */
async function reboot(host: StackHost): Promise<Report> {
  const asked = await runOn(host, JOBS.reboot);
  if (asked.status !== 0) return asked;
  await sleep(2 * SECOND);
  const isBack = ({ facts }: Report): boolean => facts("rebooted").length > 0;
  const report = await poll(() => runOn(host, JOBS.rebooted), { pauses: [2 * SECOND], timeout: 10 * MINUTE }, isBack);
  return isBack(report) ? report : reportOf(UNREACHABLE, "The server did not come back after the reboot.");
}

/** One host for each server. A service's name must not take its neighbours down by surprise. */
export function serversToUpdate(all: readonly StackHost[], name: string | undefined, instance?: number): StackHost[] {
  const chosen = choose(all, name, instance);
  const servers = withServers(all, chosen).filter((host) => !isTenant(host));
  for (const host of servers) {
    const neighbours = tenantsOf(all, host).filter((tenant) => !chosen.includes(tenant));
    if (neighbours.length === 0) continue;
    throw new CroftError(
      `"${name}" shares its server's packages with ${neighbours.map(({ service }) => service).join(", ")}.\n` +
        `    fix: run croft update ${host.service}, which restarts them all if a package changes`,
    );
  }
  return servers;
}

/** Adds the checks of a shared server's services to the report of the server. */
async function checkTenants(tenants: readonly StackHost[], server: Report) {
  const reports = await onEach(tenants, async (host) => ({
    service: host.service,
    ...(await runOn(host, JOBS.check)),
  }));
  const failed = reports.filter(({ status }) => status !== 0);
  const text = failed.map(({ service, text }) => `${service}: ${text}`).join("\n");
  return {
    report: { ...server, status: Math.max(0, ...failed.map(({ status }) => status)), text },
    services: reports.map(({ service, status }) => ({ service, healthy: status === 0 })),
  };
}

export function update(name: string | undefined, options: Selection & { reboot?: boolean }): Promise<void> {
  const all = readHosts(options);
  return inTurn(serversToUpdate(all, name, options.instance), "upgrading its packages", options.json, async (host) => {
    const upgrade = await runOn(host, JOBS.update);
    const upgraded = upgrade.facts("package").map(([name, version]) => ({ name, version }));
    const needed = upgrade.facts("reboot").length > 0;
    const rebooted = upgrade.status === 0 && needed && options.reboot === true;
    if (rebooted) announce(`${host.server}: rebooting`, options.json);
    const report = rebooted ? await reboot(host) : upgrade;
    const tenants = tenantsOf(all, host).filter(({ release }) => release);
    const checked = report.status === 0 && tenants.length > 0 ? await checkTenants(tenants, report) : undefined;
    const count = upgraded.length === 1 ? "1 package" : `${upgraded.length} packages`;
    const ending = rebooted ? ", and rebooted" : needed ? "; it needs a reboot, so run this again with --reboot" : "";
    const healthy = checked ? `. Healthy: ${tenants.map(({ service }) => service).join(", ")}` : "";
    return {
      report: checked?.report ?? report,
      details: { upgraded, rebooted, rebootRequired: needed && !rebooted, services: checked?.services },
      summary: `${upgraded.length > 0 ? `upgraded ${count}` : "up to date"}${ending}${healthy}`,
    };
  });
}
