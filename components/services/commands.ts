// What the commands do with services.
import { join } from "node:path";
import { DAY } from "../core/duration";
import { script } from "../hosts/formats";
import type { HostConfig } from "../hosts/schema";
import { isShared, nameIn, type Slot, slotOf } from "../hosts/slot";
import type { Job } from "../hosts/ssh/jobs";
import { backupBucketOf, holderOf } from "./backup/bucket";
import { planBackups } from "./backup/plan";
import { rescueFolder } from "./backup/workload";
import type { ServicesConfig } from "./contract";
import { postgresqlPlaces } from "./postgresql/places";
import { keepsData, registry } from "./registry";

export { backupBucketOf, registry, type ServicesConfig };
export { oneOff, rollbackJob } from "./docker/commands";
export { jobCommand, REPORT_JOBS } from "./docker/jobs/commands";
export { withTag } from "./docker/image";
export { planLinks } from "./links/plan";
export { planMachines } from "./machines";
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

/** Patterns for the units that Croft runs for a service. Those of a server take in all its services. */
export function unitPatterns(host: { slot?: Slot }): string[] {
  const slot = slotOf(host);
  // journalctl matches a pattern only against what has run so far, and fails where that leaves it with no unit.
  return [nameIn(slot, "*"), ...(isShared(slot) ? [nameIn(slot, "release-command.service")] : [])];
}

/** Whether a unit has a name of that slot's. */
export const isUnitOf = (host: { slot?: Slot }, unit: string): boolean => unit.startsWith(nameIn(slotOf(host), ""));

/** The words that run a verb of `database.sh`. */
export function databaseCommand(host: { slot?: Slot }, database: string, words: readonly string[]): string[] {
  const { settings } = postgresqlPlaces(slotOf(host));
  return ["bash", "-c", script(join(__dirname, "postgresql"), "database.sh"), "croft-db", settings, database, ...words];
}

/** The services that would back up to a bucket. Whether a plugin's has data shows only when it is built, so those are left out. */
export function backedUpIn(config: ServicesConfig): string[] {
  const holder = holderOf(config, backupBucketOf(config));
  const types = registry();
  return (config.services ?? [])
    .filter((service) => service.name !== holder && keepsData(service, types))
    .filter((service) => planBackups(service as Partial<HostConfig>, config.hosts?.backup).enabled)
    .map(({ name }) => name);
}
