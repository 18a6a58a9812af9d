// Runs inside a preview: lists all that bears a stack's labels at Hetzner.
import * as hcloud from "@pulumi/hcloud";
import { LISTS, RECORD_SET, selectorOf } from "../../components/hosts/hetzner/finders";

export interface Search {
  labels: Record<string, string>;
  /** The settings of the provider to ask. */
  settings: hcloud.ProviderArgs;
}

export interface Labelled {
  type: string;
  id: string;
  name: string;
  /** For a record set, whose id means something only there. */
  zone?: string;
}

async function recordSets(withSelector: string, opts: { provider: hcloud.Provider }): Promise<Labelled[]> {
  const { zones } = await hcloud.getZones({}, opts);
  const lists = zones
    .filter(({ mode }) => mode === "primary")
    .map(async ({ name: zone }) => {
      const { rrsets } = await hcloud.getZoneRrsets({ zone, withSelector }, opts);
      return rrsets.map(({ id }) => ({ type: RECORD_SET, id, name: `${zone}/${id}`, zone }));
    });
  return (await Promise.all(lists)).flat();
}

async function search({ labels, settings }: Search, index: number): Promise<Labelled[]> {
  const withSelector = selectorOf(labels);
  const opts = { provider: new hcloud.Provider(`hetzner-${index}`, settings) };
  const lists = Object.entries(LISTS).map(async ([type, list]) =>
    (await list({ withSelector }, opts)).flatMap(({ id, name = "", serverId }) => {
      const item = { type, id: String(id), name };
      // An attachment has no labels, and its id is its volume's.
      return serverId ? [item, { ...item, type: "hcloud:index/volumeAttachment:VolumeAttachment" }] : [item];
    }),
  );
  return (await Promise.all([...lists, recordSets(withSelector, opts)])).flat();
}

export const answer = async (searches: Search[]): Promise<Labelled[]> =>
  (await Promise.all(searches.map(search))).flat();
