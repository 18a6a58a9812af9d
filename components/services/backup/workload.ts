// What backups put on a host.
import type { Inputs } from "@pulumi/pulumi";
import { MOUNT_POINTS, mountUnitName } from "../../hosts/base/mounts";
import { envFile, script, scripts, unitText } from "../../hosts/formats";
import { backupCommand, isShared, labelOf, nameIn, readyMark, scriptFiles, type Slot } from "../../hosts/slot";
import { combine, type HostFile, template, type Workload } from "../../hosts/workload";
import { backupPlaces, type HostBackups, repositoriesOf } from "./engine";
import { idOfKey } from "./key-names";
import { bucketUrl } from "./plan";

/** Has the files of a first release whose restore failed, so that the command works on that host too. */
export const rescueFolder = ({ state }: Slot): string => `${state}/rescue`;

/** The longest time, in seconds, between two looks at whether a backup is due. */
const TICK = 300;

/** Backups wait for a drill, so it may take one interval, or else this many seconds. */
const MIN_DRILL_LIMIT = 3600;

/** A drill takes the one with the most room. */
const SCRATCH_DISKS = ["/var/tmp", MOUNT_POINTS.data, MOUNT_POINTS.backup];

function schedule({ slot, data, plan: { interval } }: HostBackups): Partial<Workload> {
  const mounts = [mountUnitName("data"), mountUnitName("backup")].join(" ");
  const tick = Math.min(Math.ceil(interval / 4), TICK);
  // To require the mounts would bring them back between an unmount and a detach.
  const needs = { PartOf: mounts, After: `${mounts} ${data.unit}`, ConditionPathExists: readyMark(slot) };
  const service = unitText({
    Unit: { Description: "Croft backup", ...needs },
    Service: { Type: "oneshot", ExecStart: `${backupCommand(slot)} scheduled`, SyslogIdentifier: "backup" },
  });
  const drill = unitText({
    Unit: { Description: "Croft restore drill", ...needs },
    Service: {
      // It notes its own result, and being stopped is no failure.
      ExecStart: `-${backupCommand(slot)} drill`,
      ExecStopPost: `/bin/rm -rf ${SCRATCH_DISKS.map((disk) => `${disk}/.croft${slot.suffix}/croft-scratch`).join(" ")}`,
      SyslogIdentifier: "drill",
      ...{ Nice: 19, CPUWeight: 1, IOWeight: 1, IOSchedulingClass: "best-effort", IOSchedulingPriority: 7 },
      OOMScoreAdjust: 1000,
    },
  });
  const timer = unitText({
    Unit: { Description: "Croft backup schedule" },
    Timer: {
      OnActiveSec: tick,
      OnCalendar: tick < 60 ? `*:*:0/${tick}` : `*:0/${Math.floor(tick / 60)}`,
      AccuracySec: 1,
    },
    Install: { WantedBy: "timers.target" },
  });
  const unit = nameIn(slot, "backup.timer");
  const files = [
    { path: `/etc/systemd/system/${nameIn(slot, "backup.service")}`, content: service },
    { path: `/etc/systemd/system/${nameIn(slot, "drill.service")}`, content: drill },
    { path: `/etc/systemd/system/${unit}`, content: timer, restarts: unit },
  ];
  return { units: [unit], files };
}

function settings(backups: HostBackups, server: string): string {
  const { slot, plan, data, engine } = backups;
  const { local, prefix, ca } = backupPlaces(backups, server);
  return envFile({
    ENGINE: engine.name,
    SERVER: server,
    SELECTOR: isShared(slot) ? backups.service : server,
    DATA: data.folder,
    UNIT: data.unit,
    IN_PARTS: data.inParts ? "yes" : "",
    ...engine.settings(backups),
    RESCUE: rescueFolder(slot),
    REPOSITORIES: repositoriesOf(backups),
    BACKUP_UNIT: nameIn(slot, "backup.service"),
    BACKUP_VOLUME: MOUNT_POINTS.backup,
    BACKUP_MOUNT: mountUnitName("backup"),
    LOCAL_PATH: local,
    S3_PREFIX: prefix,
    S3_CA: ca,
    KEY_ID: backups.keyId,
    DRILL_UNIT: nameIn(slot, "drill.service"),
    SCRATCH_DISKS,
    INTERVAL: plan.interval,
    OFFSET: plan.offset,
    FULL_INTERVAL: plan.fullInterval,
    RETENTION: plan.retention,
    MAX_PAUSE: plan.maxPause,
    DRILL_INTERVAL: plan.drillInterval,
    DRILL_LIMIT: Math.max(plan.interval, MIN_DRILL_LIMIT),
  });
}

