// Which scans follow from one scan's findings.
import { canonicalJson, compact, isPlainObject, mapValues } from "../../core/values";
import { deriveGuid } from "../../guid/derive";
import type { Decision, Plan, RawFinding, RuleModel, ScanObject, ScanRecord, Target } from "../model";
import { layersOf, resolveScheduling } from "../scheduling";
import { render, Unusable, type Use } from "./mustache";
import type { Matches } from "./schema";
import { scopeFault } from "./scope-limiter";
import { SCOPE_PREFIX } from "./syntax";

export const LIMITS = { maxDepth: 3, maxFanOut: 25, maxScans: 100, concurrency: 3 } as const;

function isLike(text: string, pattern: string): boolean {
  if (pattern.startsWith("!")) return !isLike(text, pattern.slice(1));
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === pattern;
  let at = text.startsWith(first) ? first.length : Infinity;
  for (const part of rest) at = text.includes(part, at) ? text.indexOf(part, at) + part.length : Infinity;
  return at + last.length <= text.length && text.endsWith(last);
}

function fits(value: unknown, wanted: unknown): boolean {
  if (typeof wanted === "string") return typeof value === "string" && (value === wanted || isLike(value, wanted));
  if (Array.isArray(wanted))
    return Array.isArray(value) && wanted.every((one) => value.some((item) => fits(item, one)));
  if (!isPlainObject(wanted)) return value === wanted;
  return isPlainObject(value) && Object.entries(compact(wanted)).every(([key, part]) => fits(value[key], part));
}

export const isMatch = ({ anyOf }: Matches, finding: RawFinding): boolean => anyOf.some((one) => fits(finding, one));

/** A rule's own part of a scan, with the finding filled in. */
function fill(rule: RuleModel, finding: RawFinding, scan: ScanObject): Target {
  const as = (use: Use) => (text: string) => render(text, finding, scan, use);
  const { scanType, parameters = [], env = {}, initContainers = [], ...rest } = rule.scanSpec;
  const container = (given: Record<string, unknown>): Record<string, unknown> => {
    const { command, args, env } = given as { command?: string[]; args?: string[]; env?: { value?: string }[] };
    return compact({
      ...given,
      command: command?.map(as("command")),
      args: args?.map(as("command")),
      env: env?.map((entry) => (entry.value ? { ...entry, value: as("text")(entry.value) } : entry)),
    });
  };
  return {
    ...rest,
    scanType: as("argument")(scanType),
    parameters: parameters.map(as("argument")),
    env: mapValues(env, (value) => (typeof value === "string" ? as("text")(value) : value)),
    initContainers: initContainers.map(container),
    labels: mapValues(rule.scanLabels ?? {}, as("text")),
    annotations: mapValues(rule.scanAnnotations ?? {}, as("text")),
  };
}

/**
 * A rule's part on top of what is inherited. Variables, volumes and the hook selector come from the run's first scan
 * alone, so that those of a rule end with the scan that it starts.
 */
export function inherit(
  { target: first, cascades }: Pick<Plan, "target" | "cascades">,
  parent: Target,
  own: Target,
): Target {
  const { inheritLabels = true, inheritAnnotations = true, inheritEnv, inheritVolumes } = cascades ?? {};
  const annotations = Object.entries(parent.annotations ?? {}).filter(
    ([key]) => inheritAnnotations || key.startsWith(SCOPE_PREFIX),
  );
  const joined = <T>(inherited: boolean | undefined, general: T[] = [], specific: T[] = []): T[] => [
    ...(inherited ? general : []),
    ...specific,
  ];
  const hooks = cascades?.inheritHookSelector ? first.hookSelector : undefined;
  return compact({
    scanType: own.scanType,
    parameters: own.parameters,
    resources: own.resources,
    ...resolveScheduling(...layersOf(parent, [own], cascades)),
    nodeSelector: { ...parent.nodeSelector, ...own.nodeSelector },
    labels: { ...(inheritLabels && parent.labels), ...own.labels },
    annotations: { ...Object.fromEntries(annotations), ...own.annotations },
    env: { ...(inheritEnv && first.env), ...own.env },
    volumes: joined(inheritVolumes, first.volumes, own.volumes),
    volumeMounts: joined(inheritVolumes, first.volumeMounts, own.volumeMounts),
    initContainers: joined(cascades?.inheritInitContainers, parent.initContainers, own.initContainers),
    hookSelector: {
      matchLabels: { ...hooks?.matchLabels, ...own.hookSelector?.matchLabels },
      matchExpressions: joined(true, hooks?.matchExpressions, own.hookSelector?.matchExpressions),
    },
  }) as Target;
}

/** Equal for two scans that would do the same. */
function workOf({ scanType, parameters = [], env = {}, initContainers = [] }: Target): string {
  return canonicalJson([scanType, parameters, env, initContainers]);
}

export type Child = Pick<ScanRecord, "id" | "parent" | "chain" | "target">;

export interface Source {
  record: Pick<ScanRecord, "id" | "chain" | "target">;
  object: ScanObject;
  findings: readonly RawFinding[];
}

/** Applies the plan's rules. `existing` are the run's scans so far. */
export function cascade(
  plan: Plan,
  { record, object, findings }: Source,
  existing: readonly Target[],
): { children: Child[]; decisions: Decision[] } {
  const { maxDepth, maxFanOut, maxScans } = { ...LIMITS, ...compact(plan.cascades ?? {}) };
  const aliases = plan.parsers.find(({ name }) => name === object.status.rawResultType)?.scopeLimiterAliases;
  const scope = { limiter: plan.cascades?.scopeLimiter, annotations: plan.target.annotations, aliases };
  const known = new Set(existing.map(workOf));
  const children: Child[] = [];

  /** The scan to start, or why there is none. */
  function consider(rule: RuleModel, finding: RawFinding): Child | string {
    if (record.chain.includes(rule.name)) return "the rule led to this scan, and would loop";
    if (record.chain.length >= maxDepth) return `maxDepth is ${maxDepth}`;
    const fault = scopeFault(finding, scope);
    if (fault) return fault;
    const target = inherit(plan, record.target, fill(rule, finding, object));
    if (!plan.types.some(({ name }) => name === target.scanType)) return "it names a scan type that is not declared";
    if (known.has(workOf(target))) return "the run has the same scan already";
    if (children.length >= maxFanOut) return `maxFanOut is ${maxFanOut}`;
    if (existing.length + children.length >= maxScans) return `maxScans is ${maxScans}`;
    known.add(workOf(target));
    const id = deriveGuid(record.id, rule.name, workOf(target));
    return { id, parent: record.id, chain: [...record.chain, rule.name], target };
  }

  const decisions = plan.rules.map((rule) => {
    const decision: Decision = { rule: rule.name, started: [], skipped: {} };
    const matching = findings.filter((finding) => isMatch(rule.matches, finding));
    if (matching.length === 0) decision.skipped["no finding matches"] = findings.length;
    for (const finding of matching) {
      let outcome: Child | string;
      try {
        outcome = consider(rule, finding);
      } catch (error) {
        if (!(error instanceof Unusable)) throw error;
        outcome = error.message;
      }
      if (typeof outcome === "string") decision.skipped[outcome] = (decision.skipped[outcome] ?? 0) + 1;
      else {
        children.push(outcome);
        decision.started.push(outcome.id);
      }
    }
    return decision;
  });
  return { children, decisions };
}
