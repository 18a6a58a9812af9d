// What a server gets for a workload, worked out with no Pulumi.
import { baseWorkload } from "../../components/hosts/base/base";
import type { HostsConfig } from "../../components/hosts/settings-schema";
import { OWN_SLOT } from "../../components/hosts/slot";
import { combine, type HostFile, type Workload } from "../../components/hosts/workload";
import { slotWorkload } from "../../components/services/slot-workload";

export const PLACE = {
  server: "web-0",
  service: "web",
  domain: undefined,
  privateAddress: "10.0.1.1",
  siblings: { before: [], after: [] },
};

export const BASE = {
  authorizedKeys: [],
  self: PLACE,
  scope: { cloud: "acme", environment: "test" },
  peers: async () => [],
};

/** The base and the slot together. */
export const onServer = (own: Workload, hosts?: HostsConfig) =>
  combine(baseWorkload(own, { ...BASE, hosts }), slotWorkload(OWN_SLOT, PLACE, own));

export const textOf = ({ content }: HostFile): string =>
  typeof content === "string" ? content : content.render(content.values as never);
