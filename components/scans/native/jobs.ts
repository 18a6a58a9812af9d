// The Jobs of the native backend. A scanner, parser or hook runs between two containers of Croft's, which fetch its input
// and store its output. Only those have the bucket's keys, and they sign each request as they send it.
import { seconds } from "../../core/duration";
import { compact } from "../../core/values";
import { deriveGuid } from "../../guid/derive";
import { scannedBy } from "../exposure";
import type { Env, HookModel, ParserModel, Plan, ScanObject, Site, TypeModel } from "../model";
import { scanObject, type Subject, typeOf } from "../operator/scan-object";
import { asLabel, envList, literal, nonEmpty, POD_USER, RESTRICTED, scannerUser, SCRATCH } from "../pods";
import { NUCLEI_JSON, RESULTS_FOLDER, type Own, ownParts } from "../presets";
import { resolveScheduling } from "../scheduling";
import type { Exposure } from "../schema";

export const RUNTIME_FILE = "runtime.cjs";
export const TASK_VARIABLE = "CROFT_TASK";
const RUNTIME_FOLDER = "/croft/runtime";
const WORK_FOLDER = "/croft/work";
const PARSER_MODULE = "/home/app/parser-wrapper/parser/parser.js";
const HOOK_MODULE = "/home/app/hook-wrapper/hook/hook.js";

/** What one of the runtime's containers is to do. `folder` is shared in the pod, and `prefix` starts the scan's keys. */
export type Task =
  | { action: "coordinate"; plan: string }
  | { action: "fetch" | "store"; folder: string; prefix: string; files: Record<string, string>; optional?: string[] }
  | {
      action: "parse";
      folder: string;
      scan: ScanObject;
      module?: string;
      binary: boolean;
      exposure?: Exposure[];
      own?: Own;
    }
  | { action: "hook"; folder: string; scan: ScanObject; module?: string; writes: boolean };

export const RAW = "raw";
export const FINDINGS = "findings.json";
/** nuclei's trace of its requests, and what is stored of it. */
const TRACE = "croft-trace.jsonl";
export const CONTACTS = "contacts.json";

const OWN_RESOURCES = { requests: { cpu: "50m", memory: "64Mi" }, limits: { cpu: "1", memory: "512Mi" } };
const SCANNER_RESOURCES = { requests: { cpu: "100m", memory: "128Mi" }, limits: { cpu: "2", memory: "2Gi" } };
const HARDENED = { securityContext: RESTRICTED, terminationMessagePolicy: "FallbackToLogsOnError" };
const RUNTIME_MOUNT = { name: "croft-runtime", mountPath: RUNTIME_FOLDER, readOnly: true };

export const runtimeVolume = ({ runtime }: Site): object => ({
  name: RUNTIME_MOUNT.name,
  configMap: { name: runtime },
});

const taskEnv = (task: Task): Env => ({ [TASK_VARIABLE]: JSON.stringify(task) });

/** A container of Croft's own, with the bucket's keys. */
export function trustedContainer(site: Site, task: Task, mounts: readonly object[], env: Env = {}): object {
  return {
    name: task.action,
    image: site.image,
    command: ["node", `${RUNTIME_FOLDER}/${RUNTIME_FILE}`],
    envFrom: [{ configMapRef: { name: site.bucket } }, { secretRef: { name: site.bucket } }],
    // The bucket's CA is read from its variable, and this would name a file that is not mounted.
    env: [...envList({ ...taskEnv(task), ...env }), { name: "NODE_EXTRA_CA_CERTS" }],
    volumeMounts: [RUNTIME_MOUNT, ...mounts],
    resources: OWN_RESOURCES,
    ...HARDENED,
  };
}

/** One scan of one run. */
export interface Context extends Subject {
  plan: Plan;
  site: Site;
  /** The coordinator's Job, whose uid is the run's GUID. */
  owner: { name: string; uid: string };
}

export interface Job {
  apiVersion: string;
  kind: string;
  metadata: { name: string; [field: string]: unknown };
  spec: object;
}

const keysOf = ({ site, owner, record }: Context): string => `${site.prefix}${owner.uid}/${record.id}/`;

type Template = ParserModel & Pick<TypeModel, "serviceAccountName" | "podSecurityContext">;

/** `containers` run one after the other. */
function job(context: Context, step: string, template: Template, containers: object[], volumes: object[]): Job {
  const { site, owner, record, plan } = context;
  const [kind = ""] = step.split(":");
  const labels = {
    ...template.labels,
    ...record.target.labels,
    "app.kubernetes.io/managed-by": "croft",
    "croft/scan": asLabel(plan.name),
    "croft/run": owner.uid,
    "croft/job-type": kind,
  };
  const pod = nonEmpty({
    ...resolveScheduling(template, record.target),
    nodeSelector: { ...template.nodeSelector, ...record.target.nodeSelector },
    restartPolicy: "Never",
    serviceAccountName: template.serviceAccountName,
    automountServiceAccountToken: template.serviceAccountName !== undefined,
    enableServiceLinks: false,
    imagePullSecrets: [...(template.imagePullSecrets ?? []), ...(site.imagePullSecrets ?? [])],
    securityContext: { ...POD_USER, ...template.podSecurityContext },
    initContainers: containers.slice(0, -1),
    containers: containers.slice(-1),
    volumes: [
      runtimeVolume(site),
      SCRATCH.volume,
      { name: "croft-work", emptyDir: {} },
      ...(template.volumes ?? []),
      ...volumes,
    ],
  });
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: {
      name: `${kind}-${deriveGuid(record.id, step)}`,
      namespace: site.namespace,
      labels,
      ownerReferences: [{ apiVersion: "batch/v1", kind: "Job", ...owner }],
    },
    spec: compact({
      backoffLimit: template.retries ?? 3,
      activeDeadlineSeconds: template.timeout && seconds(template.timeout),
      // A sidecar would not run beside init containers, nor end with the others.
      template: {
        metadata: { labels, annotations: { ...template.annotations, "sidecar.istio.io/inject": "false" } },
        spec: pod,
      },
    }),
  };
}

