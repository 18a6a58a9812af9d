// The timer by which each server checks itself, with Croft absent.
import { join } from "node:path";
import { envFile, scripts, unitText } from "../../formats";
import type { HostsConfig } from "../../settings-schema";
import { isShared, library, OWN_SLOT, scriptFiles, SHARED, type Slot } from "../../slot";
import { combine, type HostFile, type Workload } from "../../workload";
import { type AlertOptions, alertsWorkload } from "./alerts";
import { METRICS_FILE, metricsWorkload } from "./metrics";
import { ALERTS_FILE, checkScripts, checkSettings, WATCH_FOLDER, WATCH_SCRIPT } from "./places";

const UNIT = "croft-watch";
/** With the timer's accuracy, that is at least once a minute. */
const ROUND_SECONDS = 55;

function units(): Partial<Workload> {
  const service = unitText({
    Unit: { Description: "Croft checks", StartLimitIntervalSec: 0 },
    Service: {
      Type: "oneshot",
      ExecStart: `/bin/bash ${WATCH_SCRIPT} round`,
      TimeoutStartSec: "5min",
      // The shell's temporary files must not need a disk, which may be full.
      Environment: "TMPDIR=/run",
      SyslogIdentifier: "watch",
      // The journal gets what it says, and no line for each start.
      SyslogLevel: "notice",
      LogLevelMax: "notice",
    },
  });
  const timer = unitText({
    Unit: { Description: "Croft checks' schedule" },
    Timer: { OnActiveSec: ROUND_SECONDS, OnUnitActiveSec: ROUND_SECONDS, AccuracySec: 1 },
    Install: { WantedBy: "timers.target" },
  });
  return {
    units: [`${UNIT}.timer`],
    files: [
      { path: `/etc/systemd/system/${UNIT}.service`, content: service },
      { path: `/etc/systemd/system/${UNIT}.timer`, content: timer, restarts: `${UNIT}.timer` },
    ],
  };
}

/** A round is a job that stays on the server, so its folder has all that a job's has. */
function programs({ self }: AlertOptions, { metrics }: HostsConfig): HostFile[] {
  const settings = envFile({
    ...checkSettings(),
    SERVER: self.server,
    SERVICE: self.service,
    SHARED_SCRIPTS: `${OWN_SLOT.scripts}/${SHARED}`,
    ALERTS: ALERTS_FILE,
    METRICS: metrics ? METRICS_FILE : "",
  });
  return scriptFiles(
    { ...OWN_SLOT, scripts: WATCH_FOLDER },
    {
      ...library(OWN_SLOT),
      ...scripts(join(__dirname, "../.."), "job-lib.sh"),
      ...checkScripts(),
      ...scripts(__dirname, "healing.sh", "webhooks.sh", "alerts.sh", "peers.sh", "metrics.sh", "watch.sh"),
      "job.env": settings,
    },
  );
}

export function watch(options: AlertOptions, hosts: HostsConfig = {}): Workload {
  const { alerts, metrics } = hosts;
  return combine(
    { files: programs(options, hosts) },
    units(),
    alerts ? alertsWorkload(alerts, options) : {},
    metrics ? metricsWorkload(options.self.privateAddress, metrics.allowFrom) : {},
  );
}

/** By this, the checks of a shared server find a slot, and know its service's name. */
export const watchedFiles = (slot: Slot, service: string): HostFile[] =>
  isShared(slot) ? scriptFiles(slot, { service: `${service}\n` }) : [];
