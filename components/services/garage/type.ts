import { GARAGE_VARIABLES } from "../links/bucket-resolve";
import type { ServiceType } from "../registry";
import { checkRootDomain, garageEntrySchema } from "./schema";

export const garage: ServiceType<typeof garageEntrySchema> = {
  type: "s3",
  schema: garageEntrySchema,
  isStore: true,
  offers: ({ buckets }) => buckets.map(({ name }) => ({ kind: "bucket", member: name, variables: GARAGE_VARIABLES })),
  check: (_, platform) => checkRootDomain(platform),
  build(name, { type, ...config }, { group }, opts) {
    const { GarageService } = require("./service") as typeof import("./service");
    return new GarageService(name, { ...config, group: group() }, opts);
  },
};
