import { domainsIn } from "../../hosts/base/routes";
import { serverDomains } from "../../hosts/placement-rules";
import { OWN_SLOT } from "../../hosts/slot";
import type { Logins, StepProps } from "../../hosts/ssh/step-provider";
import type { BuiltInType } from "../contract";
import { GARAGE_VARIABLES } from "../links/bucket-variables";
import { checkRootDomain, garageEntrySchema } from "./schema";
import { routesOf } from "./workload";

const providers = () => require("./providers") as typeof import("./providers");

export const garage: BuiltInType<typeof garageEntrySchema> = {
  type: "s3",
  schema: garageEntrySchema,
  isStore: true,
  keepsData: () => true,
  steps: {
    GarageBucket: () => providers().bucket,
    GarageKey: () => providers().key,
    GarageLayout: () => providers().layout,
    GarageOldKeys: () => providers().oldKeys,
  },
  logins: () => (require("./logins") as { logins: Logins<StepProps> }).logins,
  offers: ({ buckets }) => buckets.map(({ name }) => ({ kind: "bucket", member: name, variables: GARAGE_VARIABLES })),
  certificates(config, site) {
    const [own] = serverDomains(config, site);
    return own ? domainsIn(routesOf(OWN_SLOT, config.buckets, own)) : [];
  },
  check: (_, platform) => checkRootDomain(platform),
  build(name, { type, enabled, ...config }, { group }, opts) {
    const { GarageService } = require("./service") as typeof import("./service");
    return new GarageService(name, { ...config, group: group() }, opts);
  },
};
