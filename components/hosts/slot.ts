// A service's place on a server. Its workload and the host's scripts get every name, folder and port from here.
import { digest } from "../core/names";
import { MOUNT_POINTS } from "./base/mounts";
import { envFile, scripts } from "./formats";
import { originalName, type Placed, PORT_OFFSETS } from "./placement";
import type { HostFile } from "./workload";

/** State keeps this, so a key is never renamed. */
export interface Slot {
  /** Tells its units, containers, images and packages' folders from those of other slots. */
  suffix: string;
  /** The folder of its settings. */
  settings: string;
  /** The folder of its scripts. */
  scripts: string;
  /** The folder of its releases. */
  state: string;
  /** Its folder on the data volume. */
  data: string;
  /** Its folder on the backup volume. */
  backups: string;
  /** What follows the server's name in the prefix of its backups in a bucket. */
  bucketFolder: string;
  /** Added to each port that it listens on, but for the public ones. */
  portOffset: number;
  /** The jobs that change it take turns by this file. */
  lock: string;
}

/** That of a service which has the server to itself. Hosts and backups hold these values, so none may change. */
export const OWN_SLOT: Slot = {
  suffix: "",
  settings: "/etc/croft",
  scripts: "/usr/local/lib/croft",
  state: "/var/lib/croft",
  data: MOUNT_POINTS.data,
  backups: MOUNT_POINTS.backup,
  bucketFolder: "",
  portOffset: 0,
  lock: "/run/croft-job.lock",
};

/** The base is released like a service, and keeps its releases apart. */
export const BASE_SLOT: Slot = { ...OWN_SLOT, state: `${OWN_SLOT.state}/base` };

/** In each of the folders of `OWN_SLOT`, this one holds a folder for each slot of a shared server. */
export const SHARED = "services";

/** Its values follow from the name alone, so no neighbour has a say in them. */
function sharedSlot(id: string, portOffset: number | undefined): Slot {
  const { first, last } = PORT_OFFSETS;
  const within = (folder: string): string => `${folder}/${SHARED}/${id}`;
  // Without hyphens in the name, `croft-svc-web-*` matches nothing of a neighbour that is called `web-admin`.
  const suffix = `-svc-${id.replaceAll("-", "_")}`;
  return {
    suffix,
    settings: within(OWN_SLOT.settings),
    scripts: within(OWN_SLOT.scripts),
    state: within(OWN_SLOT.state),
    data: within(OWN_SLOT.data),
    backups: within(OWN_SLOT.backups),
    bucketFolder: `/${id}`,
    portOffset: portOffset ?? first + (parseInt(digest(id).slice(0, 8), 16) % (last - first + 1)),
    lock: `/run/croft${suffix}.lock`,
  };
}

/** The slot that a service gets. */
export const slotFor = (service: Placed): Slot =>
  service.server === undefined ? OWN_SLOT : sharedSlot(originalName(service), service.portOffset);

export const isShared = ({ suffix }: Slot): boolean => suffix !== "";

/** Starts the name of each bridge. */
export const BRIDGES = "croft-";

/** On a shared server: the Docker network of its containers, and the interface by which the firewall knows them. */
export const networkOf = ({ suffix }: Slot): { name: string; bridge: string } => ({
  name: `croft${suffix}`,
  // Linux allows 15 characters.
  bridge: (BRIDGES + digest(suffix)).slice(0, 15),
});

/** The slot that a step acts on. */
export const slotOf = ({ slot = OWN_SLOT }: { slot?: Slot }): Slot => slot;

/** How messages name the slot that a step acts on: by its server and, on a shared one, its folder. */
export const labelOf = (target: { server: string; slot?: Slot }): string => target.server + slotOf(target).bucketFolder;

/** A name of the slot's own, such as `croft-app.service` for `app.service`. */
export const nameIn = ({ suffix }: Slot, name: string): string => `croft${suffix}-${name}`;

export const portIn = ({ portOffset }: Slot, port: number): number => port + portOffset;

/** A release puts this on the data volume once it has restored what there is to restore. No unit uses one without it. */
export const readyMark = ({ data }: Slot): string => `${data}/.croft/ready`;

export const linkPortsPath = ({ settings }: Slot): string => `${settings}/link-ports`;

export const backupCommand = (slot: Slot): string => `/usr/local/sbin/${nameIn(slot, "backup")}`;

/** The `[Unit]` keys of a service that waits for a release, and is restarted however often it fails. */
export function needsRelease(slot: Slot, { data }: { data: boolean }): Record<string, string | number | string[]> {
  return {
    ConditionPathExists: [`${slot.state}/current`, ...(data ? [readyMark(slot)] : [])],
    StartLimitIntervalSec: 0,
    // So it stops before an unmount.
    ...(data && { RequiresMountsFor: MOUNT_POINTS.data }),
  };
}

/** The library of the host's scripts with the slot's values, by file name. */
export function library(slot: Slot): Record<string, string> {
  const values = envFile({
    SLOT: `croft${slot.suffix}`,
    SLOT_SUFFIX: slot.suffix,
    SLOT_SETTINGS: slot.settings,
    SLOT_SCRIPTS: slot.scripts,
    SLOT_STATE: slot.state,
    SLOT_DATA: slot.data,
    SLOT_BRIDGE: isShared(slot) ? networkOf(slot).bridge : "",
    SLOT_READY: readyMark(slot),
    SLOT_LOCK: slot.lock,
    RESTORE_LOCK: `/run/${nameIn(slot, "restore.lock")}`,
    LINK_PORTS: linkPortsPath(slot),
    BACKUP_COMMAND: backupCommand(slot),
    BACKUP_LOCK: `/run/${nameIn(slot, "backup.lock")}`,
    BACKUP_STATE: `${slot.state}/backup`,
    BASE_STATE: BASE_SLOT.state,
    SHARED_STATE: `${OWN_SLOT.state}/${SHARED}`,
    DATA_VOLUME: MOUNT_POINTS.data,
    SERVER_LOCK: OWN_SLOT.lock,
  });
  return { ...scripts(__dirname, "host-lib.sh", "slot-lib.sh"), "slot.env": values };
}

/** Scripts, by their names in the slot's folder. A change to one restarts nothing. */
export const scriptFiles = (slot: Slot, contents: Record<string, string>): HostFile[] =>
  Object.entries(contents).map(([name, content]) => ({ path: `${slot.scripts}/${name}`, content }));
