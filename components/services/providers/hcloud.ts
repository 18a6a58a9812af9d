import { z } from "zod";
import { name, object } from "../../core/schema";
import { instanceType, location } from "../host-schema";
import type { ProviderType } from "../registry";

const schema = object({
  /** Hetzner Cloud. Its token comes from `HCLOUD_TOKEN` or the stack's `hcloud:token`. */
  type: z.literal("hcloud"),
  /** A name, by which an environment can override this entry. */
  name: name.optional(),
  /**
   * The location of services that name none.
   * @default fsn1
   */
  defaultLocation: location.optional(),
  /**
   * The server type of services that name none.
   * @default cx23
   */
  defaultInstanceType: instanceType.optional(),
});

export const hcloud: ProviderType<typeof schema> = {
  type: "hcloud",
  kind: "cloud",
  schema,
  build: ({ defaultLocation, defaultInstanceType }) => ({ defaultLocation, defaultInstanceType }),
};
