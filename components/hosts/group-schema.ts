import { z } from "zod";
import { checked, name, object, scopeShape } from "../core/schema/parts";
import { checkDnsZone } from "./placement-rules";
import { environmentVars, instanceType, location } from "./schema";
import { groupShape } from "./settings-schema";

export const hostGroupSchema = checked(
  object({
    ...scopeShape,
    ...groupShape,
    /**
     * Distinguishes this group from others in the stack. Its network and SSH key are named
     * `<cloud>-<environment>-<name>`.
     * @default none: they are called `<cloud>-<environment>`
     */
    name: name.optional(),
    /** Environment variables for every service. A service's own variables take precedence. */
    environmentVars: environmentVars.default({}),
    /**
     * The Hetzner location of services that do not set one.
     * @default a deployed service's current location, or fsn1 for a new service
     */
    defaultLocation: location.optional(),
    /**
     * The Hetzner server type of services that do not set one.
     * @default a deployed service's current type, or cx23 for a new service
     */
    defaultInstanceType: instanceType.optional(),
    /**
     * A Hetzner location that selects the network zone of the private network. Every service must be in that zone.
     * @default defaultLocation
     */
    networkLocation: location.optional(),
    /**
     * Whether each server gets a backup volume, and backs up to it.
     * @default true
     */
    backupVolume: z.boolean().default(true),
    /**
     * Whether volumes and public addresses are protected from deletion. A service's own `protect` overrides this.
     * @default true
     */
    protect: z.boolean().default(true),
  }),
  checkDnsZone,
);
