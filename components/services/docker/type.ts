import { SERVICE_VARIABLES } from "../links/variables-resolve";
import type { ServiceType } from "../registry";
import { dockerEntrySchema } from "./schema";

export const docker: ServiceType<typeof dockerEntrySchema> = {
  type: "docker",
  schema: dockerEntrySchema,
  offers: ({ endpoints }) => (endpoints.length > 0 ? [{ kind: "service", variables: SERVICE_VARIABLES }] : []),
  build(name, { type, ...config }, { group, links }, opts) {
    const { DockerService } = require("./service") as typeof import("./service");
    return new DockerService(name, { ...config, group: group(), links: links() }, opts);
  },
};
