// Where the server's own checks are, and what they share with `croft status`.
import { scripts, type Settings } from "../../formats";
import { OWN_SLOT } from "../../slot";
import { storageOf } from "../caddyfile";
import { mountSettings } from "../mounts";

export const WATCH_FOLDER = `${OWN_SLOT.scripts}/watch`;
export const WATCH_SCRIPT = `${WATCH_FOLDER}/watch.sh`;
export const ALERTS_FILE = `${OWN_SLOT.settings}/alerts.env`;

export const checkScripts = (): Record<string, string> => scripts(__dirname, "checks.sh");

/** What that script reads from job.env. */
export const checkSettings = (): Settings => ({
  ...mountSettings(),
  CERTIFICATES: [true, false].map((stateless) => `${storageOf({ stateless })}/certificates`),
  ROUND: "/run/croft-watch",
});
