// Scan pods, and what they may reach.
import {
  at,
  entriesAt,
  kubernetesKind,
  lacks,
  listAt,
  mapsIn,
  type Resource,
  textAt,
  UNKNOWN,
} from "../../components/core/planned";
import { isOfScan, planOf } from "../../components/scans/state";
import { type Rule, type Violation, where } from "../rule";
import { containersOf, isWhole, podsOf } from "../workloads";

const SCANNER =
  /(^|\/)(securecodebox\/|(scanner-)?(nmap|masscan|nuclei|nikto|sslyze|ssh-audit|trivy|zaproxy|wpscan)([:@]|$))/;
const ON_TYPE = "in the scan's, the type's, the parser's or the hook's settings";

const isOperators = ({ type }: Resource): boolean =>
  /^kubernetes:(execution|cascading)\.securecodebox\.io\//.test(type);

const operatorSpec = (resource: Resource): unknown => (isOperators(resource) ? at(resource.props, "spec") : undefined);

function scanPods(resource: Resource): unknown[] {
  const labels = mapsIn(resource.props).flatMap(([map]) => entriesAt(map, "labels"));
  const ofScan =
    isOperators(resource) ||
    isOfScan(resource) ||
    labels.some(([key]) => /^(croft\/scan$|securecodebox\.io\/)/.test(key));
  const scans = (pod: unknown): boolean =>
    containersOf(pod).some((container) => SCANNER.test(textAt(container, "image") ?? ""));
  return isWhole(resource) ? podsOf(resource).filter((pod) => ofScan || scans(pod)) : [];
}

/** What gives a pod more rights, wherever it stands in a spec. */
function privilegesIn(spec: unknown): string[] {
  return mapsIn(spec).flatMap(([map]) => [
    ...["privileged", "allowPrivilegeEscalation", "hostNetwork", "hostPID", "hostIPC"].filter(
      (key) => map[key] === true,
    ),
    ...(map.runAsNonRoot === false || map.runAsUser === 0 ? ["the root user"] : []),
    ...(map.hostPath === undefined ? [] : ["a hostPath volume"]),
    ...listAt(map, "capabilities", "add").map((name) => `the capability ${String(name)}`),
  ]);
}

const isUnlimited = (holder: unknown): boolean =>
  ["cpu", "memory"].some((key) => lacks(holder, "resources", "limits", key));

function judgeContainer(pod: unknown, container: unknown): Violation[] {
  const name = `The container ${textAt(container, "name") ?? "with no name"}`;
  const setting = (key: string): unknown => at(container, "securityContext", key) ?? at(pod, "securityContext", key);
  const mayBeRoot = setting("runAsNonRoot") === undefined && setting("runAsUser") === undefined;
  const mayEscalate = setting("allowPrivilegeEscalation") === undefined;
  return [
    ...where(mayBeRoot, `${name} may run as root.`, "set runAsNonRoot: true"),
    ...where(mayEscalate, `${name} may gain privileges.`, "set allowPrivilegeEscalation: false"),
    ...where(isUnlimited(container), `${name} has no limit on CPU or memory.`, "set resources.limits.cpu and .memory"),
  ];
}

/** Where `resources` is given, it takes the place of limits that Croft or the operator would set. */
function overridesOf(resource: Resource): unknown[] {
  const { target, types = [], parsers = [], hooks = [], rules = [] } = planOf(resource)?.plan ?? {};
  const spec = operatorSpec(resource);
  const targets = [target, spec, at(spec, "scanSpec"), ...rules.map(({ scanSpec }) => scanSpec)];
  return [...types, ...parsers, ...hooks, ...targets].filter((holder) => entriesAt(holder, "resources").length > 0);
}

export const unprivilegedScans: Rule = {
  name: "unprivileged-scans",
  description: "Scan pods are unprivileged, and have limits.",
  lenient: "advisory",
  check(resource) {
    const pods = scanPods(resource);
    const privileges = [...new Set(privilegesIn([pods, planOf(resource), operatorSpec(resource)]))];
    return [
      ...where(
        privileges[0],
        `Its pods get ${privileges.join(", ")}.`,
        "remove that; nmap needs none for a connect scan",
      ),
      ...pods.flatMap((pod) => containersOf(pod).flatMap((container) => judgeContainer(pod, container))),
      ...where(
        overridesOf(resource).some(isUnlimited),
        "Its resources lack a limit on CPU or memory.",
        `set both under resources.limits, ${ON_TYPE}`,
      ),
    ];
  },
};

export const scopedCascades: Rule = {
  name: "scoped-cascades",
  description: "Scans that start further scans have a scope.",
  lenient: "mandatory",
  check(resource) {
    const spec = /Scan$/.test(kubernetesKind(resource) ?? "") ? operatorSpec(resource) : undefined;
    const cascades = planOf(resource)?.plan.cascades ?? at(spec, "cascades") ?? at(spec, "scanSpec", "cascades");
    if (cascades === undefined || cascades === UNKNOWN) return [];
    return where(
      ["allOf", "anyOf"].every((key) => lacks(cascades, "scopeLimiter", key)),
      "Its cascades have no scope, so a finding could start a scan of anyone's host.",
      "give cascades.scopeLimiter an allOf or anyOf that names your ranges or domains",
    );
  },
};
