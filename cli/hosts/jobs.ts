// `croft jobs`.
import { CroftError } from "../../components/core/errors";
import { labelOf } from "../../components/hosts/commands";
import { jobCommand, REPORT_JOBS } from "../../components/services/commands";
import type { StackHost } from "../../components/services/state";
import { raiseExit } from "../exits";
import { printable, printJson, printTable } from "../table";
import { unknownName } from "../unknown-name";
import { onEach, runOn } from "./job";
import { JOB_COLUMNS, jobCells, jobsIn } from "./job-status";
import { readLines } from "../logs/journal";
import { entryOf } from "../logs/logs";
import { type Selection, selectHosts, selectService } from "./select";

const hasJobs = ({ release }: StackHost): boolean => release?.jobs !== undefined;

export async function list(name: string | undefined, options: Selection): Promise<void> {
  const hosts = selectHosts(name, options).filter(hasJobs);
  const jobs = await onEach(hosts, async (host) => {
    const { status, text, facts } = await runOn(host, REPORT_JOBS);
    if (status !== 0) console.error(printable(`${labelOf(host)}: ${text}`));
    raiseExit(status);
    return jobsIn(facts).map((job) => ({ service: host.service, ...job }));
  });
  if (options.json) return printJson(jobs.flat());
  if (hosts.length === 0) return console.log(name ? `"${name}" has no jobs.` : "No service has jobs.");
  printTable(
    ["SERVICE", ...JOB_COLUMNS],
    jobs.flat().map((job) => [job.service, ...jobCells(job)]),
  );
  const problems = jobs
    .flat()
    .flatMap(({ service, name, problem }) => (problem ? `\n${service}, ${name}: ${problem}` : []));
  if (problems.length > 0) console.log(printable(problems.join("")));
}

/** Prints the output of a run that begins `now`, or the `output` of the last. */
export async function show(verb: "now" | "output", service: string, job: string, options: Selection): Promise<void> {
  const host = selectService(service, options).find(hasJobs);
  const { jobs = [], secrets = [] } = host?.release ?? {};
  if (!host) throw new CroftError(`"${service}" has no jobs.\n    fix: list them under its jobs, and run pulumi up`);
  if (!jobs.includes(job)) throw unknownName("job", job, jobs);
  await readLines(host, jobCommand(host, verb, job), (line) => {
    const { time, message } = entryOf(line, { host, tenants: [], secrets });
    console.log(options.json ? JSON.stringify({ time, message }) : printable(`${time} ${message}`));
  });
}
