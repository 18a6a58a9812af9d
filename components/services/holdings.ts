// The changes to services, and to their databases and buckets, that would delete data or leave it behind.
import { both, checkScope, type Holdings, IF_NO_RENAME, only, quoted, type Refusal } from "../core/pulumi/holdings";
import { bareMove, LIFT_PROTECTION, MOVING_DOC } from "../hosts/moves";
import type { HeldHosts } from "../hosts/placement";

/** A database or bucket in a service. */
export interface HeldMember {
  kind: "database" | "bucket";
  /** The service's id. */
  service: string;
  name: string;
  renamedFrom?: string;
  locale?: string;
}

export interface HeldCluster {
  server: string;
  majorVersion: number;
  upgradeFrom?: number;
  protected: boolean;
}

const protectedParts = ({ parts }: HeldHosts): string[] => Object.keys(parts).filter((part) => parts[part]);

const list = (parts: readonly string[]): string => new Intl.ListFormat("en-GB").format(parts);

const kindOf = ({ type }: HeldHosts): string => (type === "Server" ? "server" : "service");
const placeOf = ({ on, id }: HeldHosts): string => on ?? id;

function renamed(old: HeldHosts, successors: readonly HeldHosts[]): Refusal {
  const [{ id, name }, kind] = [old, kindOf(old)];
  const [first] = successors.filter((one) => one.id !== one.name);
  const cause =
    (first && ` It has "renamedFrom: ${first.id}", but no ${kind} with data was deployed under that name.`) ||
    (successors.some((one) => one.name === name) && ` Its renamedFrom was removed, which makes it a new ${kind}.`);
  return {
    message: `The ${kind} "${name}" would be removed ${old.on ? "and leave its data behind" : "with its data"}, and ${quoted(successors)} would start with no data.${cause || ""}`,
    fix: `to keep its data under another name, give it "renamedFrom: ${id}", and leave that in place. ${IF_NO_RENAME}`,
  };
}

function removed(old: HeldHosts): Refusal {
  const save = old.stateless
    ? ""
    : " Save any data that you still need, such as with croft backup now or croft db export.";
  return {
    message: `Removing the ${kindOf(old)} "${old.name}" would delete ${list(protectedParts(old))}, which are protected.`,
    fix: `put it back with "protect: false", and run pulumi up.${save} Then remove it, and run pulumi up again`,
  };
}

function checkMove(old: HeldHosts, wanted: HeldHosts): Refusal[] {
  const [from, to, isProtected] = [placeOf(old), placeOf(wanted), protectedParts(old).length > 0];
  if (old.instances > 1) {
    const message = `Each instance of "${wanted.name}" has data of its own, and only one can move to "${to}".`;
    return [{ message, fix: `first run pulumi up with "instances: 1". ${MOVING_DOC}` }];
  }
  // The last move may have failed. The release then knows that to go back is no move.
  const isMeant = wanted.movedFrom === from || old.movedFrom === to;
  if (!isMeant) return [bareMove(wanted.name, from, to, isProtected)];
  const message = `The move of "${wanted.name}" would end by deleting ${list(protectedParts(old))}, which are protected.`;
  return isProtected ? [{ message, fix: `${LIFT_PROTECTION}. Then make this change` }] : [];
}

function checkChange(old: HeldHosts, wanted: HeldHosts): Refusal[] {
  const scope = checkScope(old.scope, wanted.scope);
  if (scope.length > 0) return old.stateless ? [] : scope;
  const hasData = !old.stateless && !wanted.stateless;
  if (hasData && old.type === wanted.type && placeOf(old) !== placeOf(wanted)) return checkMove(old, wanted);
  if (!old.stateless && old.on && old.type !== wanted.type) {
    const message = `A service of another type would take over the folders that hold the data of the service "${old.name}".`;
    return [{ message, fix: "give the new service another name" }];
  }
  const lost = protectedParts(old).filter((part) => old.type !== wanted.type || !Object.hasOwn(wanted.parts, part));
  if (lost.length === 0) return [];
  const change =
    (old.type !== wanted.type && "Changing the type") ||
    (wanted.stateless && !old.stateless && "Making it stateless") ||
    (wanted.instances < old.instances && "Reducing the instances") ||
    "The change to its volumes or backups";
  return [
    {
      message: `${change} would delete protected resources of the ${kindOf(old)} "${wanted.name}": ${list(lost)}.`,
      fix: `undo the change. To go ahead, first run pulumi up with only "protect: false" added to the ${kindOf(old)}, and then make the change`,
    },
  ];
}