const workAt = (mountPath: string): object => ({ name: "croft-work", mountPath });

/** The mounts, and the scratch folder unless one of them has its place. */
function withScratch(mounts: readonly Record<string, unknown>[]): object[] {
  return mounts.some(({ mountPath }) => /^\/tmp\/?$/.test(String(mountPath)))
    ? [...mounts]
    : [...mounts, SCRATCH.mount];
}

/** `files` maps each key to its file, and `optional` lists the keys that may be missing. */
function transfer(
  context: Context,
  action: "fetch" | "store",
  files: Record<string, string>,
  optional?: string[],
): object {
  const task = { action, folder: WORK_FOLDER, prefix: keysOf(context), files, optional };
  return trustedContainer(context.site, task, [workAt(WORK_FOLDER)]);
}

function isTraced(context: Context): boolean {
  const { results, command } = typeOf(context);
  return results.type === NUCLEI_JSON && /(^|\/)nuclei$/.test(command[0] ?? "");
}

export function scanJob(context: Context): Job {
  const { target } = context.record;
  const type = typeOf(context);
  const mounts = [...(type.volumeMounts ?? []), ...(target.volumeMounts ?? [])];
  const user = scannerUser(type, mounts);
  const env = { ...user.env, ...type.env, ...target.env };
  const tracing = isTraced(context) ? ["-trace-log", `${RESULTS_FOLDER}/${TRACE}`] : [];
  const scanner = nonEmpty({
    name: "scanner",
    image: type.image,
    imagePullPolicy: type.imagePullPolicy,
    command: [...type.command, ...tracing, ...(target.parameters ?? [])].map((word) => literal(word, env)),
    env: envList(env),
    volumeMounts: [workAt(RESULTS_FOLDER), ...withScratch(mounts)],
    resources:
      [target.resources, type.resources].find((given) => Object.keys(given ?? {}).length > 0) ?? SCANNER_RESOURCES,
    ...HARDENED,
    securityContext: user.securityContext,
  });
  const before = [...(type.initContainers ?? []), ...(target.initContainers ?? [])].map((container) => ({
    resources: OWN_RESOURCES,
    ...HARDENED,
    ...container,
    securityContext: { ...RESTRICTED, ...(container.securityContext as object | undefined) },
  }));
  const raw = { [RAW]: type.results.location.slice(RESULTS_FOLDER.length + 1) };
  const store = transfer(context, "store", { ...raw, ...(isTraced(context) && { [CONTACTS]: TRACE }) }, [CONTACTS]);
  return job(context, "scan", type, [...before, scanner, store], target.volumes ?? []);
}

/** The runtime in a parser's or a hook's own image, where it loads the module that upstream's wrapper would. */
function moduleContainer({ site, record }: Context, template: ParserModel, task: Task): object {
  return nonEmpty({
    name: task.action,
    image: template.image ?? site.image,
    imagePullPolicy: template.imagePullPolicy,
    command: ["node", `${RUNTIME_FOLDER}/${RUNTIME_FILE}`],
    env: envList({
      ...SCRATCH.env,
      NAMESPACE: site.namespace,
      SCAN_NAME: record.name,
      ...template.env,
      ...taskEnv(task),
    }),
    volumeMounts: [RUNTIME_MOUNT, workAt(WORK_FOLDER), ...withScratch(template.volumeMounts ?? [])],
    resources: template.resources ?? OWN_RESOURCES,
    ...HARDENED,
  });
}

export function parseJob(context: Context): Job {
  const { plan, record } = context;
  const parser = plan.parsers.find(({ name }) => name === typeOf(context).results.type) as ParserModel;
  const parse = moduleContainer(context, parser, {
    action: "parse",
    folder: WORK_FOLDER,
    scan: scanObject(context),
    module: parser.image && PARSER_MODULE,
    binary: parser.contentType === "Binary",
    own: ownParts(typeOf(context), parser),
    exposure:
      record.chain.length === 0 && plan.exposure ? scannedBy(plan.exposure, record.target.parameters) : undefined,
  });
  const containers = [
    transfer(context, "fetch", { [RAW]: RAW, ...(isTraced(context) && { [CONTACTS]: CONTACTS }) }, [CONTACTS]),
    parse,
    transfer(context, "store", { [FINDINGS]: FINDINGS }),
  ];
  return job(context, "parse", parser, containers, []);
}

/** Where a hook leaves a file that it has changed. */
export const changed = (file: string): string => `changed-${file}`;

export function hookJob(context: Context, hook: HookModel): Job {
  const writes = hook.type === "ReadAndWrite";
  const task = { folder: WORK_FOLDER, scan: scanObject(context), module: hook.image && HOOK_MODULE, writes };
  const containers = [
    transfer(context, "fetch", { [FINDINGS]: FINDINGS, ...(hook.image && { [RAW]: RAW }) }),
    moduleContainer(context, hook, { action: "hook", ...task }),
    ...(writes
      ? [transfer(context, "store", { [RAW]: changed(RAW), [FINDINGS]: changed(FINDINGS) }, [RAW, FINDINGS])]
      : []),
  ];
  return job(context, `hook:${hook.name}`, hook, containers, []);
}
