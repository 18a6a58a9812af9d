// What a scan's runs need of a namespace's catalog, and what is wrong with the two together.
import { milliseconds, seconds } from "../core/duration";
import type { Problem } from "../core/errors";
import { dangling } from "../core/schema/suggest";
import { compact } from "../core/values";
import { domainOf, rangeOf } from "./cascades/scope-limiter";
import { chosenRules } from "./cascades/selectors";
import { exposureOf, exposureParameters } from "./exposure";
import type { Catalog, Plan, RuleModel, ScanModel, Target, TypeModel } from "./model";
import { cronFor } from "./native/cron";
import { NMAP_XML, parserImage, PRESET_NAMES, typePreset, withPreset } from "./presets";

export function targetOf(scan: ScanModel): Target {
  const { scanType = "nmap", labels, annotations, affinity, tolerations, nodeSelector, resources } = scan;
  const { env, volumes, volumeMounts, initContainers, hookSelector } = scan;
  const [parameters = scan.parameters] = exposureParameters(scan);
  return compact({
    ...{ scanType, parameters, labels, annotations, affinity, tolerations, nodeSelector, resources },
    ...{ env, volumes, volumeMounts, initContainers, hookSelector },
  });
}

/** A declared type with its preset filled in, or else a ready-made one. */
export function findType(name: string, { types }: Pick<Catalog, "types">): TypeModel | undefined {
  const declared = types.find((type) => type.name === name);
  return declared || typePreset(name) ? withPreset<TypeModel>(declared ?? { name }) : undefined;
}

const isTemplate = ({ scanSpec }: RuleModel): boolean => scanSpec.scanType.includes("{{");

export function planScan(scan: ScanModel, catalog: Catalog): Plan {
  const target = targetOf(scan);
  const [, parameters] = exposureParameters(scan);
  const rules = chosenRules(scan.cascades, catalog.rules);
  const names = [
    target.scanType,
    ...rules.flatMap((rule) => (isTemplate(rule) ? catalog.types.map(({ name }) => name) : [rule.scanSpec.scanType])),
  ];
  const types = [...new Set(names)].flatMap((name) => findType(name, catalog) ?? []);
  const parsers = [...new Set(types.flatMap(({ results }) => results?.type ?? []))].flatMap((name) => {
    const declared = catalog.parsers.find((parser) => parser.name === name);
    const image = declared?.image ?? (name === NMAP_XML ? undefined : parserImage(name));
    return image || name === NMAP_XML ? [compact({ ...declared, name, image })] : [];
  });
  return compact({
    ...{ name: scan.name, target, cascades: scan.cascades, exposure: exposureOf(scan) },
    ipv6Target: parameters && { ...target, parameters },
    ...{ types, parsers, hooks: catalog.hooks, rules },
    timeout: seconds(scan.timeout ?? "24h"),
    pendingTimeout: seconds(scan.pendingTimeout ?? "10m"),
  });
}

const isRequired = (key: string, fix: string): Problem => ({ path: [key], message: "is required", fix, missing: key });

export function checkType(type: { name: string; preset?: string }): Problem[] {
  const whole = withPreset(type);
  const missing = (["image", "command", "results"] as const).filter((key) => whole[key] === undefined);
  return missing.map((key) => isRequired(key, `add it, or name a preset: ${PRESET_NAMES.join(", ")}`));
}

export function checkParser({ name, image }: { name: string; image?: unknown }): Problem[] {
  return (image ?? parserImage(name)) ? [] : [isRequired("image", "add it")];
}

function checkScope({ cascades, annotations = {} }: ScanModel): Problem[] {
  return (["allOf", "anyOf", "noneOf"] as const).flatMap((list) =>
    (cascades?.scopeLimiter?.[list] ?? []).flatMap(({ key, operator }, index): Problem[] => {
      const path = ["cascades", "scopeLimiter", list, index, "key"];
      const scope: unknown = annotations[key];
      if (scope === undefined)
        return [{ path, message: `the scan has no annotation ${key}`, fix: "add it under annotations" }];
      if (typeof scope !== "string") return [];
      const wanted =
        (operator.endsWith("CIDR") && !rangeOf(scope) && "one range") ||
        (operator.endsWith("Of") && !domainOf(scope) && "one domain");
      return wanted
        ? [{ path, message: `the annotation is "${scope}", but ${operator} needs ${wanted}`, fix: "correct it" }]
        : [];
    }),
  );
}

/** The problems on either backend. Values may still be unknown. */
export function checkCascades(scan: ScanModel, { rules }: Catalog): Problem[] {
  const known = rules.map(({ name }) => name);
  const unknown = (scan.cascades?.rules ?? []).flatMap((name, index) =>
    known.includes(name) ? [] : [dangling(["cascades", "rules", index], "rule", name, known)],
  );
  return [...unknown, ...checkScope(scan)];
}

/** The problems of a scan on the native backend. Values may still be unknown. */
export function checkNative(scan: ScanModel, catalog: Catalog): Problem[] {
  const known = [...new Set([...catalog.types.map(({ name }) => name), ...PRESET_NAMES])];
  const checkUse = (path: string[], name: unknown, user: string): Problem[] => {
    if (typeof name !== "string") return [];
    const type = findType(name, catalog);
    if (!type) {
      const problem = dangling(path, "scan type", name, known);
      return [{ ...problem, message: user + problem.message }];
    }
    const parser = type.results?.type;
    if (!parser || parserImage(parser) || catalog.parsers.some((it) => it.name === parser)) return [];
    const message = `${user}the scan type "${name}" has no parser`;
    return [{ path, message, fix: `declare one named "${parser}"`, missing: parser }];
  };
  const { scanType = "nmap", interval } = scan;
  const problems = [
    ...checkUse(["scanType"], scanType, ""),
    ...chosenRules(scan.cascades, catalog.rules)
      .filter((rule) => !isTemplate(rule))
      .flatMap(({ name, scanSpec }) => checkUse(["cascades"], scanSpec.scanType, `for the rule "${name}", `)),
  ];
  if (interval !== undefined && !cronFor(milliseconds(interval))) {
    const message = `got "${interval}", but must divide an hour into minutes or a day into hours, or be 1d or 7d`;
    problems.push({ path: ["interval"], message, fix: "use such an interval, or a schedule" });
  }
  if (scan.exposureOf && (findType(String(scanType), catalog)?.results?.type ?? NMAP_XML) !== NMAP_XML) {
    problems.push({ path: ["scanType"], message: "exposureOf needs nmap", fix: "remove this key" });
  }
  const resolved = scan.exposureOf?.every(({ addresses }) => Array.isArray(addresses));
  if (resolved && exposureParameters(scan).length === 0) {
    problems.push({
      path: ["exposureOf"],
      message: "has no address to scan",
      fix: "add an address of one of the ipFamilies",
    });
  }
  return problems;
}
