import { loadConfig } from "../../components/config/load";
import { explainJobs, planEntry } from "../../components/scans/commands";
import { printJson, printTable } from "../table";
import { unknownName } from "../unknown-name";

function pick<T extends { name: string }>(kind: string, name: string, all: readonly T[], fix?: string): T {
  const found = all.find((item) => item.name === name);
  if (found) return found;
  const known = all.map((item) => item.name);
  throw unknownName(kind, name, known, fix);
}

export function explain(
  file: string,
  name: string | undefined,
  options: { env?: string; via?: string; json?: boolean },
): void {
  const config = loadConfig(file, { environment: options.env });
  const runs = name === undefined ? config.scans.runs : [pick("scan", name, config.scans.runs)];
  const jobs = runs.flatMap((run) => {
    const plan = planEntry(config, run);
    const chosen = (rule: string) =>
      pick("chosen rule", rule.trim(), plan.rules, `enable it under the cascades of "${run.name}"`);
    const chains = options.via ? [options.via.split(",").map(chosen)] : [[], ...plan.rules.map((rule) => [rule])];
    return chains.flatMap((chain) => explainJobs(plan, chain));
  });
  if (options.json) return printJson(jobs);
  if (jobs.length === 0) return console.log("This config has no scans.");
  printTable(
    ["SCAN", "JOB", "SETTING", "FROM", "VALUE"],
    jobs.flatMap((row) =>
      (["affinity", "tolerations"] as const).map((key) => {
        const { source, value } = row[key];
        return [[row.scan, ...row.via].join(" > "), row.job, key, source, value ? JSON.stringify(value) : "none"];
      }),
    ),
  );
}
