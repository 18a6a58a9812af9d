// The keys of a server that several services share.
import { z } from "zod";
import { checked, exclusive, name, object, scopeShape } from "../../core/schema/parts";
import { entryShape, machineShape } from "../schema";
import { groupShape } from "../settings-schema";

const serverShape = {
  /**
   * The name under which the server was first deployed. The server and its volumes keep that name, so never remove this
   * key.
   * @default none: a new name means a new server
   */
  renamedFrom: name.optional(),
  ...machineShape,
  /**
   * Whether the server has no volumes. Only stateless services can then run on it.
   * @default false
   */
  stateless: z.boolean().optional(),
};

const checkVolumes = ({ stateless, existingVolumes }: z.output<z.ZodObject<typeof serverShape>>) =>
  stateless ? exclusive({ stateless, existingVolumes }, ["stateless", "existingVolumes"]) : [];

/** An entry of `servers`. */
export const serverEntry = checked(
  object({
    /**
     * The name that services refer to in `server`. At Hetzner, the server is named `<cloud>-<environment>-<name>-0`.
     */
    name,
    ...serverShape,
    ...entryShape,
  }),
  checkVolumes,
);

export type ServerEntry = z.output<typeof serverEntry>;

export const serverSchema = checked(
  object({
    /**
     * The server's name. At Hetzner it is called `<cloud>-<environment>-<name>-0`.
     * @default the component's name
     */
    name: name.optional(),
    ...serverShape,
    ...scopeShape,
    ...groupShape,
  }),
  checkVolumes,
);
