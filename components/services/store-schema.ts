// The keys that services which hold data for others share: PostgreSQL and Garage.
import { z } from "zod";
import { duration, name, object, scopeShape } from "../core/schema/parts";
import { serviceShape } from "../hosts/schema";
import { groupShape } from "../hosts/settings-schema";
import { linkTargetShape } from "./links/schema";

export const revision = z.union([z.string(), z.number()]);

export const rotationShape = {
  /**
   * The age after which `pulumi up` rotates each password or key.
   * @default they do not expire
   */
  age: duration.optional(),
  /** Any text. Changing it rotates all passwords or keys at the next `pulumi up`. */
  revision: revision.optional(),
  /**
   * Whether an old password or key stops working immediately, before its users have the new one. Use it after a leak.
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
  /**
   * When the passwords or keys of the service's users and links are rotated.
   * @example rotation: { age: "90d" }
   */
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
