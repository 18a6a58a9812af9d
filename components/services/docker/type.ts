import type { ServiceType } from "../registry";
import { dockerEntrySchema } from "./schema";

export const docker: ServiceType<typeof dockerEntrySchema> = {
  type: "docker",
  schema: dockerEntrySchema,
  build(name, { type, ...config }, { group }, opts) {
    const { DockerService } = require("./service") as typeof import("./service");
    return new DockerService(name, { ...config, group: group() }, opts);
  },
};
