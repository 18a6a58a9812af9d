// Lifecycle rules: their form in S3's XML, and what they mean.
import { canonicalJson, compact } from "../../core/values";
import type { LifecycleRule } from "../references";

// A type, as an interface would not pass for XML content.
export type XmlRule = {
  ID?: string;
  Status: string;
  Prefix?: string;
  Filter?: { Prefix?: string; And?: { Prefix?: string } } | string;
  Expiration?: { Days?: string; ExpiredObjectDeleteMarker?: string };
  NoncurrentVersionExpiration?: { NoncurrentDays?: string };
  AbortIncompleteMultipartUpload?: { DaysAfterInitiation?: string };
};

const AGES = ["days", "noncurrentDays", "abortDays"] as const;

export function toXml({ prefix, days, noncurrentDays, abortDays }: LifecycleRule): XmlRule {
  return {
    Filter: { Prefix: prefix },
    Status: "Enabled",
    Expiration: days ? { Days: String(days) } : undefined,
    NoncurrentVersionExpiration: noncurrentDays ? { NoncurrentDays: String(noncurrentDays) } : undefined,
    AbortIncompleteMultipartUpload: abortDays ? { DaysAfterInitiation: String(abortDays) } : undefined,
  };
}

/** For each prefix whose objects expire, a rule that removes the delete markers that are left over. */
export function markerRules(rules: readonly LifecycleRule[]): XmlRule[] {
  const prefixes = new Set(rules.filter(({ days }) => days).map(({ prefix }) => prefix));
  return [...prefixes].map((prefix) => ({ ...toXml({ prefix }), Expiration: { ExpiredObjectDeleteMarker: "true" } }));
}

function readRule({ ID, Status, Prefix, Filter, ...actions }: XmlRule): LifecycleRule & { markers: boolean } {
  const { Expiration, NoncurrentVersionExpiration, AbortIncompleteMultipartUpload, ...other } = actions;
  const { And, ...filter } = typeof Filter === "object" ? Filter : {};
  const { Prefix: prefix, ...filters } = { ...filter, ...And };
  const { Days, ExpiredObjectDeleteMarker, ...expiration } = Expiration ?? {};
  const { NoncurrentDays, ...noncurrent } = NoncurrentVersionExpiration ?? {};
  const number = (text?: string): number | undefined => Number(text) || undefined;
  const saysMore = Object.entries({ ...other, ...filters, ...expiration, ...noncurrent }).some(
    ([tag, value]) => tag !== "#text" && value !== "" && value !== "false",
  );
  return {
    prefix: prefix ?? Prefix ?? "",
    days: number(Days),
    noncurrentDays: number(NoncurrentDays),
    abortDays: number(AbortIncompleteMultipartUpload?.DaysAfterInitiation),
    foreign: saysMore || Status !== "Enabled" ? true : undefined,
    markers: ExpiredObjectDeleteMarker === "true",
  };
}

/** Removing leftover delete markers is a part of expiry, so a rule for that says nothing new where objects expire. */
export function fromXml(stored: readonly XmlRule[]): LifecycleRule[] {
  const rules = stored.map(readRule);
  const expiring = new Set(rules.filter(({ days }) => days).map(({ prefix }) => prefix));
  return rules
    .map(({ markers, ...rule }) =>
      compact(markers && !expiring.has(rule.prefix) ? { ...rule, foreign: true as const } : rule),
    )
    .filter((rule) => rule.foreign || AGES.some((age) => rule[age]));
}

/** For each prefix and action, the age that applies, which is the lowest. */
function meaningOf(rules: readonly LifecycleRule[]): string {
  const ages: Record<string, number> = {};
  for (const rule of rules) {
    if (rule.foreign) ages[canonicalJson(rule)] = 0;
    for (const age of AGES) {
      const [key, days] = [`${age} ${rule.prefix}`, rule[age]];
      if (days) ages[key] = Math.min(days, ages[key] ?? days);
    }
  }
  return canonicalJson(ages);
}

/** Stores reorder, split and merge rules. */
export function sameRules(a: readonly LifecycleRule[], b: readonly LifecycleRule[]): boolean {
  return meaningOf(a) === meaningOf(b);
}
