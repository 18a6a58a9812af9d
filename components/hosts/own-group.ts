import type * as pulumi from "@pulumi/pulumi";
import { refuse } from "../core/errors";
import { scopeShape } from "../core/schema/parts";
import { HostGroup } from "./group";
import { originalName } from "./placement";
import type { HostConfig } from "./schema";
import { groupShape } from "./settings-schema";

interface Member {
  /** The component's name, and how errors name it. */
  name: string;
  subject: string;
  config: Pick<HostConfig, "name" | "renamedFrom" | "hetznerLocation">;
}

/** The group that a service or a server was given, or else one of its own, made from the group's keys among its arguments. */
export function groupOf(
  { name, subject, config }: Member,
  shared: HostGroup | undefined,
  parent: pulumi.Resource,
): HostGroup {
  const given = Object.entries(config).filter(
    ([key, value]) => (key in scopeShape || key in groupShape) && value !== undefined,
  );
  if (!shared) {
    const own = { ...Object.fromEntries(given), name: originalName(config), defaultLocation: config.hetznerLocation };
    return new HostGroup(`${name}-hosts`, own, { parent });
  }
  if (!(shared instanceof HostGroup)) {
    refuse(subject, [{ path: ["group"], message: "must be a HostGroup", fix: "pass one, or leave it out" }]);
  }
  refuse(
    subject,
    given.map(([key]) => ({
      path: [key],
      message: 'cannot be used together with "group"',
      fix: "set it on the group",
    })),
  );
  return shared;
}
