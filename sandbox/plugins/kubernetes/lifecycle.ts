import { createHash, randomBytes } from "node:crypto";
import { retry } from "../../../components/core/retry";
import { ApiError, isMissing, type KubeObject, unlessMissing } from "../../kubernetes/client";
import { PartialFailure } from "../provider";
import type * as Api from "../provider";
import { hasUnknown, isUnknown, type Props } from "../values";
import { liveInputs } from "./live-inputs";
import { annotation, asObject, asProps, checkpoint, flagged, fromCheckpoint, idOf } from "./objects";
import { isPatch, kindOf, mark, normalize } from "./objects";
import { CREATOR, fieldManagerOf, keepIgnored, relinquish, takeOver } from "./ownership";
import { notModelled, type Settings } from "./settings";
import { awaitObject, readinessOf } from "./wait";

const RETRY_PAUSES_MS = [100, 200, 400, 800, 1600];
const DELETE_MAY_SKIP_AWAIT = ["Namespace", "Pod", "DaemonSet", "Deployment", "StatefulSet", "Job"];
const PROPAGATION: Record<string, string> = { orphan: "Orphan", background: "Background" };

function explain(error: unknown): string {
  const conflict = error instanceof ApiError && error.reason === "Conflict";
  return `${conflict ? "server-side apply field conflict detected: " : ""}${(error as Error).message}`;
}

export async function check(request: Api.CheckRequest, { client, namespace }: Settings): Promise<Api.CheckResult> {
  if (/^kubernetes:(helm\.sh|yaml|kustomize)|List$/.test(request.type)) throw new Error(notModelled(request.type));
  if (isUnknown(asProps(asObject(request.news)).metadata)) return { inputs: request.news };
  const object = normalize(asObject(request.news));
  const { metadata } = object;
  if (!metadata.name) {
    if (isPatch(request.type, object)) throw new Error("patch resources require the `.metadata.name` field to be set");
    if ("generateName" in metadata) {
      throw new Error("the `.metadata.generateName` field is not supported in Server-Side Apply mode");
    }
    const old = asObject(request.olds);
    const seed = request.randomSeed.length > 0 ? request.randomSeed : randomBytes(32);
    const fresh = `${request.name}-${createHash("sha256").update(seed).digest("hex").slice(0, 8)}`;
    metadata.name = flagged(old, "autonamed") ? old.metadata.name : fresh;
    metadata.annotations = { ...metadata.annotations, "pulumi.com/autonamed": "true" };
  }
  if (namespace && !metadata.namespace && ((await client.resourceOf(object))?.namespaced ?? true)) {
    metadata.namespace = namespace;
  }
  // What cannot be waited for is refused now, before anything is created.
  if (!hasUnknown(metadata.annotations)) readinessOf(object);
  return { inputs: mark(object, request.news) };
}

/** Waits until the object is ready, and returns its outputs. One that never gets ready stays in the state. */
async function settle(
  { client }: Settings,
  operation: Api.Operation,
  [written, inputs]: [KubeObject, KubeObject],
  outputsOf: (live: KubeObject) => Props,
): Promise<Props> {
  let latest = written;
  const ready = readinessOf(inputs);
  try {
    if (ready) await awaitObject(client, written, operation, (live) => live !== undefined && ready((latest = live)));
    return outputsOf(latest);
  } catch (error) {
    const message = `"${idOf(written)}" failed to fully initialize or become live: ${explain(error)}`;
    throw new PartialFailure(message, { id: idOf(written), outputs: outputsOf(latest) });
  }
}

export async function create(request: Api.CreateRequest, settings: Settings): Promise<Api.Created> {
  const { client } = settings;
  const { preview } = request;
  const inputs = asObject(request.inputs);
  const patch = isPatch(request.type, inputs);
  const unforeseeable = { id: "", outputs: request.inputs };
  if (preview && (patch || hasUnknown(request.inputs))) return unforeseeable;

  const manager = fieldManagerOf(inputs);
  const force = preview || settings.enablePatchForce || flagged(inputs, "patchForce");
  const query = { fieldManager: CREATOR, dryRun: preview && "All" };
  const write = () =>
    patch || settings.upsertExistingObjects
      ? client.apply(inputs, manager, { force, dryRun: preview })
      : client.call("POST", inputs, { body: inputs, query });
  let written: KubeObject;
  try {
    // A namespace or a CRD that was made a moment ago may not be usable yet.
    written = await retry(write, { pauses: preview ? [] : RETRY_PAUSES_MS }, isMissing);
  } catch (error) {
    const mayPassLater = error instanceof ApiError && ["AlreadyExists", "Forbidden"].includes(error.reason);
    if (preview && (isMissing(error) || mayPassLater)) return unforeseeable;
    throw new Error(`"${idOf(inputs)}" was not successfully created by the Kubernetes API server: ${explain(error)}`);
  }
  const outputsOf = (live: KubeObject) => checkpoint(live, inputs, request.inputs, manager);
  if (preview) return { id: "", outputs: outputsOf({ ...written, status: undefined }) };
  return { id: idOf(written), outputs: await settle(settings, request, [written, inputs], outputsOf) };
}

