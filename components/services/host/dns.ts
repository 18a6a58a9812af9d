// The DNS records of hosts.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { transformed } from "../../core/transform";
import type { Domain } from "../domain-resolve";
import { ipv6Host, recordName } from "../placement-resolve";
import type { Machine, PrimaryIps } from "./machine";

/** A record in a zone that Croft does not manage. */
export interface DnsRecord {
  name: string;
  type: string;
  values: string[];
}

type Owner = Pick<Machine, "name" | "labels" | "group" | "parent" | "transform">;

function valuesOf(hosts: readonly PrimaryIps[]): [type: string, values: pulumi.Output<string>[]][] {
  return [
    ["A", hosts.map(({ ipv4 }) => ipv4.ipAddress)],
    ["AAAA", hosts.map(({ ipv6 }) => ipv6.ipAddress.apply(ipv6Host))],
  ];
}

/** Points a name at all of these hosts, once `dependsOn` is done. */
export function createRecordSets(
  { name, labels, group, parent, transform }: Owner,
  domain: Domain,
  hosts: readonly PrimaryIps[],
  dependsOn: pulumi.Resource[] = [],
): hcloud.ZoneRrset[] {
  const zone = group.zone(domain.zone);
  const record = zone.apply((known) => recordName(domain.name, known));
  return valuesOf(hosts).map(([type, values]) => {
    const args = { zone, name: record, type, ttl: 60, labels, records: values.map((value) => ({ value })) };
    const opts = { parent, dependsOn, deleteBeforeReplace: true };
    return new hcloud.ZoneRrset(...transformed(transform?.dnsRecord, `${name}-${type.toLowerCase()}`, args, opts));
  });
}

/** The records that the user must make for these names. Each `up` that knows the addresses lists them. */
export function foreignRecords(
  names: readonly string[],
  hosts: readonly PrimaryIps[],
  parent: pulumi.Resource,
): pulumi.Output<DnsRecord[]> {
  const records = names.flatMap((name) => valuesOf(hosts).map(([type, values]) => ({ name, type, values })));
  return pulumi.output(records).apply((known) => {
    const lines = known.flatMap(({ name, type, values }) => values.map((value) => `\n  ${name}. ${type} ${value}`));
    if (lines.length > 0) void pulumi.log.info(`Your DNS provider must have these records:${lines.join("")}`, parent);
    return known;
  });
}
