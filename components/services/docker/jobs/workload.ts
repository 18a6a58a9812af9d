// The timers and units of a service's jobs.
import type { Cron } from "../../../core/cron";
import { seconds } from "../../../core/duration";
import { envFile, scripts, unitText } from "../../../hosts/formats";
import { nameIn, scriptFiles, type Slot } from "../../../hosts/slot";
import { combine, template, type Workload } from "../../../hosts/workload";
import { containerNeeds } from "../../container-unit";
import type { DockerConfig } from "../schema";
import { calendarsOf, parseSchedule } from "./calendar";
import type { JobConfig } from "./schema";

export const JOB_SCRIPT = "scheduled.sh";

function jobWorkload(slot: Slot, { stateless, stopGracePeriod }: DockerConfig, job: JobConfig): Partial<Workload> {
  const { name, schedule, timeZone, command, timeout } = job;
  // Backups, restores and moves know the containers and units of `croft run` by this start.
  const unit = nameIn(slot, `run-job-${name}`);
  const calendars = calendarsOf(parseSchedule(schedule) as Cron, timeZone);
  const needs = containerNeeds(slot, { data: !stateless });
  const service = unitText({
    // A run that was missed begins at boot, when a database on the same server may have yet to start.
    Unit: { Description: `Croft job ${name}`, ...needs, After: `${String(needs.After)} multi-user.target` },
    Service: {
      Type: "oneshot",
      ExecStart: `/bin/bash ${slot.scripts}/${JOB_SCRIPT} run ${name}`,
      KillMode: "mixed",
      TimeoutStopSec: seconds(stopGracePeriod) + 30,
      SyslogIdentifier: `job-${name}`,
    },
  });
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
    SLOT_LOCK: slot.lock,
  });
  return {
    packages: timeZone === "UTC" ? [] : ["tzdata", "tzdata-legacy"],
    units: [`${unit}.timer`],
    files: [
      { path: `/etc/systemd/system/${unit}.service`, content: service },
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
  const own = config.jobs.length > 0 ? { files: scriptFiles(slot, scripts(__dirname, JOB_SCRIPT)) } : {};
  return combine(own, ...config.jobs.map((job) => jobWorkload(slot, config, job)));
}
