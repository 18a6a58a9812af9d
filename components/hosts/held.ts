// What the inventory knows of a service on hosts, or of a shared server.
import type * as pulumi from "@pulumi/pulumi";
import { inventoryOf } from "../core/pulumi/inventory";
import type { HostGroup } from "./group";
import { type HeldHosts, originalName } from "./placement";
import type { HostConfig } from "./schema";

interface Holder {
  subject: string;
  group: HostGroup;
  config: HostConfig;
  stateless: boolean;
  /** The id of the shared server that it runs on. */
  on?: string;
}

/** Returns the list in which its volumes and addresses are to be noted. */
export function noteHeld(holder: Holder, parts: HeldHosts["parts"], parent: pulumi.Resource): HeldHosts["parts"] {
  const { subject, group, config, stateless, on } = holder;
  const { name, instances, movedFrom } = config;
  const [id, type = ""] = [originalName(config), subject.split(" ")[0]];
  const held = { id, name, type, scope: group.scope, instances, stateless, parts, on, movedFrom };
  inventoryOf(parent)?.note("services", id, held satisfies HeldHosts);
  return parts;
}