export function checkServices(olds: Holdings<HeldHosts>, news: Holdings<HeldHosts>): Refusal[] {
  const added = only(news, olds).filter(({ stateless }) => !stateless);
  const gone = only(olds, news).flatMap((old) => {
    const successors = added.filter(({ type }) => type === old.type);
    if (!old.stateless && successors.length > 0) return [renamed(old, successors)];
    return protectedParts(old).length > 0 ? [removed(old)] : [];
  });
  return [...gone, ...both(olds, news).flatMap((pair) => checkChange(...pair))];
}

/** A database's indexes are built in its sort order, so PostgreSQL cannot change that. */
export function checkLocale(database: string, has: string | undefined, wanted: string | undefined): Refusal[] {
  if (has?.toLowerCase() === wanted?.toLowerCase()) return [];
  const named = (locale: string | undefined): string => (locale ? `the locale ${locale}` : "no locale");
  return [
    {
      message: `The database "${database}" was created with ${named(has)}, and cannot change its sort order to have ${named(wanted)}.`,
      fix:
        `${has ? `set locale back to ${has}` : "remove locale"}. For the other order, add a new database with ${named(wanted)}, ` +
        "run pulumi up, copy the data with croft db export and croft db import, and link to the new one",
    },
  ];
}

export function checkMembers(olds: Holdings<HeldMember>, news: Holdings<HeldMember>): Refusal[] {
  const added = only(news, olds);
  const isFormer = (one: HeldMember, { kind, service, renamedFrom }: HeldMember): boolean =>
    one.kind === kind && one.service === service && one.name === renamedFrom;
  const empty = added.filter((one) => !Object.values(olds).some((old) => isFormer(old, one)));
  return only(olds, news).flatMap((old) => {
    const { kind, service, name } = old;
    const heir = added.find((one) => isFormer(old, one));
    if (heir) return checkLocale(heir.name, old.locale, heir.locale);
    const successors = empty.filter((one) => one.kind === kind && (one.service === service || one.name === name));
    if (successors.length === 0) return [];
    const way =
      kind === "database" && successors.some((one) => one.service === service)
        ? `to rename it and keep its data, give it "renamedFrom: ${name}". ${IF_NO_RENAME}`
        : `add the new one and run pulumi up, copy the data to it, and then remove "${name}"`;
    const message = `The ${kind} "${name}" of "${service}" would be removed, and ${quoted(successors)} would start empty.`;
    return [{ message, fix: way }];
  });
}

/** The refusal, if any, to run this version on the data of another. */
export function checkMajorVersion(
  old: number,
  { server, majorVersion, upgradeFrom }: Omit<HeldCluster, "protected">,
): Refusal[] {
  if (majorVersion === old || upgradeFrom === old) return [];
  const holds = `majorVersion is ${majorVersion}, but ${server} holds the data of PostgreSQL ${old}`;
  return majorVersion > old
    ? [{ message: holds, fix: `set it back to ${old}; or, to upgrade the data, set upgradeFrom: ${old}` }]
    : [
        {
          message: `${holds}, which cannot be downgraded`,
          fix: `set it back to ${old}; or declare a second service, and use croft db export and croft db import`,
        },
      ];
}

/**
 * An inventory is stored before the release, which may fail. So the data may still have the version in `upgradeFrom`, or
 * never have been made. Where this passes, the cluster's own step and the host still refuse.
 */
export function checkClusters(olds: Holdings<HeldCluster>, news: Holdings<HeldCluster>): Refusal[] {
  return both(olds, news).flatMap(([old, wanted]) => {
    if (!wanted.protected || checkMajorVersion(old.upgradeFrom ?? old.majorVersion, wanted).length === 0) return [];
    const fix = '. If it has never started, set "protect: false" for one pulumi up';
    return checkMajorVersion(old.majorVersion, wanted).map((refusal) => ({ ...refusal, fix: refusal.fix + fix }));
  });
}
