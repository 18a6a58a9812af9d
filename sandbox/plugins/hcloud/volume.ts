import { z } from "zod";
import { kind } from "../kind";
import { demand, find, get, isWord, labels, off, records, refuse } from "./api";
import { checkLocation } from "./catalog";
import { type Project, readProject, type Volume as VolumeRecord } from "./project";
import { locking } from "./server-actions";

const MAX_PER_SERVER = 16;

export const volumes = records("volumes", "volume", ({ id, format: _format, serverId, ...fields }) => ({
  ...fields,
  serverId,
  linuxDevice: `/dev/disk/by-id/scsi-0HC_Volume_${id}`,
}));

function check({ name, size }: VolumeRecord): void {
  demand(isWord(name, 64), "name", "at most 64 letters, digits, '-', '_' and '.', with a letter or digit at each end");
  demand(size >= 10 && size <= 10_240, "size", "must be from 10 to 10240 GB");
}

function attach(project: Project, volume: VolumeRecord, serverId: number): void {
  const server = get(project.servers, serverId, "server");
  if (volume.serverId) refuse("volume_already_attached", `volume '${volume.name}' is already attached to a server`);
  const { location } = server;
  demand(volume.location === location, "server", `it is in ${location}, the volume in ${volume.location}`);
  if (project.volumes.filter((other) => other.serverId === serverId).length >= MAX_PER_SERVER) {
    refuse("resource_limit_exceeded", `a server can have ${MAX_PER_SERVER} volumes`);
  }
  volume.serverId = serverId;
}

const holderOf = (id: string): number | undefined => find(readProject().volumes, id)?.serverId;

/** Takes the volume from whichever server has it, at once and with no unmount. */
const detach = (id: string) => locking(holderOf(id), (project) => void delete find(project.volumes, id)?.serverId);

export const Volume = kind({
  inputs: {
    name: z.string(),
    size: z.int(),
    location: z.string().optional(),
    serverId: z.int().optional(),
    format: z.string().optional(),
    automount: off,
    deleteProtection: off,
    labels,
  },
  replaces: ["location"],
  computed: ["location", "serverId", "linuxDevice"],
  autoName: "sdk",
  ...volumes.reading,
  create: ({ location, serverId, automount, ...fields }) =>
    volumes.create(
      (project) => {
        if (!location === !serverId) throw new Error("exactly one of server and location must be provided");
        demand(serverId || !automount, "automount", "needs a server");
        demand(!fields.format || ["ext4", "xfs"].includes(fields.format), "format", "must be ext4 or xfs");
        const place = serverId ? get(project.servers, serverId, "server").location : checkLocation(location ?? "");
        return { ...fields, location: place };
      },
      (volume, project) => {
        check(volume);
        if (serverId) attach(project, volume, serverId);
      },
    ),
  async update(id, { name, size, serverId, deleteProtection, labels }, state) {
    if (size !== state.size) await locking(holderOf(id), () => undefined);
    return volumes.update(id, (volume, project) => {
      if (serverId !== undefined && serverId !== state.serverId) {
        delete volume.serverId;
        if (serverId) attach(project, volume, serverId);
      }
      if (size !== state.size) {
        demand(size > volume.size, "size", `a volume can only grow, and this one has ${volume.size} GB`);
        volume.size = size;
      }
      check(Object.assign(volume, { name, deleteProtection, labels }));
    });
  },
  async delete(id) {
    // Two calls, so a protected volume is detached before its delete is refused.
    await detach(id);
    await volumes.delete(id);
  },
});

function readAttachment(id: string) {
  const volume = find(readProject().volumes, id);
  return volume?.serverId ? { id, outputs: { volumeId: volume.id, serverId: volume.serverId } } : undefined;
}

export const VolumeAttachment = kind({
  inputs: { volumeId: z.int(), serverId: z.int(), automount: z.boolean().optional() },
  replaces: ["volumeId", "serverId"],
  computed: ["automount"],
  read: readAttachment,
  import: readAttachment,
  create: ({ volumeId, serverId }) =>
    locking(serverId, (project) => {
      attach(project, get(project.volumes, volumeId, "volume"), serverId);
      return { id: String(volumeId), outputs: {} };
    }),
  update() {
    throw new Error("a VolumeAttachment doesn't support update");
  },
  delete: detach,
});
