// The engine for a folder of files.
import { script } from "../../hosts/formats";
import type { BackupEngine } from "./engine";

export function restic(container: string = ""): BackupEngine {
  return {
    name: "restic",
    script: script(__dirname, "restic.sh"),
    settings: () => ({ CONTAINER: container }),
    // A container stays paused until all have the backup, so the one that may hang comes last.
    order: ["local", "s3"],
    byHand: (command) => `    ${command} snapshots --tag croft
    ${command} restore latest --tag croft --target /var/tmp/restored

On any other machine, restic needs only the repository and the key. Use the snapshots tagged "croft".`,
  };
}

/** For a program outside a container. `own` includes restic.sh, and replaces the functions that keep the data still. */
export function extendedRestic(own: string): BackupEngine {
  const base = restic();
  return {
    ...base,
    script: own,
    workload: ({ slot }) => ({ files: [{ path: `${slot.scripts}/backup/restic.sh`, content: base.script }] }),
  };
}
