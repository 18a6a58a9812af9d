// The grants of one service's links, and what its container gets from them.
import type * as pulumi from "@pulumi/pulumi";
import { type Problem, refuse, under } from "../../core/errors";
import { digest } from "../../core/names";
import { after } from "../../core/pulumi/outputs";
import { parse } from "../../core/schema/issues";
import { isPlainObject, mapValues } from "../../core/values";
import type { HostGroup } from "../../hosts/group";
import { originalName, type Placed } from "../../hosts/placement";
import type { Consumer, Grant, Link, LinkSource, LinkTarget } from "./link";
import { openPort } from "./ports";
import { linkOptions, type LinkOptions } from "./schema";
import { targetsOf } from "./targets";
import { checkAccess, checkClashes, namesOf, prefixOf } from "./variables";
import { LINK_FILES, type Linked } from "./workload";

export interface LinksArgs {
  /** How errors name the service. */
  subject: string;
  group: HostGroup;
  config: Placed & { environmentVars: object };
  links: readonly Link[] | undefined;
  /** Those of the service that this one shares with. One of its own to the same thing takes precedence. */
  shared?: readonly Link[];
  releases: Consumer["releases"];
}

interface Wanted extends LinkOptions {
  index: number;
  prefix: string;
  id: string;
  target: LinkTarget;
}

const NOT_LINKABLE = {
  message: "must be a service, one of its databases or buckets, an S3Bucket or a GeneratedSecret",
  fix: "pass the component itself: names work only in a config",
};

function expand(link: Link, index: number, group: HostGroup, problems: Problem[]): Wanted[] {
  const path = ["links", index];
  const { to, ...given } = isPlainObject(link) && "to" in link ? link : { to: link };
  const options = parse(linkOptions, given);
  const targets = targetsOf(to as LinkSource);
  if (!options.ok) problems.push(...under(path, options.problems));
  else if (!targets) problems.push({ path, ...NOT_LINKABLE });
  else if (targets.length === 0) {
    problems.push({ path, message: "offers nothing to link to", fix: "give it a database, a bucket or an endpoint" });
  } else if (targets.some(({ listener }) => listener && listener.group !== group)) {
    problems.push({ path, message: "is on another private network", fix: "give both services the same group" });
  } else {
    problems.push(...checkAccess(index, options.value, targets[0]?.member !== undefined));
    return targets.map((target) => {
      const { kind, name, member } = target;
      const withMember = (service: string): string => (member === undefined ? service : `${service}/${member}`);
      // A service that has one member lends it its name.
      const prefix = prefixOf(
        target === to ? withMember(name) : name,
        options.value,
        targets.length > 1 ? member : undefined,
      );
      return { ...options.value, index, prefix, id: `${kind}:${withMember(originalName(target))}`, target };
    });
  }
  return [];
}

/** A second user, where the link's own is no admin of its database. The app never gets its password. */
function asAdmin(target: LinkTarget, consumer: Consumer): Grant | undefined {
  const { service, name, access = "admin" } = consumer;
  if (target.kind !== "database" || access === "admin") return undefined;
  return target.grant({ ...consumer, service: `${service}:release`, name: `${name}-as-admin`, access: "admin" });
}

/** Declares, under `parent`, the credentials and firewall rules that let a service use what it links to. */
export function declareLinks(name: string, args: LinksArgs, parent: pulumi.Resource): Linked {
  const { subject, group, config, links = [], shared = [], releases } = args;
  if (!Array.isArray(links)) refuse(subject, [{ path: ["links"], message: "must be a list", fix: "write it as one" }]);
  const problems: Problem[] = [];
  const own = links.flatMap((link, index) => expand(link, index, group, problems));
  const inherited = shared.flatMap((link, index) => expand(link, links.length + index, group, problems));
  const wanted = [...inherited.filter(({ id }) => !own.some((link) => link.id === id)), ...own];
  const unnamed = wanted.map((link) => ({ ...link, kind: link.target.kind, variables: [] }));
  refuse(subject, [...problems, ...checkClashes(unnamed, [])]);

  const granted = unnamed.map((link) => {
    const { target, access } = link;
    const stem = [originalName(target), ...(target.member === undefined ? [] : [target.member])].join(".");
    const key = `${target.kind}-${digest(link.id).slice(0, 12)}`;
    const caFile = `${LINK_FILES}/${key}.crt`;
    const rules = openPort(`${name}-link-${stem}`, `link-${originalName(config)}-${key}`, args, target, parent);
    const consumer = { service: originalName(config), name: `${name}-link-${stem}`, parent, access, caFile, releases };
    const grant = target.grant(consumer);
    return { ...link, consumer, grant, caFile, rules, variables: Object.keys(grant.variables) };
  });
  refuse(subject, checkClashes(granted, Object.keys(config.environmentVars)));

  type Granted = (typeof granted)[number];
  const named = (valuesOf: (link: Granted) => Grant["variables"]): Linked["variables"] =>
    Object.fromEntries(
      granted.flatMap((link) =>
        Object.entries(valuesOf(link)).flatMap(([variable, value]) =>
          namesOf(link, variable, granted).map((full) => [full, value] as const),
        ),
      ),
    );
  // The release takes the variables, so it waits for whatever they wait for.
  const onceOpen = ({ rules }: Granted, { variables }: Grant): Grant["variables"] =>
    mapValues(variables, (value) => (rules.length > 0 ? after(rules, value) : value));
  const files = granted.flatMap(({ grant: { ca }, caFile }) => (ca === undefined ? [] : [[caFile, ca] as const]));
  return {
    variables: named((link) => onceOpen(link, link.grant)),
    forRelease: () =>
      named((link) => link.grant.early ?? onceOpen(link, asAdmin(link.target, link.consumer) ?? link.grant)),
    ids: granted.map(({ id }) => id),
    files: Object.fromEntries(files),
    // A link's variables name the first host alone.
    ports: granted.flatMap(({ target: { name: service, listener }, rules }) => {
      const address = listener?.hosts[0]?.privateAddress;
      const port = listener?.ports ? listener.ports.find(({ protocol }) => protocol !== "udp")?.port : listener?.port;
      return address && port ? [after(rules, { service, address, port })] : [];
    }),
  };
}