export async function update(request: Api.UpdateRequest, settings: Settings): Promise<Props> {
  const { client } = settings;
  const { preview } = request;
  const given = asObject(request.news);
  if (preview && (hasUnknown(request.news) || !(await client.resourceOf(given)))) return request.news;

  const old = fromCheckpoint(request.olds);
  const manager = fieldManagerOf(given, old.fieldManager);
  let inputs = normalize(given);
  const outputsOf = (live: KubeObject) => checkpoint(live, inputs, request.news, manager);
  let live = await client.call("GET", old.live).catch((error: unknown) => {
    throw new Error(`update of "${request.id}" failed: ${explain(error)}`);
  });
  try {
    if (!preview && !isPatch(request.type, inputs)) live = await takeOver(client, live, manager);
    inputs = keepIgnored(inputs, live, manager, request.ignoreChanges);
    const managers = live.metadata.managedFields ?? [];
    const takenOverAtUp = preview && managers.some((entry) => entry.manager === CREATOR);
    const force = settings.enablePatchForce || flagged(inputs, "patchForce") || takenOverAtUp || managers.length === 0;
    live = await client.apply(inputs, manager, { force, dryRun: preview });
  } catch (error) {
    const message = `"${request.id}" failed to fully initialize or become live: ${explain(error)}`;
    throw new PartialFailure(message, { id: request.id, outputs: outputsOf(live) });
  }
  if (preview) return outputsOf(live);
  const outputs = await settle(settings, request, [live, inputs], outputsOf);
  if (old.fieldManager && old.fieldManager !== manager) await relinquish(client, live, old.fieldManager);
  return outputs;
}

/** Serves refresh, where the inputs follow the live object, and `get` and import, where they are all of it. */
export async function read(request: Api.Existing, { client }: Settings): Promise<Api.ReadResult | undefined> {
  const old = fromCheckpoint(request.olds);
  const oldInputs = normalize(asObject(request.oldInputs));
  const [name = "", namespace] = request.id.split("/").reverse();
  const { apiVersion, kind } = [oldInputs, old.live].find((object) => object.kind) ?? kindOf(request.type);
  const live = await client.find({ apiVersion, kind, metadata: { name, namespace } });
  if (!live) return undefined;

  const everything = normalize({ ...live, status: undefined });
  const identity = { apiVersion, kind, metadata: { name, namespace } };
  const known = oldInputs.kind ? oldInputs : old.live.kind ? identity : undefined;
  const inputs = known ? liveInputs(live, known) : everything;
  return {
    id: request.id,
    outputs: checkpoint(live, inputs, request.oldInputs, fieldManagerOf(inputs, old.fieldManager)),
    inputs: mark(inputs, request.oldInputs),
  };
}

export async function remove(request: Api.DeleteRequest, { client }: Settings): Promise<void> {
  const { live, inputs, fieldManager } = fromCheckpoint(request.olds);
  if (!(await client.resourceOf(live))) return;
  // Like the official provider this does not look first, so a patched object that is gone comes back empty.
  if (isPatch(request.type, live)) return relinquish(client, live, fieldManagerOf(inputs, fieldManager));

  const propagationPolicy = PROPAGATION[annotation(inputs, "deletionPropagationPolicy")?.toLowerCase() ?? ""];
  const body = { propagationPolicy: propagationPolicy ?? "Foreground" };
  await client.call("DELETE", live, { body }).catch(unlessMissing);
  if (flagged(inputs, "skipAwait") && DELETE_MAY_SKIP_AWAIT.includes(live.kind)) return;
  await awaitObject(client, live, request, (found) => found?.metadata.uid !== live.metadata.uid);
}
