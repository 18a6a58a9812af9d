// The specs of secureCodeBox's custom resources, and where its operator would depart from what they say.
import { seconds } from "../../core/duration";
import { toLabel } from "../../core/names";
import { compact, mapValues } from "../../core/values";
import type { Cascades } from "../cascades/schema";
import { chosenRules, selects } from "../cascades/selectors";
import type { HookModel, ParserModel, RuleModel, ScanModel, Target, TypeModel } from "../model";
import { targetOf } from "../plan";
import { asLabel, envList, literal, nonEmpty, POD_USER, scannerUser, SCRATCH } from "../pods";
import { parserImage, WEBHOOK_IMAGE, withPreset } from "../presets";
import { resolveScheduling } from "../scheduling";

export const RULE_API_VERSION = "cascading.securecodebox.io/v1";
/** Each rule bears its name as this label, as the operator chooses rules by label alone. */
export const RULE_LABEL = "croft/rule";

/**
 * The operator drops an empty list of tolerations when it saves a scan, and then falls back to the templates'. This
 * one tolerates a taint that no node has, so it clears them all the same.
 */
export const NO_TOLERATIONS = [{ key: "croft/no-tolerations", operator: "Exists", effect: "NoSchedule" }];

export function scanTypeSpec(given: TypeModel): object {
  const type = withPreset(given);
  const { name, image, imagePullPolicy, resources, nodeSelector, imagePullSecrets, serviceAccountName } = type;
  const user = scannerUser(type, type.volumeMounts);
  const env = { ...user.env, ...type.env };
  const scratch = type.volumeMounts?.some(({ mountPath }) => mountPath === SCRATCH.mount.mountPath) ? [] : [SCRATCH];
  const container = nonEmpty({
    ...{ name: toLabel(name), image, imagePullPolicy, resources, env: envList(env) },
    command: type.command?.map((word) => literal(word, env)),
    volumeMounts: [...(type.volumeMounts ?? []), ...scratch.map(({ mount }) => mount)],
    securityContext: user.securityContext,
  });
  const pod = nonEmpty({
    ...{ restartPolicy: "OnFailure", nodeSelector, imagePullSecrets, serviceAccountName, ...resolveScheduling(type) },
    securityContext: { ...POD_USER, ...type.podSecurityContext },
    initContainers: type.initContainers,
    containers: [container],
    volumes: [...(type.volumes ?? []), ...scratch.map(({ volume }) => volume)],
  });
  const job = compact({
    backoffLimit: type.retries ?? 3,
    activeDeadlineSeconds: type.timeout && seconds(type.timeout),
  });
  return { extractResults: type.results, jobTemplate: { spec: { ...job, template: { spec: pod } } } };
}

/** What the operator takes as it is, of a parser, a hook and a scan alike. */
function podSettings(given: ParserModel | HookModel | Target): object {
  const { env, volumes, volumeMounts, nodeSelector, resources } = given;
  return nonEmpty({ env: envList(env), volumes, volumeMounts, nodeSelector, resources });
}

function definition(template: ParserModel | HookModel): object {
  const { imagePullPolicy, imagePullSecrets } = template;
  return nonEmpty({ imagePullPolicy, imagePullSecrets, ...podSettings(template), ...resolveScheduling(template) });
}

export function parseDefinitionSpec(parser: ParserModel): object {
  const { name, image = parserImage(name), contentType, scopeLimiterAliases } = parser;
  return compact({ image, contentType, scopeLimiterAliases, ...definition(parser) });
}

export function hookSpec(hook: HookModel): object {
  const { image = WEBHOOK_IMAGE, type = "ReadOnly", priority, serviceAccountName } = hook;
  return compact({ image, type, priority, serviceAccountName, ...definition(hook) });
}

function targetSpec(target: Target, word: (text: string) => string): object {
  const { scanType, parameters = [], initContainers, hookSelector } = target;
  const { affinity, tolerations } = resolveScheduling(target);
  return compact({
    ...podSettings(target),
    ...nonEmpty({ initContainers, hookSelector }),
    scanType,
    parameters: parameters.map(word),
    affinity,
    tolerations: tolerations?.length === 0 ? NO_TOLERATIONS : tolerations,
  });
}

