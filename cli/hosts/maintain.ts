// `croft restart` and `croft update`. Both stop at the first host that fails, so that the others keep serving.
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../components/core/duration";
import { poll } from "../../components/core/retry";
import { JOBS } from "../../components/hosts/commands";
import type { StackHost } from "../../components/services/state";
import { UNREACHABLE } from "../exits";
import { announce, during } from "../progress";
import { printable, printJson } from "../table";
import { type Report, reportOf, runOn } from "./job";
import { selectHosts, type Selection } from "./select";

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
    const { service, server } = host;
    if (process.exitCode) {
      results.push({ service, server, status: "skipped" });
      if (!json) console.error(`${server}: skipped`);
      continue;
    }
    const { report, details, summary } = await during(`${server}: ${doing}`, json, () => act(host));
    const outcome = report.status === 0 ? { status: "done" } : { status: "failed", problem: report.text };
    results.push({ service, server, ...outcome, ...details });
    process.exitCode = report.status;
    if (json) continue;
    if (report.status === 0) console.log(`${server}: ${summary}`);
    else console.error(printable(`${server}: ${report.text}`));
  }
  if (json) printJson(results);
}

export function restart(name: string, options: Selection): Promise<void> {
  return inTurn(selectHosts(name, options), "restarting", options.json, async (host) => ({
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
  return isBack(report) ? report : reportOf(UNREACHABLE, "It has not come back from its reboot.");
}

export function update(name: string | undefined, options: Selection & { reboot?: boolean }): Promise<void> {
  return inTurn(selectHosts(name, options), "upgrading its packages", options.json, async (host) => {
    const upgrade = await runOn(host, JOBS.update);
    const upgraded = upgrade.facts("package").map(([name, version]) => ({ name, version }));
    const needed = upgrade.facts("reboot").length > 0;
    const rebooted = upgrade.status === 0 && needed && options.reboot === true;
    if (rebooted) announce(`${host.server}: rebooting`, options.json);
    const count = upgraded.length === 1 ? "1 package" : `${upgraded.length} packages`;
    const ending = rebooted ? ", and rebooted" : needed ? "; it needs a reboot, so run this again with --reboot" : "";
    return {
      report: rebooted ? await reboot(host) : upgrade,
      details: { upgraded, rebooted, rebootRequired: needed && !rebooted },
      summary: `${upgraded.length > 0 ? `upgraded ${count}` : "up to date"}${ending}`,
    };
  });
}
