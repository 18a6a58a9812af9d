// The timers and units of a service's jobs.
import type { Cron } from "../../../core/cron";
import { seconds } from "../../../core/duration";
import { envFile, scripts, unitText } from "../../../hosts/formats";
import { nameIn, scriptFiles, type Slot } from "../../../hosts/slot";
import { combine, type HostFile, template, type Workload } from "../../../hosts/workload";
import { containerNeeds } from "../../container-unit";
import type { DockerConfig } from "../schema";
import { calendarsOf, parseSchedule } from "./calendar";
import type { JobConfig } from "./schema";

export const JOB_SCRIPT = "scheduled.sh";

/** Backups, restores and moves know the containers and units of `croft run` by this start. */
const STEM = "run-job";

/** All jobs share it, and it stays when the last has gone, so that a job which is removed can finish its run. */
function templateUnit(slot: Slot, { stateless, stopGracePeriod }: DockerConfig): HostFile {
  const needs = containerNeeds(slot, { data: !stateless });
  const content = unitText({
    // A run that was missed begins at boot, when a database on the same server may have yet to start.
    Unit: { Description: "Croft job %i", ...needs, After: `${String(needs.After)} multi-user.target` },
    Service: {
      Type: "oneshot",
      ExecStart: `/bin/bash ${slot.scripts}/${JOB_SCRIPT} run %i`,
      KillMode: "mixed",
      TimeoutStopSec: seconds(stopGracePeriod) + 30,
      SyslogIdentifier: "job-%i",
    },
  });
  return { path: `/etc/systemd/system/${nameIn(slot, STEM)}@.service`, content };
}

function jobWorkload(slot: Slot, { stopGracePeriod }: DockerConfig, job: JobConfig): Partial<Workload> {
  const { name, schedule, timeZone, command, timeout } = job;
  const unit = nameIn(slot, `${STEM}@${name}`);
  const calendars = calendarsOf(parseSchedule(schedule) as Cron, timeZone);
  const timer = unitText({
    Unit: { Description: `Croft schedule of the job ${name}` },
    Timer: { OnCalendar: calendars, AccuracySec: 1, Persistent: "yes", DeferReactivation: "yes" },
    Install: { WantedBy: "timers.target" },
  });
  const settings = envFile({
    SCHEDULE: `${schedule.trim().replace(/\s+/g, " ")} ${timeZone}`,
    CALENDARS: calendars,
    TIMEOUT: seconds(timeout),
    GRACE: seconds(stopGracePeriod),
  });
  return {
    packages: timeZone === "UTC" ? [] : ["tzdata", "tzdata-legacy"],
    units: [`${unit}.timer`],
    files: [
      { path: `/etc/systemd/system/${unit}.timer`, content: timer, restarts: `${unit}.timer` },
      { path: `${slot.settings}/job-${name}.env`, content: settings },
      {
        path: `${slot.settings}/job-${name}.json`,
        content: template({ command }, (it) => `${JSON.stringify(it.command)}\n`),
      },
    ],
  };
}

export function jobsWorkload(slot: Slot, config: DockerConfig): Workload {
  const own = { files: [templateUnit(slot, config), ...scriptFiles(slot, scripts(__dirname, JOB_SCRIPT))] };
  return combine(own, ...config.jobs.map((job) => jobWorkload(slot, config, job)));
}
