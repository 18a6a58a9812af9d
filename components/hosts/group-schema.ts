import { z } from "zod";
import { checked, name, object, scopeShape } from "../core/schema/parts";
import { checkDnsZone } from "./placement-rules";
import { environmentVars, groupShape, instanceType, location } from "./schema";

export const hostGroupSchema = checked(
  object({
    ...scopeShape,
    ...groupShape,
    /**
     * Tells this group from others in the stack. Its network and key are called `<cloud>-<environment>-<name>`.
     * @default none: they are called `<cloud>-<environment>`
     */
    name: name.optional(),
    /** Environment variables of every service. A service's own take precedence. */
    environmentVars: environmentVars.default({}),
    /**
     * The location of services that name none.
     * @default where a service is now, or fsn1 for a new one
     */
    defaultLocation: location.optional(),
    /**
     * The server type of services that name none.
     * @default the type that a service has now, or cx23 for a new one
     */
    defaultInstanceType: instanceType.optional(),
    /**
     * The private network spans the zone of this location, and every service must be in that zone.
     * @default defaultLocation
     */
    networkLocation: location.optional(),
    /**
     * Whether each server gets a backup volume, and backs up to it.
     * @default true
     */
    backupVolume: z.boolean().default(true),
    /**
     * Whether volumes and public addresses are protected from deletion, where a service does not say.
     * @default true
     */
    protect: z.boolean().default(true),
  }),
  checkDnsZone,
);
