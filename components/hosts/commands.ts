// What the commands do on any host. Each job's script says what it reports.
import { join } from "node:path";
import { HOUR, MINUTE } from "../core/duration";
import { mountSettings } from "./base/mounts";
import type { Job } from "./ssh/jobs";

export { MOUNT_POINTS } from "./base/mounts";
export { commandLine } from "./formats";
export { listOffers, type Offer, pickOffer } from "./hetzner/offers";
export { goodIn } from "./release/provider";
export { connect, ConnectError } from "./ssh/connect";
export { type Job, run } from "./ssh/jobs";
export { readable, redact, splitFacts } from "./ssh/output";
export type { Jump } from "./ssh/target";

const folder = __dirname;

export const JOBS = {
  status: { folder, script: "status.sh", values: mountSettings(), timeout: MINUTE, readOnly: true },
  releases: { folder: join(folder, "release"), script: "releases.sh", timeout: MINUTE, readOnly: true },
  restart: { folder, script: "restart.sh", timeout: HOUR },
  update: { folder, script: "update.sh", timeout: 2 * HOUR },
  reboot: { folder, script: "reboot.sh", timeout: HOUR },
  rebooted: { folder, script: "rebooted.sh", timeout: 30 * MINUTE },
} satisfies Record<string, Job>;
