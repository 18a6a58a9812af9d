// What the commands do on any host. Each job's script says what it reports.
import { join } from "node:path";
import { HOUR, MINUTE } from "../core/duration";
import { checkScripts, checkSettings, WATCH_SCRIPT } from "./base/watch/places";
import { scripts } from "./formats";
import type { ReleaseProps } from "./release/props";
import { OWN_SLOT, SHARED, type Slot, slotOf } from "./slot";
import type { Job } from "./ssh/jobs";

export { commandLine } from "./formats";
export { accessLogCommand, type Visit, visitOf } from "./base/access-log";
export { HetznerApi } from "./hetzner/api";
export { centsOf, type Prices, pricesIn } from "./hetzner/prices";
export { listOffers, type Offer, pickOffer } from "./hetzner/offers";
export { goodIn } from "./release/provider";
export { labelOf } from "./slot";
export { connect, ConnectError } from "./ssh/connect";
export { type Job, run } from "./ssh/jobs";
export { readable, redact, splitFacts } from "./ssh/output";
export type { Jump } from "./ssh/target";

const folder = __dirname;

export const JOBS = {
  releases: { folder: join(folder, "release"), script: "releases.sh", timeout: MINUTE, readOnly: true },
  restart: { folder, script: "restart.sh", timeout: HOUR },
  check: { folder, script: "check.sh", timeout: HOUR },
  update: { folder, script: "update.sh", timeout: 2 * HOUR },
  reboot: { folder, script: "reboot.sh", timeout: HOUR },
  rebooted: { folder, script: "rebooted.sh", timeout: 30 * MINUTE },
  testAlerts: {
    ...{ folder: join(folder, "base/watch"), script: "test-alerts.sh", values: { WATCH: WATCH_SCRIPT } },
    ...{ timeout: 5 * MINUTE, readOnly: true },
  },
} satisfies Record<string, Job>;

type Tenant = { slot?: Slot; release?: Pick<ReleaseProps, "data"> };

const foldersOf = (tenants: readonly Tenant[] = []): string[] =>
  tenants.map(slotOf).flatMap(({ data, backups }) => [data, backups]);

/** `tenants` is given for a shared server itself, and lists the services that the state has there. */
export function statusJob(host: { slot?: Slot }, tenants?: readonly Tenant[]): Job {
  const values = {
    ...checkSettings(),
    SLOT_BACKUPS: slotOf(host).backups,
    SHARED_FOLDERS: tenants ? [OWN_SLOT.data, OWN_SLOT.backups].map((volume) => `${volume}/${SHARED}`) : [],
    IN_USE: foldersOf(tenants),
    UNUSED: foldersOf(tenants?.filter(({ release }) => release?.data === false)),
  };
  const files = { ...scripts(folder, "usage.sh"), ...checkScripts() };
  return { folder, script: "status.sh", values, files, timeout: MINUTE, readOnly: true };
}
