import { serverDomains } from "../../hosts/placement-rules";
import { GARAGE_VARIABLES } from "../links/bucket-variables";
import type { ServiceType } from "../registry";
import { checkRootDomain, garageEntrySchema } from "./schema";
import { sitesOf } from "./workload";

export const garage: ServiceType<typeof garageEntrySchema> = {
  type: "s3",
  schema: garageEntrySchema,
  isStore: true,
  offers: ({ buckets }) => buckets.map(({ name }) => ({ kind: "bucket", member: name, variables: GARAGE_VARIABLES })),
  certificates(config, site) {
    const [own] = serverDomains(config, site);
    return own ? sitesOf(config.buckets, own).flatMap(({ domain }) => domain ?? []) : [];
  },
  check: (_, platform) => checkRootDomain(platform),
  build(name, { type, ...config }, { group }, opts) {
    const { GarageService } = require("./service") as typeof import("./service");
    return new GarageService(name, { ...config, group: group() }, opts);
  },
};
