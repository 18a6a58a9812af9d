import { z } from "zod";
import { filePath, name, object } from "../../core/schema/parts";
import type { ProviderType } from "../contract";

const passSchema = object({
  /**
   * Also stores every generated secret in the password manager `pass`, so that secrets survive the loss of the Pulumi
   * state.
   */
  type: z.literal("pass"),
  /** A name, by which an environment can override this entry. */
  name: name.optional(),
  /**
   * The store's folder.
   * @default PASSWORD_STORE_DIR, else ~/.password-store
   */
  passwordStoreDir: filePath.optional(),
});

export const pass: ProviderType<typeof passSchema> = {
  type: "pass",
  kind: "secret",
  schema: passSchema,
  build: ({ passwordStoreDir }) => ({ secretStore: { type: "pass", directory: passwordStoreDir } }),
};

export const pulumiStore: ProviderType = {
  type: "pulumi",
  kind: "secret",
  schema: object({
    /** Keeps generated secrets in Pulumi's state alone. It is the default. */
    type: z.literal("pulumi"),
    /** A name, by which an environment can override this entry. */
    name: name.optional(),
  }),
  build: () => ({ secretStore: { type: "pulumi" } }),
};
