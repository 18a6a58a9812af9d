// The grants of one service's links, and what its container gets from them.
import * as pulumi from "@pulumi/pulumi";
import { type Problem, refuse, under } from "../../core/errors";
import { parse } from "../../core/issues";
import { digest } from "../../core/names";
import { isPlainObject } from "../../core/values";
import type { HostGroup } from "../group";
import type { GrantProps } from "../host/grant-provider";
import { HostStep } from "../host/step-resource";
import { type Placed, privateAddresses } from "../placement-resolve";
import type { Link, LinkSource, LinkTarget } from "./link";
import { linkOptions, type LinkOptions } from "./schema";
import { targetsOf } from "./targets";
import { checkAccess, checkClashes, namesOf, prefixOf } from "./variables-resolve";
import { LINK_FILES, type Linked } from "./workload";

export interface LinksArgs {
  /** How errors name the service. */
  subject: string;
  group: HostGroup;
  config: Placed & { environmentVars: object; env?: object };
  links: readonly Link[] | undefined;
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
      const full = member === undefined ? name : `${name}/${member}`;
      // A service that has one member lends it its name.
      const prefix = prefixOf(target === to ? full : name, options.value, targets.length > 1 ? member : undefined);
      return { ...options.value, index, prefix, id: `${kind}:${full}`, target };
    });
  }
  return [];
}

/** Declares, under `parent`, the credentials and firewall rules that let a service use what it links to. */
export function declareLinks(name: string, args: LinksArgs, parent: pulumi.Resource): Linked {
  const { subject, group, config, links = [] } = args;
  if (!Array.isArray(links)) refuse(subject, [{ path: ["links"], message: "must be a list", fix: "write it as one" }]);
  const problems: Problem[] = [];
  const wanted = links.flatMap((link, index) => expand(link, index, group, problems));
  const unnamed = wanted.map((link) => ({ ...link, kind: link.target.kind, variables: [] }));
  refuse(subject, [...problems, ...checkClashes(unnamed, [])]);

  const granted = unnamed.map((link) => {
    const { target, access } = link;
    const stem = [target.name, ...(target.member === undefined ? [] : [target.member])].join(".");
    const key = `${target.kind}-${digest(link.id).slice(0, 12)}`;
    const caFile = `${LINK_FILES}/${key}.crt`;
    const { hosts = [], port = 0 } = target.listener ?? {};
    const rule = { grant: `link-${config.name}-${key}`, port, sources: privateAddresses(config) };
    const rules = hosts.map(
      (host, index) => new HostStep<GrantProps>("HostGrant", `${name}-link-${stem}-${index}`, host, rule, { parent }),
    );
    const grant = target.grant({ service: config.name, name: `${name}-link-${stem}`, parent, access, caFile });
    // The release takes the variables, so it waits for whatever they wait for.
    const open = pulumi.all(rules.map(({ urn }) => urn));
    return { ...link, grant, caFile, open, variables: Object.keys(grant.variables) };
  });
  refuse(subject, checkClashes(granted, Object.keys({ ...config.environmentVars, ...config.env })));

  const variables = granted.flatMap((link) =>
    Object.entries(link.grant.variables).flatMap(([variable, value]) => {
      const ready = pulumi.all([value, link.open]).apply(([text]) => text);
      return namesOf(link, variable, granted).map((full) => [full, ready] as const);
    }),
  );
  const files = granted.flatMap(({ grant: { ca }, caFile }) => (ca === undefined ? [] : [[caFile, ca] as const]));
  return { variables: Object.fromEntries(variables), files: Object.fromEntries(files) };
}
