import { z } from "zod";
import { name, object } from "../../core/schema/parts";
import { instanceType, location } from "../../hosts/schema";
import type { ProviderType } from "../contract";

const schema = object({
  /** Hetzner Cloud. Its token comes from `HCLOUD_TOKEN` or the stack's `hcloud:token`. */
  type: z.literal("hcloud"),
  /** A name, by which an environment can override this entry. */
  name: name.optional(),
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
});

export const hcloud: ProviderType<typeof schema> = {
  type: "hcloud",
  kind: "cloud",
  schema,
  build: ({ defaultLocation, defaultInstanceType }) => ({ defaultLocation, defaultInstanceType }),
};
