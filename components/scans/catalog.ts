// The types, parsers, hooks and rules that a program declares, and the scans that find them by cluster and namespace.
import * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../core/errors";
import { type Cluster, Declarations } from "../core/kubernetes/cluster";
import { isPending } from "../core/pulumi/outputs";
import { canonicalJson } from "../core/values";
import type { Catalog, ScanModel } from "./model";
import { planScan } from "./plan";
import type { ScanSpec } from "./schema";

/** A component, and where its names count. */
interface Member extends Pick<ScanSpec, "namespace" | "backend"> {
  cluster: Cluster;
  /** How errors name it. */
  subject: string;
}

interface Entry extends Member {
  list: keyof Catalog;
  model: pulumi.Output<object>;
  /** What a scan that uses it must wait for. */
  resources: pulumi.Resource[];
}

/** A scan that has taken its catalog. */
interface Reader extends Member {
  scan: object;
  catalog: pulumi.Output<Catalog>;
}

const entries = new Declarations<Entry>();
const readers = new Declarations<Reader>();

/** A namespace that is still unknown might be any. The two are compared once they are known. */
const mayShare = (a: Member, b: Member): boolean =>
  a.backend === b.backend &&
  (a.namespace === b.namespace || typeof a.namespace !== "string" || typeof b.namespace !== "string");

/** After all the code that waits for nothing outside the process, so that no race decides what a scan finds. */
const afterDeclarations = (): Promise<void> => Promise.resolve().then(() => new Promise((go) => process.nextTick(go)));

/** An entry that comes too late for a scan is refused, unless the scan would be the same with it. */
function refuseIfMissed(entry: Entry, reader: Reader): void {
  const { list } = entry;
  const missed = (): never => {
    throw new CroftError(
      `${entry.subject} is declared too late for ${reader.subject}, which would run without it.\n` +
        "    fix: declare it before the scan, or with no await or apply in between: its arguments take promises and outputs",
    );
  };
  const compare = ([scan, catalog, model]: [unknown, Catalog, object]): void => {
    const planWith = (known: Catalog): string => canonicalJson(planScan(scan as ScanModel, known));
    if (planWith(catalog) !== planWith({ ...catalog, [list]: [...catalog[list], model] })) missed();
  };
  const check = ([own, theirs]: readonly unknown[]): void => {
    if (own !== theirs) return;
    // A hook is part of every scan, so there is no need to wait for values that a first preview lacks.
    if (list === "hooks") missed();
    pulumi.all([reader.scan, reader.catalog, entry.model]).apply(compare);
  };
  const namespaces = [entry.namespace, reader.namespace];
  if (isPending(namespaces)) pulumi.all(namespaces).apply(check);
  else check(namespaces);
}

export function enterInCatalog(entry: Entry): void {
  entries.of(entry.cluster).push(entry);
  for (const reader of readers.of(entry.cluster)) if (mayShare(entry, reader)) refuseIfMissed(entry, reader);
}

/**
 * What the program declares in a scan's cluster and namespace and for its backend, whether before the scan or after it,
 * and the resources that the scan must wait for. `scan` holds its arguments.
 */
export function readCatalog(
  member: Member,
  scan: object,
): { catalog: pulumi.Output<Catalog>; needed: Promise<pulumi.Resource[]> } {
  const [declared, finished] = [entries.of(member.cluster), readers.of(member.cluster)];
  const found: Promise<Entry[]> = afterDeclarations().then(() => {
    finished.push({ ...member, scan, catalog });
    return declared.filter((entry) => mayShare(entry, member));
  });
  const plain = found.then((all) => all.map(({ list, namespace, model }) => ({ list, namespace, model })));
  const catalog = pulumi.all([member.namespace, pulumi.output(plain)]).apply(([own, all]) => {
    const of = (list: keyof Catalog): object[] =>
      all.filter((entry) => entry.list === list && entry.namespace === own).map(({ model }) => model);
    return { types: of("types"), parsers: of("parsers"), hooks: of("hooks"), rules: of("rules") } as Catalog;
  });
  return { catalog, needed: found.then((all) => all.flatMap(({ resources }) => resources)) };
}
