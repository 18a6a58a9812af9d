// What the commands do with services.
import { join } from "node:path";
import { DAY } from "../core/duration";
import { script } from "../hosts/formats";
import { type Slot, slotOf } from "../hosts/slot";
import type { Job } from "../hosts/ssh/jobs";
import { rescueFolder } from "./backup/workload";
import { postgresqlPlaces } from "./postgresql/places";

export { oneOff, rollbackJob } from "./docker/commands";
export { withTag } from "./docker/image";
export { lockedOut, setLoginsAgain } from "./logins";

/** Runs the host's own backup command with these words. Only a restore keeps a release waiting. */
export function backupJob(host: { slot?: Slot }, words: readonly string[]): Job {
  const values = { ARGUMENTS: words, RESCUE: rescueFolder(slotOf(host)) };
  return {
    folder: join(__dirname, "backup"),
    script: "backup.sh",
    values,
    timeout: DAY,
    readOnly: words[0] !== "restore",
  };
}

/** The words that run a verb of `database.sh`. */
export function databaseCommand(host: { slot?: Slot }, database: string, words: readonly string[]): string[] {
  const { settings } = postgresqlPlaces(slotOf(host));
  return ["bash", "-c", script(join(__dirname, "postgresql"), "database.sh"), "croft-db", settings, database, ...words];
}
