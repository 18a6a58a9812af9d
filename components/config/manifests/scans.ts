// secureCodeBox's resources.
import { foldWord } from "../../core/schema/suggest";
import { compact } from "../../core/values";
import { truthOf } from "../fields";
import { entriesOf, fromPlain, get, itemsOf, type Node, textAt } from "../tree";
import type { Context, Document } from "./document";

type Fields = Record<string, unknown>;

const POD = ["affinity", "tolerations", "nodeSelector", "volumes", "volumeMounts", "resources"];
const DEFINITION = [...POD, "image", "imagePullPolicy", "imagePullSecrets"];
const TARGET = [...POD, "scanType", "parameters", "initContainers", "hookSelector"];
const SCANNER = ["image", "imagePullPolicy", "command", "resources", "volumeMounts", "securityContext"];
/** What tools have put there, and Croft must not take for the user's. */
const FOREIGN =
  /^(kubectl\.kubernetes\.io|meta\.helm\.sh|helm\.sh|pulumi\.com|croft)\/|^app\.kubernetes\.io\/managed-by$/;

function envOf(document: Document, list: Node | undefined): Fields | undefined {
  const entries = itemsOf(list).map((item) => {
    document.allow(item, ["name", "value", "valueFrom"]);
    const valueFrom = get(item, "valueFrom");
    return [textAt(item, "name") ?? "", valueFrom ? { valueFrom } : (get(item, "value") ?? "")];
  });
  return entries.length > 0 ? (Object.fromEntries(entries) as Fields) : undefined;
}

/** The keys of a map that Croft has by the same name, and its `env`. Each other key that is not `read` elsewhere gets a notice. */
function take(
  document: Document,
  node: Node | undefined,
  keys: readonly string[],
  read: readonly string[] = [],
): Fields {
  for (const [key] of entriesOf(node)) {
    const value = get(node, key);
    const isSet =
      value &&
      truthOf(textAt(value)) !== false &&
      foldWord(textAt(value) ?? "") !== "namespacelocal" &&
      (textAt(value) ?? itemsOf(value)[0] ?? entriesOf(value)[0]);
    if (isSet && ![...keys, ...read, "env"].includes(key))
      document.notice(value, `Croft does not support ${key} here, so it is left out`);
  }
  return compact({
    ...Object.fromEntries(keys.map((key) => [key, get(node, key)])),
    env: envOf(document, get(node, "env")),
  });
}

function entry(document: Document, fields: Fields): Node {
  return document.entry({
    labels: document.metadata("labels", FOREIGN),
    annotations: document.metadata("annotations", FOREIGN),
    ...fields,
  });
}

function readScanType(document: Document, context: Context): void {
  document.allow(document.get("spec"), ["extractResults", "jobTemplate"]);
  const job = document.get("spec", "jobTemplate", "spec");
  const pod = get(job, "template", "spec");
  const [scanner, second] = itemsOf(get(pod, "containers"));
  if (second)
    document.refuse(
      second,
      "Croft does not support sidecar containers for a scanner",
      "install this type with Helm, and use the operator",
    );
  const deadline = get(job, "activeDeadlineSeconds");
  take(document, job, [], ["template", "backoffLimit", "activeDeadlineSeconds"]);
  const podKeys = [
    "affinity",
    "tolerations",
    "nodeSelector",
    "volumes",
    "initContainers",
    "imagePullSecrets",
    "serviceAccountName",
  ];
  const fields = {
    ...take(document, pod, podKeys, ["containers", "restartPolicy", "securityContext"]),
    ...take(document, scanner, SCANNER, ["name"]),
    results: document.get("spec", "extractResults"),
    podSecurityContext: get(pod, "securityContext"),
    retries: get(job, "backoffLimit"),
    timeout: deadline && fromPlain(`${textAt(deadline)}s`, deadline.at),
  };
  context.add("types", entry(document, fields));
}

function scanFields(document: Document, spec: Node | undefined): Fields {
  const cascades = get(spec, "cascades");
  // To secureCodeBox, no selector means every rule.
  const all = cascades && !get(cascades, "matchLabels") && !get(cascades, "matchExpressions");
  return {
    ...take(document, spec, [...TARGET, "suspend"], ["cascades"]),
    cascades: all ? { ...Object.fromEntries(entriesOf(cascades)), matchLabels: {} } : cascades,
  };
}

function readScheduledScan(document: Document, context: Context): void {
  const spec = document.get("spec");
  const timing = get(spec, "schedule") ? "schedule" : "interval";
  if (!get(spec, timing)) document.refuse(spec, "it has neither a schedule nor an interval", "add one");
  const expected = foldWord(textAt(spec, "concurrencyPolicy") ?? "") === "forbid" ? ["concurrencyPolicy"] : [];
  const own = take(document, spec, [timing, "suspend"], ["scanSpec", ...expected]);
  context.add("runs", entry(document, { ...scanFields(document, get(spec, "scanSpec")), ...own }));
}

function readRule(document: Document, context: Context): void {
  const spec = document.get("spec");
  const scanSpec = take(document, get(spec, "scanSpec"), TARGET);
  context.add(
    "rules",
    entry(document, { ...take(document, spec, ["matches", "scanLabels", "scanAnnotations"], ["scanSpec"]), scanSpec }),
  );
}

const flat =
  (section: "parsers" | "hooks", keys: readonly string[]) =>
  (document: Document, context: Context): void =>
    context.add(section, entry(document, take(document, document.get("spec"), [...DEFINITION, ...keys])));

const readParser = flat("parsers", ["contentType", "scopeLimiterAliases"]);
const readHook = flat("hooks", ["type", "priority", "serviceAccountName"]);

/** By kind. One for the whole cluster is read into the platform's namespace. */
export const SCAN_READERS: ReadonlyMap<string, (document: Document, context: Context) => void> = new Map([
  ["ScanType", readScanType],
  ["ClusterScanType", readScanType],
  ["ParseDefinition", readParser],
  ["ClusterParseDefinition", readParser],
  ["ScanCompletionHook", readHook],
  ["ClusterScanCompletionHook", readHook],
  ["CascadingRule", readRule],
  ["ScheduledScan", readScheduledScan],
  ["Scan", (document, context) => context.add("runs", entry(document, scanFields(document, document.get("spec"))))],
]);
