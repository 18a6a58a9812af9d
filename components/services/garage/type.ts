import { domainsIn } from "../../hosts/base/routes";
import { serverDomains } from "../../hosts/placement-rules";
import { checkVolume } from "../../hosts/shared/rules";
import { OWN_SLOT } from "../../hosts/slot";
import type { ServiceType } from "../contract";
import { GARAGE_VARIABLES } from "../links/bucket-variables";
import { checkRootDomain, garageEntrySchema } from "./schema";
import { routesOf } from "./workload";

export const garage: ServiceType<typeof garageEntrySchema> = {
  type: "s3",
  schema: garageEntrySchema,
  isStore: true,
  offers: ({ buckets }) => buckets.map(({ name }) => ({ kind: "bucket", member: name, variables: GARAGE_VARIABLES })),
  certificates(config, site) {
    const [own] = serverDomains(config, site);
    return own ? domainsIn(routesOf(OWN_SLOT, config.buckets, own)) : [];
  },
  check: (config, platform) => [...checkRootDomain(platform), ...checkVolume(config, platform.servers)],
  build(name, { type, enabled, ...config }, { group }, opts) {
    const { GarageService } = require("./service") as typeof import("./service");
    return new GarageService(name, { ...config, group: group() }, opts);
  },
};
