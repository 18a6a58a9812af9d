// Compares an inventory with the last one, by each domain's rules. What it stores is read by later releases, so a key is never
// renamed, and a new one is optional.
import type { dynamic } from "@pulumi/pulumi";
import { CroftError } from "./core/errors";
import { checkObjects, formatRefusal, type HeldObject, type Holdings, type Refusal } from "./core/pulumi/holdings";
import type { HeldHosts } from "./hosts/placement";
import { checkBuckets, type HeldBucket } from "./s3/holdings";
import { checkFixedKeys, hasFixedKey, type HeldSecret } from "./secrets/holdings";
import * as services from "./services/holdings";
import { checkReturns, leftData } from "./services/left-data";

export interface Sections {
  services?: Holdings<HeldHosts>;
  /** No program lists these. They are carried over from the last inventory. */
  left?: Holdings<HeldHosts>;
  members?: Holdings<services.HeldMember>;
  clusters?: Holdings<services.HeldCluster>;
  buckets?: Holdings<HeldBucket>;
  secrets?: Holdings<HeldSecret>;
  objects?: Holdings<HeldObject>;
}

export function refusalsOf(olds: Sections, news: Sections): Refusal[] {
  const ofServices = [
    ...services.checkServices(olds.services ?? {}, news.services ?? {}),
    ...checkReturns(olds.left ?? {}, news.services ?? {}),
  ];
  const ofBuckets = checkBuckets(olds.buckets ?? {}, news.buckets ?? {});
  // A service's members and keys go with it, so these would only repeat its refusal.
  if (ofServices.length > 0) return [...ofServices, ...ofBuckets];
  return [
    ...services.checkMembers(olds.members ?? {}, news.members ?? {}),
    ...services.checkClusters(olds.clusters ?? {}, news.clusters ?? {}),
    ...ofBuckets,
    ...checkFixedKeys(olds.secrets ?? {}, news.secrets ?? {}),
    ...checkObjects(olds.objects ?? {}, news.objects ?? {}),
  ];
}

const where = <Entry>(entries: Holdings<Entry> = {}, counts: (entry: Entry) => boolean): Holdings<Entry> =>
  Object.fromEntries(Object.entries(entries).filter(([, entry]) => counts(entry)));

interface State {
  holdings: Sections;
}

export const provider: dynamic.ResourceProvider<State, State> = {
  async check(olds, { holdings, ...news }) {
    const refusals = new Set(refusalsOf(olds.holdings ?? {}, holdings).map(formatRefusal));
    if (refusals.size > 0) throw new CroftError([...refusals].join("\n"));
    const left = leftData({ ...olds.holdings?.left, ...olds.holdings?.services }, holdings.services ?? {});
    // What no rule looks back on is left out, so that it shows as no change here.
    const kept = {
      ...holdings,
      ...(Object.keys(left).length > 0 && { left }),
      services: where(holdings.services, ({ stateless, parts }) => !stateless || Object.values(parts).includes(true)),
      secrets: where(holdings.secrets, hasFixedKey),
      objects: where(holdings.objects, (object) => object.protected),
    };
    return { inputs: { ...news, holdings: kept } };
  },
  create: async (state) => ({ id: "inventory", outs: state }),
  update: async (_id, _olds, news) => ({ outs: news }),
};
