import type { Logins, StepProps } from "../../hosts/ssh/step-provider";
import type { BuiltInType } from "../contract";
import { DATABASE_VARIABLES } from "../links/variables";
import { postgresqlEntrySchema } from "./schema";

const providers = () => require("./providers") as typeof import("./providers");

export const postgresql: BuiltInType<typeof postgresqlEntrySchema> = {
  type: "postgresql",
  schema: postgresqlEntrySchema,
  keepsData: () => true,
  steps: {
    PostgresqlCluster: () => providers().cluster,
    PostgresqlDatabase: () => providers().database,
    PostgresqlLogin: () => providers().login,
    PostgresqlOldLogins: () => providers().oldLogins,
    PostgresqlUser: () => providers().user,
  },
  logins: () => (require("./logins") as { logins: Logins<StepProps> }).logins,
  offers: ({ databases }) =>
    databases.map(({ name }) => ({ kind: "database", member: name, variables: DATABASE_VARIABLES })),
  build(name, { type, enabled, ...config }, { group }, opts) {
    const { PostgresqlService } = require("./service") as typeof import("./service");
    return new PostgresqlService(name, { ...config, group: group() }, opts);
  },
};
