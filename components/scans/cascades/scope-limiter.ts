// The scope limiter. Whatever cannot be decided is out of scope.
import { isIP } from "node:net";
import { IPv4 } from "ipaddr.js";
import { parseRange, type Range, within } from "../../core/ranges";
import type { RawFinding } from "../model";
import { renderScope, Unusable } from "./mustache";
import type { ScopeLimiter } from "./schema";

type Requirement = NonNullable<ScopeLimiter["allOf"]>[number];
/** Undefined where the value is not of the kind that the test is about. */
type Test = (scope: string, value: string) => boolean | undefined;

/** Always in IPv6's form, as ::ffff:192.0.2.1 leads to the same host as 192.0.2.1. */
export function rangeOf(scope: string): Range | undefined {
  const range = parseRange(scope.trim());
  if (!(range?.address instanceof IPv4)) return range;
  return { address: range.address.toIPv4MappedAddress(), prefix: 96 + range.prefix };
}

const inRange: Test = (scope, value) => {
  const [outer, inner] = [rangeOf(scope), rangeOf(value)];
  return isIP(value) ? outer && inner && within(inner, outer) : undefined;
};

export function domainOf(text: string): string | undefined {
  // Parsers of URLs disagree about these, so the scanner's might find another host than this one does.
  if (/[\s\\@]/.test(text)) return undefined;
  const url = `http://${text.replace(/^[a-z][a-z0-9+.-]*:\/\//i, "")}`;
  const host = URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, "") : "";
  return /^[\w-]+(\.[\w-]+)*$/.test(host) && !isIP(host) ? host : undefined;
}

const underDomain: Test = (scope, value) => {
  const [outer, inner] = [domainOf(scope.trim()), domainOf(value)];
  return outer && inner ? `.${inner}`.endsWith(`.${outer}`) : undefined;
};

const equals: Test = (scope, value) => scope === value;
const listed: Test = (scope, value) => scope.split(",").some((item) => item.trim() === value);

const OPERATORS: Record<Requirement["operator"], { test: Test; negated?: true; any?: true }> = {
  In: { test: equals, any: true },
  NotIn: { test: equals, any: true, negated: true },
  Contains: { test: listed },
  DoesNotContain: { test: listed, negated: true },
  InCIDR: { test: inRange },
  NotInCIDR: { test: inRange, negated: true },
  SubdomainOf: { test: underDomain },
  NotSubdomainOf: { test: underDomain, negated: true },
};

export interface Scope {
  limiter?: ScopeLimiter;
  annotations?: Record<string, string>;
  aliases?: Record<string, string>;
}

/** Undefined where it cannot be decided, as when some of a host's addresses are in a range and some are not. */
function isMet({ key, operator, values }: Requirement, finding: RawFinding, scope: Scope): boolean | undefined {
  const given = scope.annotations?.[key];
  if (given === undefined) return undefined;
  let rendered: string[];
  try {
    rendered = values.flatMap((template) => renderScope(template, finding, scope.aliases));
  } catch (error) {
    if (!(error instanceof Unusable)) throw error;
    return scope.limiter?.validOnMissingRender || undefined;
  }
  const { test, negated = false, any } = OPERATORS[operator];
  const results = new Set(rendered.map((value) => test(given, value)));
  const result = any ? results.has(true) : results.size === 1 ? [...results][0] : undefined;
  return result === undefined ? undefined : result !== negated;
}

/** Why a finding is out of scope. Undefined where it is in. */
export function scopeFault(finding: RawFinding, scope: Scope): string | undefined {
  const { allOf = [], anyOf = [], noneOf = [] } = scope.limiter ?? {};
  const met = (requirement: Requirement): boolean | undefined => isMet(requirement, finding, scope);
  const named = ({ operator, key }: Requirement): string => `${operator} ${key.split("/")[1]}`;
  const unmet = allOf.find((requirement) => met(requirement) !== true);
  if (unmet) return `out of scope: ${named(unmet)} is not met`;
  if (anyOf.length > 0 && !anyOf.some(met)) return "out of scope: nothing under anyOf is met";
  const barred = noneOf.find((requirement) => met(requirement) !== false);
  return barred && `out of scope: ${named(barred)} cannot be ruled out`;
}
