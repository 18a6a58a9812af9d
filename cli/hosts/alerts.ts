// `croft alerts test`. The servers send the messages, as it is their way out that counts.
import { CroftError } from "../../components/core/errors";
import { JOBS } from "../../components/hosts/commands";
import { FAILED, raiseExit } from "../exits";
import { printable, printJson, printTable } from "../table";
import { onEach, runOn } from "./job";
import { choose, isTenant, readHosts, type Selection, withServers } from "./select";

export async function test(name: string | undefined, options: Selection): Promise<void> {
  const all = readHosts(options);
  const servers = withServers(all, choose(all, name, options.instance)).filter((host) => !isTenant(host));
  const results = await onEach(servers, async (host) => {
    const { status, facts, text } = await runOn(host, JOBS.testAlerts);
    raiseExit(status);
    if (status !== 0) console.error(printable(`${host.server}: ${text}`));
    return facts("sent").map(([webhook, format, problem]) => {
      if (problem) raiseExit(FAILED);
      return {
        server: host.server,
        webhook: Number(webhook),
        format,
        delivered: !problem,
        problem: problem || undefined,
      };
    });
  });
  const rows = results.flat();
  if (rows.length === 0 && !process.exitCode) {
    throw new CroftError("No server has a webhook.\n    fix: add one under hosts.alerts.webhooks, and run pulumi up");
  }
  if (options.json) return printJson(rows);
  const cells = rows.map(({ server, webhook, format, problem }) => [
    server,
    webhook,
    format,
    problem ? `failed: ${problem}` : "delivered",
  ]);
  if (cells[0]) printTable(["SERVER", "WEBHOOK", "FORMAT", "RESULT"], cells);
}
