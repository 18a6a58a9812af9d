// From the names in a config's `links` to what they stand for.
import type { Problem } from "../../core/errors";
import { dangling } from "../../core/schema/suggest";
import { getOrAdd } from "../../core/values";
import type { LinkEntry, LinkOptions } from "./schema";
import { checkAccess, checkClashes, type LinkKind, type Named, prefixOf } from "./variables";

/** Something that a service lets others link to: itself, or one of its members. */
export interface Offer {
  kind: LinkKind;
  /** The name of a database or bucket. */
  member?: string;
  /** The variables that a link always gets. */
  variables: readonly string[];
}

/** An offer, and the entry of the config that makes it. */
export interface Candidate extends Offer {
  section: "services" | "buckets" | "secrets" | "databases";
  entry: string;
}

export interface ResolvedLink extends Named, Pick<LinkOptions, "access"> {
  candidate: Candidate;
}

const pathOf = ({ entry, member }: Candidate): string => (member === undefined ? entry : `${entry}/${member}`);
const idOf = (candidate: Candidate): string => `${candidate.kind}:${pathOf(candidate)}`;

const indexes = new WeakMap<readonly Candidate[], Map<string, Candidate[]>>();

/** The candidates that a name could mean, in their order. */
function called(name: string, candidates: readonly Candidate[]): Candidate[] {
  const build = (): Map<string, Candidate[]> => {
    const index = new Map<string, Candidate[]>();
    for (const candidate of candidates) {
      const keys = new Set([candidate.entry, candidate.member ?? candidate.entry, pathOf(candidate)]);
      for (const key of keys) getOrAdd(index, key, () => []).push(candidate);
    }
    return index;
  };
  return getOrAdd(indexes, candidates, build).get(name) ?? [];
}

/** Each thing that a name can mean. A service's name means all that it offers. */
function meanings(name: string, kind: string | undefined, candidates: readonly Candidate[]): Candidate[][] {
  const visible = candidates.filter((candidate) => kind === undefined || candidate.kind === kind);
  const whole = visible.filter(({ section, entry }) => section === "services" && entry === name);
  const single = visible.filter((one) => !whole.includes(one) && [pathOf(one), one.member].includes(name));
  // With its kind, an entry's own name is never ambiguous, so that everything has one spelling that works.
  const exact = single.filter((one) => kind !== undefined && pathOf(one) === name);
  if (exact.length === 1) return [exact];
  return [...(whole.length > 0 ? [whole] : []), ...single.map((one) => [one])];
}

/** Resolves one service's links. `services` are the names of all services, as some offer nothing. */
export function resolveLinks(
  consumer: { name: string; links: readonly LinkEntry[]; variables: readonly string[] },
  candidates: readonly Candidate[],
  services: readonly string[],
): { links: ResolvedLink[]; problems: Problem[] } {
  const isOther = ({ section, entry }: Candidate): boolean => section !== "services" || entry !== consumer.name;
  const names = new Map<string | undefined, string[]>();
  const namesOf = (kind: string | undefined): string[] => {
    const fits = (candidate: Candidate): boolean => isOther(candidate) && (kind ?? candidate.kind) === candidate.kind;
    return getOrAdd(names, kind, () => [
      ...new Set(candidates.filter(fits).flatMap((one) => [one.entry, pathOf(one)])),
    ]);
  };
  const problems: Problem[] = [];
  const links = consumer.links.flatMap((entry, index): ResolvedLink[] => {
    const { to, ...options } = typeof entry === "string" ? { to: entry } : entry;
    const path = ["links", index, ...(typeof entry === "string" ? [] : ["to"])];
    const [, kind, name = to] = /^([a-z]+):(.*)$/.exec(to) ?? [];
    const [found, ...rest] = meanings(name, kind, called(name, candidates).filter(isOther));
    if (found && rest.length === 0) {
      problems.push(...checkAccess(index, options, found[0]?.member !== undefined));
      return found.map((candidate) => {
        const prefix = prefixOf(name, options, found.length > 1 ? candidate.member : undefined);
        const { variables } = candidate;
        return { ...options, index, kind: candidate.kind, id: idOf(candidate), prefix, variables, candidate };
      });
    }
    if (found) {
      const choices = [found, ...rest].flat().map(idOf).join(", ");
      problems.push({ path, message: `"${to}" is ambiguous (it may mean: ${choices})`, fix: "write one of those" });
    } else if (name === consumer.name) {
      problems.push({ path, message: "a service cannot link to itself", fix: "remove the link" });
    } else if (kind === undefined && services.includes(name)) {
      const fix = "give it a database, a bucket or an endpoint, or remove the link";
      problems.push({ path, message: `the service "${name}" offers nothing to link to`, fix, missing: name });
    } else {
      const problem = dangling(path, kind ?? "service, database, bucket or secret", name, namesOf(kind));
      problems.push({ ...problem, missing: name.split("/")[0] });
    }
    return [];
  });
  return { links, problems: [...problems, ...checkClashes(links, consumer.variables)] };
}

/**
 * The problems of links that lead back to their own service. A service is released after those that it links to,
 * and after the one in `sources`, whose image it shares.
 */
export function checkCircles(
  name: string,
  linksOf: (service: string) => readonly ResolvedLink[],
  sources: ReadonlyMap<string, string | undefined>,
): Problem[] {
  const servicesOf = (links: readonly ResolvedLink[]): string[] =>
    links.flatMap(({ candidate }) => (candidate.section === "services" ? [candidate.entry] : []));
  /** The services that are known not to lead back. */
  const cleared = new Set<string>();
  return linksOf(name).flatMap((link) => {
    const reached = new Set(servicesOf([link]));
    for (const service of reached) {
      if (reached.has(name)) break;
      if (cleared.has(service)) continue;
      for (const next of [...servicesOf(linksOf(service)), sources.get(service) ?? service]) reached.add(next);
    }
    if (!reached.has(name)) {
      for (const service of reached) cleared.add(service);
      return [];
    }
    const message = `"${link.candidate.entry}" links back to "${name}", so neither could be released first`;
    return [{ path: ["links", link.index], message, fix: "remove one link, and use that service's public URL" }];
  });
}
