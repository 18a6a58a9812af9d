import { backoff, poll } from "../../../components/core/retry";
import type { KubeClient, KubeObject } from "../../kubernetes/client";
import type { Operation } from "../provider";
import type { Props, Value } from "../values";
import { annotation, asProps, at, flagged, idOf, isSecretKind } from "./objects";
import { notModelled } from "./settings";

const DEFAULT_TIMEOUT_SECONDS = 600;

/** Throws when the object can never become ready. */
type Readiness = (object: KubeObject) => boolean;

/** The official provider waits for controllers to act on these, and the default sandbox runs none of them. */
const AWAITED =
  /^(apps\/v1\/(Deployment|StatefulSet|DaemonSet)|networking.k8s.io\/v1\/Ingress|v1\/(Pod|Service|PersistentVolume(Claim)?|ReplicationController|ResourceQuota))$/;

function condition(object: KubeObject, type: string): Props | undefined {
  return (at(asProps(object), ["status", "conditions"]) as Props[] | undefined)?.find((item) => item.type === type);
}

export function jobIsComplete(job: KubeObject): boolean {
  return Boolean(at(asProps(job), ["status", "startTime"])) && condition(job, "Complete")?.status === "True";
}

/** Any other failure of a Job goes unnoticed until the timeout, as with the official provider. */
function jobIsReady(job: KubeObject): boolean {
  const { status, reason, message } = condition(job, "Failed") ?? {};
  if (status === "True" && (reason === "BackoffLimitExceeded" || reason === "DeadlineExceeded")) {
    throw new Error(`[${reason}] ${String(message)}`);
  }
  return jobIsComplete(job);
}

/** One step of a JSONPath: `.key`, `['key']`, `[0]`, `[*]` or `[?(@.key=="value")]`. */
const STEP = /\.([\w-]+)|\[['"]([^'"]+)['"]\]|\[(\d+)\]|\[(\*)\]|\[\?\(?@\.([\w.]+) *== *['"]([^'"]*)['"]\)?\]/gy;

function jsonPath(expression: string): Readiness {
  const [, path = "", expected] = /^jsonpath=\{\$?(.+?)\}(?:=(.*))?$/s.exec(expression) ?? [];
  const steps = [...path.matchAll(STEP)];
  if (path === "" || steps.map(([text]) => text).join("") !== path) throw new Error(notModelled(expression));
  const items = (value: Value) => (typeof value === "object" && value !== null ? Object.values(value) : []);
  const follow = (value: Value, [, key, quoted, index, all, field, wanted]: RegExpMatchArray): Value[] => {
    if (field) return items(value).filter((item) => at(item, field.split(".")) === wanted);
    return all ? items(value) : [at(value, [key ?? quoted ?? Number(index)])];
  };
  return (object) =>
    steps
      .reduce<Value[]>((values, step) => values.flatMap((value) => follow(value, step)), [asProps(object)])
      .some((value) => value !== undefined && (expected === undefined || String(value) === expected));
}

function parseWaitFor(expression: string): Readiness {
  if (expression.startsWith("jsonpath=")) return jsonPath(expression);
  const [prefix, type, status = "True"] = expression.split("=");
  if (prefix !== "condition" || !type) {
    throw new Error(`expected a "jsonpath=" or "condition=" prefix, got ${JSON.stringify(expression)}`);
  }
  return (object) => condition(object, type)?.status === status;
}

/** What must hold before the object counts as created or updated, if anything must. */
export function readinessOf(inputs: KubeObject): Readiness | undefined {
  if (flagged(inputs, "skipAwait")) return undefined;
  const waitFor = annotation(inputs, "waitFor");
  if (waitFor) {
    const all = (waitFor.startsWith("[") ? (JSON.parse(waitFor) as string[]) : [waitFor]).map(parseWaitFor);
    if (all.length === 0) throw new Error("at least one condition must be specified");
    return (object) => all.every((holds) => holds(object));
  }
  const kind = `${inputs.apiVersion}/${inputs.kind}`;
  if (kind === "batch/v1/Job") return jobIsReady;
  if (isSecretKind(inputs) && inputs.type === "kubernetes.io/service-account-token") return ({ data }) => !!data;
  if (AWAITED.test(kind) && at(asProps(inputs), ["spec", "type"]) !== "ExternalName") {
    throw new Error(`${notModelled(`waiting for a ${inputs.kind}`)}. Annotate it with pulumi.com/skipAwait: "true".`);
  }
  return undefined;
}

/** Reads the object again and again until `done` holds or the resource's time is up. */
export async function awaitObject(
  client: KubeClient,
  object: KubeObject,
  { timeoutSeconds, signal }: Operation,
  done: (live: KubeObject | undefined) => boolean,
): Promise<void> {
  const seconds = timeoutSeconds ?? (Number(annotation(object, "timeoutSeconds")) || DEFAULT_TIMEOUT_SECONDS);
  const check = async (): Promise<boolean> => done(await client.find(object));
  if (await poll(check, { pauses: backoff(20, 250), timeout: seconds * 1000 }, (met) => met || signal.aborted)) return;
  signal.throwIfAborted();
  throw new Error(`timed out waiting for the condition on "${idOf(object)}"`);
}
