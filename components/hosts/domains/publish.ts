// Puts hosts under the names that they share.
import type * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import { createRecordSets, type DnsRecord, foreignRecords, type RecordOwner } from "../hetzner/dns";
import type { Host } from "../host";
import { HostCertificates } from "../resources";
import type { Domain } from "./names";

export interface Published {
  /** The records of the shared names at Hetzner. */
  records: hcloud.ZoneRrset[];
  /** Those that the user must make elsewhere. */
  foreignRecords: pulumi.Output<DnsRecord[]>;
  /** The last steps. What uses the service depends on these. */
  ready: pulumi.Resource[];
}

/** A host enters a shared name only after its release, so that no visitor, and no challenge, meets one that is not up. */
export function publish(owner: RecordOwner, hosts: Host[], domains: readonly Domain[], https: boolean): Published {
  const { name, parent } = owner;
  const releases = hosts.map(({ release }) => release);
  const managed = domains.filter(({ zone }) => zone !== undefined);
  const foreign = domains.filter(({ zone }) => zone === undefined).map(({ name }) => name);
  const records = managed.flatMap((domain) =>
    createRecordSets({ ...owner, name: `${name}-${domain.name}` }, domain, hosts, releases),
  );
  const ready: pulumi.Resource[] = [...releases];
  for (const [index, { target, domain }] of https && managed.length > 0 ? hosts.entries() : []) {
    const names = [...managed.map(({ name }) => name), ...(domain ? [domain] : [])];
    const opts = { parent, dependsOn: records };
    ready.push(new HostCertificates(`${name}-${index}-certificates`, { ...target, domains: names }, opts));
  }
  return { records, ready, foreignRecords: foreignRecords(foreign, hosts, parent) };
}