function secrets(backups: HostBackups, server: string): HostFile["content"] {
  const { slot, key, earlierNames, earlierKeys, s3, plan } = backups;
  const values = { key, earlierNames, earlierKeys, s3, heartbeatUrl: plan.heartbeatUrl };
  return template(values, ({ key, earlierNames, earlierKeys, s3, heartbeatUrl = "" }) =>
    envFile({
      KEY: key,
      EARLIER: earlierNames.map(idOfKey),
      EARLIER_KEYS: earlierKeys.split("\n").filter(Boolean),
      HEARTBEAT_URL: heartbeatUrl.replaceAll("{server}", labelOf({ server, slot }).replace("/", "-")),
      ...(s3 && {
        S3_URL: s3.url,
        S3_BUCKET: s3.bucket,
        S3_BUCKET_URL: bucketUrl(s3),
        S3_REGION: s3.region,
        S3_LOOKUP: s3.accessStyle === "virtualHosted" ? "dns" : "path",
        S3_TLS: s3.tls,
        S3_ACCESS_KEY: s3.accessKey,
        S3_SECRET_KEY: s3.secretKey,
        ...(s3.sessionToken && { S3_SESSION_TOKEN: s3.sessionToken }),
      }),
    }),
  );
}

const PARTS = ["common.sh", "expire.sh", "report.sh", "take.sh", "choose.sh", "restore.sh", "verify.sh", "main.sh"];

/** The command, its parts, and the hooks that run it in a release. */
function programs({ slot, engine }: HostBackups): Partial<Workload> {
  const folder = `${slot.scripts}/backup`;
  const parts = scripts(__dirname, ...PARTS);
  const hook = script(__dirname, "hook.sh");
  const all = { ...parts, "engine.sh": engine.script, "first-start.sh": hook, "after-release.sh": hook };
  // CROFT_ROOT is the folder of a release whose files are not in place.
  const command = `#!/bin/bash\nexec bash "$CROFT_ROOT${folder}/main.sh" "$@"\n`;
  return {
    hooks: [
      { stage: "restore", path: `${folder}/first-start.sh` },
      { stage: "finish", path: `${folder}/after-release.sh` },
    ],
    files: [
      ...scriptFiles({ ...slot, scripts: folder }, all),
      { path: backupCommand(slot), content: command, executable: true },
    ],
  };
}

export function backupWorkload(backups: HostBackups, server: string): Workload {
  const { engine, s3 } = backups;
  const places = backupPlaces(backups, server);
  const files = [
    { path: `${places.config}/backup.env`, content: settings(backups, server) },
    { path: `${places.config}/secrets.env`, content: secrets(backups, server), secret: true },
    ...(s3?.ca === undefined ? [] : [{ path: places.ca, content: template({ pem: s3.ca }, ({ pem }) => pem) }]),
  ];
  const packages = [engine.name, "jq", "curl", "ca-certificates"];
  return combine({ packages, files }, engine.workload?.(backups, places) ?? {}, programs(backups), schedule(backups));
}

/** What a release states of its backups, for `services/state.ts`. */
export const describeBackups = (backups: HostBackups | undefined): Inputs => ({
  repositories: backups ? repositoriesOf(backups) : [],
  keyName: backups?.keyName,
  earlierKeys: backups?.earlierNames,
  url: backups?.s3?.url,
  tls: backups?.s3?.tls,
});