/** The operator would escape `{{x}}` for HTML, which corrupts a URL. */
const unescaped = (template: string): string => template.replace(/(?<!\{)\{\{(?![{#^/!&>=])([^{}]+)\}\}/g, "{{{$1}}}");

export function ruleSpec({ matches, scanSpec, scanLabels, scanAnnotations = {} }: RuleModel): object {
  const env = mapValues(scanSpec.env ?? {}, (value) => (typeof value === "string" ? unescaped(value) : value));
  const spec = targetSpec({ ...scanSpec, env }, (text) => unescaped(literal(text, env)));
  return {
    matches,
    scanSpec: spec,
    ...nonEmpty({ scanLabels, scanAnnotations: mapValues(scanAnnotations, unescaped) }),
  };
}

const setsTolerations = ({ scanSpec }: RuleModel): boolean => scanSpec.tolerations !== undefined;

function cascadesSpec(cascades: Cascades, chosen: readonly RuleModel[]): object {
  const { rules, maxDepth, maxFanOut, maxScans, concurrency, matchExpressions = [], ...rest } = cascades;
  // An empty list of values would be refused, and no rule has this name.
  const named = rules
    ? [{ key: RULE_LABEL, operator: "In", values: rules.length > 0 ? rules.map(asLabel) : ["-"] }]
    : [];
  // The operator adds a rule's tolerations to its parent's. Where every rule has its own, to inherit none is to replace.
  const replaces = chosen.length > 0 && chosen.every(setsTolerations);
  return compact({
    ...rest,
    ...nonEmpty({ matchExpressions: [...matchExpressions, ...named] }),
    ...(replaces && { inheritTolerations: false }),
  });
}

export function scanSpec(scan: ScanModel, rules: readonly RuleModel[] = []): object {
  const { schedule, interval, suspend, cascades } = scan;
  const spec = {
    ...targetSpec(targetOf(scan), (text) => literal(text, scan.env)),
    ...(cascades && { cascades: cascadesSpec(cascades, chosenRules(cascades, rules)) }),
  };
  if (schedule === undefined && interval === undefined) return compact({ ...spec, suspend });
  // The operator reads Go's durations, which have no days.
  return compact({
    schedule,
    interval: interval && `${seconds(interval)}s`,
    suspend,
    concurrencyPolicy: "Forbid",
    scanSpec: spec,
  });
}

const NATIVE_ONLY = "only the native backend has";
const given = (fields: object): string[] => Object.keys(compact(fields));

export function templateWarnings(kind: string, { timeout, retries }: ParserModel): string[] {
  if (kind !== "ScanType") return given({ timeout, retries }).map((key) => `${NATIVE_ONLY} ${key} here`);
  const warning = "the operator does not notice a Job that runs past its timeout, and the scan then never ends";
  return timeout ? [warning] : [];
}

/** Where the operator will not do what the scan says, and nothing that Croft could emit would make it. */
export function scanWarnings(scan: ScanModel, rules: readonly RuleModel[]): string[] {
  const { cascades, timeout, pendingTimeout, coordinator } = scan;
  const { maxDepth, maxFanOut, maxScans, concurrency, inheritTolerations = true } = cascades ?? {};
  const ignored = given({ timeout, pendingTimeout, coordinator, maxDepth, maxFanOut, maxScans, concurrency });
  const warnings = ignored.map((key) => `${NATIVE_ONLY} ${key}`);
  if (!cascades) return warnings;
  const chosen = chosenRules(cascades, rules);
  const setters = chosen.filter(setsTolerations);
  const sources = setters.length + (scan.tolerations?.length ? 1 : 0);
  if (inheritTolerations && setters.length < chosen.length && sources > 1) {
    warnings.push(
      `the operator adds the tolerations of ${setters.map(({ name }) => `"${name}"`).join(", ")} to those that are inherited, ` +
        "and does not replace them. Give every chosen rule its own, or set inheritTolerations to false",
    );
  }
  if (scan.nodeSelector || chosen.some(({ scanSpec }) => scanSpec.nodeSelector ?? scanSpec.resources)) {
    warnings.push(
      "the operator drops nodeSelector and resources from cascaded scans. Use affinity, and the scan type's resources",
    );
  }
  if (!selects(scan.hookSelector, { "securecodebox.io/internal": "true" })) {
    warnings.push("its hookSelector leaves out the operator's cascading hook, so no rule will fire");
  }
  warnings.push(
    "the operator's cascades have no limits, drop no duplicates, pass findings on unchecked, and let IPv6 addresses through an IPv4 scope",
  );
  return warnings;
}
