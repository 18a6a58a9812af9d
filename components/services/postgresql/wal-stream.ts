// The unit that streams PostgreSQL's WAL to the backup volume.
import { mountUnitName } from "../../hosts/base/mounts";
import { script, unitFile } from "../../hosts/formats";
import { needsRelease } from "../../hosts/slot";
import type { Workload } from "../../hosts/workload";
import type { BackupPlaces, HostBackups } from "../backup/engine";
import { postgresqlPlaces } from "./places";

export function walStream({ slot, data }: HostBackups, { local }: BackupPlaces): Partial<Workload> {
  const { streamUnit } = postgresqlPlaces(slot);
  const path = `${slot.scripts}/backup/stream.sh`;
  const unit = unitFile(streamUnit, {
    Unit: {
      Description: "Croft WAL stream",
      // So it stops after the server, and before the volume is unmounted.
      Before: data.unit,
      After: mountUnitName("backup"),
      PartOf: mountUnitName("backup"),
      ...needsRelease(slot, { data: true }),
    },
    Service: {
      ExecStart: `/bin/bash ${path} ${data.folder} ${local}`,
      SyslogIdentifier: "wal-stream",
      Restart: "always",
      RestartSec: 1,
    },
  });
  return {
    units: [streamUnit],
    files: [
      { ...unit, bootstrap: false },
      { path, content: script(__dirname, "stream.sh"), restarts: streamUnit },
    ],
  };
}
