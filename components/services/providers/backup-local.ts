import { z } from "zod";
import { name, object } from "../../core/schema/parts";
import type { ProviderType } from "../contract";

const schema = object({
  /** Gives each server a backup volume, and backs up to it. It is the default where no backup provider is listed. */
  type: z.literal("backup_local"),
  /** A name, by which an environment can override this entry. */
  name: name.optional(),
});

export const backupLocal: ProviderType<typeof schema> = {
  type: "backup_local",
  kind: "backup",
  schema,
  build: () => ({ backupVolume: true }),
};
