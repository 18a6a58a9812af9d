// The keys that services which hold data for others share: PostgreSQL and Garage.
import { z } from "zod";
import { duration, name, object, scopeShape } from "../core/schema/parts";
import { groupShape, serviceShape } from "../hosts/schema";
import { linkTargetShape } from "./links/schema";

export const revision = z.union([z.string(), z.number()]);

export const rotationShape = {
  /**
   * The age at which `pulumi up` replaces each.
   * @default they do not expire
   */
  age: duration.optional(),
  /** Any text. Changing it replaces them all now. */
  revision: revision.optional(),
  /**
   * For a leak: whether an old password or key stops working before those who use it have the new one.
   * @default false
   */
  revokeAtOnce: z.boolean().optional(),
};

export const storeShape = {
  ...serviceShape,
  ...linkTargetShape,
  /** Always 1: the data is not replicated. */
  instances: z
    .number()
    .refine((count) => count === 1, { error: "must be 1, as the data is not replicated", params: { fix: "remove it" } })
    .default(1),
  /** When the passwords or keys of its users and links change. */
  rotation: object(rotationShape).default({}),
};

/** What the component takes beside the keys of an entry of `services`. */
export const storeComponentShape = {
  ...scopeShape,
  ...groupShape,
  /**
   * The service's name. Its server is called `<cloud>-<environment>-<name>-0`.
   * @default the component's name
   */
  name: name.optional(),
};
