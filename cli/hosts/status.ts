import { MINUTE } from "../../components/core/duration";
import { printTable } from "../table";
import { printable, runOn } from "./job";
import { FAILED, type Selection, selectHosts } from "./select";

export async function status(name: string | undefined, options: Selection): Promise<void> {
  const hosts = await Promise.all(
    selectHosts(name, options).map(async (host) => {
      const { status, facts, text } = await runOn(host, { script: "status.sh", timeout: MINUTE, readOnly: true });
      process.exitCode = Math.max(Number(process.exitCode ?? 0), status);
      return {
        service: host.service,
        server: host.server,
        address: host.address,
        status: status === 0 ? "healthy" : status === FAILED ? "unhealthy" : "unreachable",
        problem: status === 0 ? undefined : text,
        units: facts("unit").map(([unit, state, restarts]) => ({ unit, state, restarts: Number(restarts) })),
        disks: facts("disk").map(([path, size, used]) => ({
          path,
          bytes: Number(size),
          usedPercent: parseInt(used ?? ""),
        })),
        rebootRequired: facts("reboot").length > 0,
      };
    }),
  );
  if (options.json) return console.log(JSON.stringify(hosts, undefined, 2));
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
  for (const { server, problem } of hosts) if (problem) console.log(printable(`${server}: ${problem}`));
}
