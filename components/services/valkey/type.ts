import type { BuiltInType } from "../contract";
import { valkeyEntrySchema } from "./schema";
import { VALKEY_VARIABLES } from "./variables";

const providers = () => require("./providers") as typeof import("./providers");

export const valkey: BuiltInType<typeof valkeyEntrySchema> = {
  type: "valkey",
  takesPlaceOf: "redis",
  schema: valkeyEntrySchema,
  keepsData: ({ cache }) => !cache,
  offers: () => [{ kind: "valkey", variables: VALKEY_VARIABLES }],
  steps: { ValkeyUser: () => providers().user, ValkeyOldUsers: () => providers().oldUsers },
  build(name, { type, enabled, ...config }, { group }, opts) {
    const { ValkeyService } = require("./service") as typeof import("./service");
    return new ValkeyService(name, { ...config, group: group() }, opts);
  },
};
