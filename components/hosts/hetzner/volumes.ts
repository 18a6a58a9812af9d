// A host's volumes. Each action on one locks its server, for longer than Hetzner's provider retries, so they take turns.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { inventoryOf } from "../../core/pulumi/inventory";
import { delayed, registered, withLateDependencies } from "../../core/pulumi/outputs";
import { transformed } from "../../core/pulumi/transform";
import type { VolumeRole } from "../base/mounts";
import type { VolumeSpec } from "../volume-plan";
import { idOf, isProtected, type Machine } from "./machine";

export interface AttachedVolume {
  role: VolumeRole;
  volume: hcloud.Volume;
  attachment: hcloud.VolumeAttachment;
}

/** `before` is what must be done before it may grow. */
function createVolume(machine: Machine, spec: VolumeSpec, protect: boolean, before: pulumi.Resource): hcloud.Volume {
  const { name, server, location, labels, survey, parent, transform } = machine;
  const { role, size, existing } = spec;
  if (existing !== undefined) {
    const id = location.then((wanted) => survey.foreignVolume(existing, role, server, wanted));
    inventoryOf(parent)?.require(id);
    return hcloud.Volume.get(`${name}-${role}-${existing}`, id, undefined, { parent });
  }
  const [child, args, opts] = transformed<hcloud.VolumeArgs>(
    transform?.[`${role}Volume`],
    `${name}-${role}`,
    { name: `${server}-${role}`, location, labels, size, format: "ext4", deleteProtection: protect },
    // The format counts only for a new volume, and an import cannot read it.
    { parent, protect, deleteBeforeReplace: true, dependsOn: machine.guard, ignoreChanges: ["format"] },
  );
  machine.parts[`the volume ${server}-${role}`] = isProtected(args, opts);
  if (typeof args.size === "number" && typeof args.name === "string") {
    inventoryOf(parent)?.require(survey.size(args.size, args.name, `${role}Size`));
  }
  const safeSize = pulumi
    .all([args.size, pulumi.output(args.name)])
    .apply(([wanted, volume = ""]) => survey.size(wanted, volume, `${role}Size`));
  // A volume ties its service to a location, so none is made while an order there may still fail.
  const turn = survey
    .volume(args.name)
    .then((live) => (live ? live.size !== args.size && registered(before) : machine.delivered()));
  return new hcloud.Volume(...withLateDependencies([child, { ...args, size: safeSize }, delayed(opts, turn)]));
}

export function attachVolumes(
  machine: Machine,
  server: hcloud.Server,
  specs: readonly VolumeSpec[],
  protect: boolean,
): AttachedVolume[] {
  const attached: AttachedVolume[] = [];
  for (const spec of specs) {
    const { role } = spec;
    const last = attached.at(-1)?.attachment;
    const volume = createVolume(machine, spec, protect, last ?? server);
    const args = { serverId: idOf(server), volumeId: idOf(volume) };
    const opts = { parent: machine.parent, deleteBeforeReplace: true, dependsOn: last };
    attached.push({
      role,
      volume,
      attachment: new hcloud.VolumeAttachment(`${machine.name}-${role}-attachment`, args, opts),
    });
  }
  return attached;
}
