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
   * The location of services that name none.
   * @default where a service is now, or fsn1 for a new one
   */
  defaultLocation: location.optional(),
  /**
   * The server type of services that name none.
   * @default the type that a service has now, or cx23 for a new one
   */
  defaultInstanceType: instanceType.optional(),
});

export const hcloud: ProviderType<typeof schema> = {
  type: "hcloud",
  kind: "cloud",
  schema,
  build: ({ defaultLocation, defaultInstanceType }) => ({ defaultLocation, defaultInstanceType }),
};
