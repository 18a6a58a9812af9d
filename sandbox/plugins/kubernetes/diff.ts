import type { KubeObject } from "../../kubernetes/client";
import type { Change, DiffRequest, DiffResult } from "../provider";
import { isObject, isUnknown, type Value } from "../values";
import { asObject, asProps, flagged, fromCheckpoint, isPatch, normalize } from "./objects";
import { liveInputs } from "./live-inputs";
import type { Settings } from "./settings";
import { jobIsComplete } from "./wait";

const spec = (fields: string) => fields.split(" ").map((field) => `spec.${field}`);

/** Fields that the server will not change, besides the name and the namespace. */
const REPLACED_BY: Record<string, string[]> = {
  "v1/Secret": ["type"],
  "v1/Service": spec("clusterIP"),
  "v1/ResourceQuota": spec("scopes"),
  "v1/PersistentVolumeClaim": spec("accessModes selector storageClassName volumeName"),
  "v1/PersistentVolume": spec("csi hostPath iscsi local nfs"),
  "v1/Pod": spec("affinity containers initContainers nodeName nodeSelector restartPolicy securityContext volumes"),
  "apps/v1/DaemonSet": spec("selector"),
  "apps/v1/Deployment": spec("selector"),
  "apps/v1/StatefulSet": spec("podManagementPolicy revisionHistoryLimit selector serviceName volumeClaimTemplates"),
  "batch/v1/Job": spec("completions parallelism selector template"),
  "rbac.authorization.k8s.io/v1/ClusterRoleBinding": ["roleRef"],
  "rbac.authorization.k8s.io/v1/RoleBinding": ["roleRef"],
  "storage.k8s.io/v1/StorageClass": ["parameters", "provisioner"],
};

function replacingFields(object: KubeObject, settings: Settings): string[] {
  const kind = `${object.apiVersion}/${object.kind}`;
  const frozen = (mutable: boolean) => !mutable || object.immutable === true;
  if (kind === "v1/Secret" && frozen(settings.enableSecretMutable)) return ["type", "data", "stringData"];
  if (kind === "v1/ConfigMap" && frozen(settings.enableConfigMapMutable)) return ["data", "binaryData"];
  return REPLACED_BY[kind] ?? [];
}

function child(path: string, key: string): string {
  if (/[."[\]]/.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path === "" ? key : `${path}.${key}`;
}

const within = (path: string, parent: string) => path === parent || [".", "["].some((c) => path.startsWith(parent + c));
const absent = (value: Value) => value === undefined || value === null;

function compare(old: Value, next: Value, path: string): Change[] {
  if (absent(old) && absent(next)) return [];
  if (absent(old) || absent(next)) return [{ path, kind: absent(old) ? "add" : "delete" }];
  // The official provider diffs by a JSON merge patch, in which an unknown map deletes each key of the old one. So a
  // Deployment whose whole spec is unknown loses its selector, and is replaced.
  if (isObject(old) && isUnknown(next)) return compare(old, {}, path);
  if (isObject(old) && isObject(next)) {
    return Object.keys({ ...old, ...next }).flatMap((key) => compare(old[key], next[key], child(path, key)));
  }
  if (Array.isArray(old) && Array.isArray(next)) {
    const longer = old.length > next.length ? old : next;
    return longer.flatMap((_, index) => compare(old[index], next[index], `${path}[${index}]`));
  }
  return old === next ? [] : [{ path, kind: "update" }];
}

/** Compares the new inputs with the part of the last known live object that the old inputs spoke of. */
export async function diff(request: DiffRequest, settings: Settings): Promise<DiffResult> {
  const { live, inputs } = fromCheckpoint(request.olds);
  const next = normalize(asObject(request.news));
  const old = liveInputs(live, normalize(inputs));
  const namespaced = (await settings.client.resourceOf(next))?.namespaced ?? true;
  const namespaceOf = ({ metadata }: KubeObject) => (namespaced ? metadata?.namespace || "default" : undefined);
  old.metadata = { ...old.metadata, name: live.metadata.name, namespace: namespaceOf(old) };
  next.metadata.namespace = namespaceOf(next);

  const fixed = ["metadata.name", "metadata.namespace"];
  if (!isPatch(request.type, next)) fixed.push(...replacingFields(next, settings));
  const changes = compare(asProps(old), asProps(next), "")
    .filter(({ path }) => !request.ignoreChanges.some((ignored) => within(path, ignored)))
    .map((change) => ({ ...change, replace: fixed.some((field) => within(change.path, field)) }));

  if (next.kind === "Job" && flagged(next, "replaceUnready")) {
    const job = await settings.client.find(live);
    const path = child("metadata.annotations", "pulumi.com/replaceUnready");
    if (job && !jobIsComplete(job)) changes.push({ path, kind: "update", replace: true });
  }
  const { name, namespace } = next.metadata;
  const samePlace = !isUnknown(name) && name === live.metadata.name && namespace === live.metadata.namespace;
  return { changes, deleteBeforeReplace: samePlace && !flagged(next, "autonamed") && changes.some((c) => c.replace) };
}
