// The DNS records of hosts.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { provided } from "../../core/pulumi/mocked";
import { transformed } from "../../core/pulumi/transform";
import { type Domain, TTL_SECONDS } from "../domains/names";
import { ipv6Host, recordName } from "../placement";
import type { Machine, PrimaryIps } from "./machine";

/** A record in a zone that Croft does not manage. */
export interface DnsRecord {
  name: string;
  type: string;
  values: string[];
}

export type RecordOwner = Pick<Machine, "name" | "labels" | "group" | "parent" | "transform">;

/** The placeholders are from the ranges that are set aside for documentation. */
export const ipv4Of = ({ ipv4 }: PrimaryIps): pulumi.Output<string> => provided(ipv4.ipAddress, "192.0.2.1");
export const ipv6Of = ({ ipv6 }: PrimaryIps): pulumi.Output<string> =>
  provided(ipv6.ipAddress, "2001:db8::").apply(ipv6Host);

function valuesOf(hosts: readonly PrimaryIps[]): [type: string, values: pulumi.Output<string>[]][] {
  return [
    ["A", hosts.map(ipv4Of)],
    ["AAAA", hosts.map(ipv6Of)],
  ];
}

/** Points a name at all of these hosts, once `dependsOn` is done. */
export function createRecordSets(
  { name, labels, group, parent, transform }: RecordOwner,
  domain: Domain,
  hosts: readonly PrimaryIps[],
  dependsOn: pulumi.Resource[] = [],
): hcloud.ZoneRrset[] {
  const zone = group.zone(domain.zone);
  const record = zone.apply((known) => recordName(domain.name, known));
  return valuesOf(hosts).map(([type, values]) => {
    const args = { zone, name: record, type, ttl: TTL_SECONDS, labels, records: values.map((value) => ({ value })) };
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
