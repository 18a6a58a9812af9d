import { checkVolume } from "../../hosts/shared/rules";
import type { ServiceType } from "../contract";
import { DATABASE_VARIABLES } from "../links/variables";
import { postgresqlEntrySchema } from "./schema";

export const postgresql: ServiceType<typeof postgresqlEntrySchema> = {
  type: "postgresql",
  schema: postgresqlEntrySchema,
  offers: ({ databases }) =>
    databases.map(({ name }) => ({ kind: "database", member: name, variables: DATABASE_VARIABLES })),
  check: (config, { servers }) => checkVolume(config, servers),
  build(name, { type, enabled, ...config }, { group }, opts) {
    const { PostgresqlService } = require("./service") as typeof import("./service");
    return new PostgresqlService(name, { ...config, group: group() }, opts);
  },
};
