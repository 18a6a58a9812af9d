import { loadConfig } from "../../components/config/load";
import { inherit } from "../../components/scans/cascades/rules";
import { hookGroups, selects } from "../../components/scans/cascades/selectors";
import { catalogOf } from "../../components/scans/check";
import type { Plan, RuleModel, ScanModel } from "../../components/scans/model";
import { planOf } from "../../components/scans/plan";
import { explainScheduling, layersOf, type Scheduling } from "../../components/scans/scheduling";
import { printJson, printTable } from "../table";
import { unknownName } from "../unknown-name";

function pick<T extends { name: string }>(kind: string, name: string, all: readonly T[], fix?: string): T {
  const found = all.find((item) => item.name === name);
  if (found) return found;
  const known = all.map((item) => item.name);
  throw unknownName(kind, name, known, fix);
}

/** The Jobs of the scan that these rules lead to. */
export function explainJobs(plan: Plan, rules: readonly RuleModel[]) {
  const last = rules.at(-1)?.scanSpec ?? plan.target;
  const layer = (source: string, { affinity, tolerations }: Scheduling = {}) => ({ source, affinity, tolerations });
  const ruleLayers = rules.map(({ name, scanSpec }) => layer(`rule ${name}`, scanSpec));
  const specific = layersOf(layer(`scan ${plan.name}`, plan.target), ruleLayers, plan.cascades);
  const type = plan.types.find(({ name }) => name === last.scanType);
  const parser = plan.parsers.find(({ name }) => name === type?.results?.type);
  const { hookSelector } = inherit(plan, plan.target, last);
  const hooks = hookGroups(plan.hooks.filter(({ labels }) => selects(hookSelector, labels))).flat();
  const templates = [
    ["scan", layer(`scan type ${last.scanType}`, type)],
    ["parse", layer(`parser ${parser?.name}`, parser)],
    ...hooks.map((hook) => [`hook ${hook.name}`, layer(`hook ${hook.name}`, hook)] as const),
  ] as const;
  const via = rules.map(({ name }) => name);
  return templates.map(([job, template]) => ({
    scan: plan.name,
    via,
    job,
    ...explainScheduling([template, ...specific]),
  }));
}

export function explain(
  file: string,
  name: string | undefined,
  options: { env?: string; via?: string; json?: boolean },
): void {
  const config = loadConfig(file, { environment: options.env });
  const runs = name === undefined ? config.scans.runs : [pick("scan", name, config.scans.runs)];
  const jobs = runs.flatMap((run) => {
    const plan = planOf(run as unknown as ScanModel, catalogOf(config, run));
    const chains = options.via
      ? [
          options.via
            .split(",")
            .map((rule) =>
              pick("chosen rule", rule.trim(), plan.rules, `choose it under the cascades of "${run.name}"`),
            ),
        ]
      : [[], ...plan.rules.map((rule) => [rule])];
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
