import { type Connection, readKubeconfig } from "../../../components/core/kubernetes/kubeconfig";
import { KubeClient } from "../../kubernetes/client";
import type { CheckRequest, CheckResult, DiffRequest, DiffResult } from "../provider";
import { hasUnknown, type Props, reveal } from "../values";

const FLAGS = {
  enableSecretMutable: "PULUMI_K8S_ENABLE_SECRET_MUTABLE",
  enableConfigMapMutable: "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE",
  enablePatchForce: "PULUMI_K8S_ENABLE_PATCH_FORCE",
  upsertExistingObjects: "PULUMI_K8S_UPSERT_EXISTING_OBJECTS",
};
const CLUSTER_KEYS = ["kubeconfig", "context", "cluster"];
const HARMLESS = ["version", "suppressDeprecationWarnings", "suppressHelmHookWarnings", "kubeClientSettings"];
const KNOWN = [...Object.keys(FLAGS), ...CLUSTER_KEYS, ...HARMLESS, "namespace", "clusterIdentifier"];

export type Settings = Record<keyof typeof FLAGS, boolean> & { client: KubeClient; namespace?: string };

export const notModelled = (what: string) =>
  `the sandbox's stand-in for the Kubernetes provider does not model ${what}`;

export function checkConfig({ news }: CheckRequest): CheckResult {
  const isDefault = (key: string, value: string) => value === String(key === "enableServerSideApply");
  const failures = Object.entries(reveal(news))
    .filter(([key, value]) => !KNOWN.includes(key) && !key.startsWith("__") && !isDefault(key, String(value)))
    .map(([property]) => ({ property, reason: notModelled(`the setting ${property}`) }));
  return { inputs: news, failures };
}

function connectionOf(config: Props): Connection {
  const { kubeconfig, context, cluster } = config as Record<string, string | undefined>;
  return readKubeconfig(kubeconfig || (process.env.KUBECONFIG ?? ""), { context, cluster });
}

/** Another cluster replaces the provider, and so all of its resources, unless `clusterIdentifier` says it is the same. */
export function diffConfig(request: DiffRequest): DiffResult {
  const [olds, news] = [reveal(request.olds), reveal(request.news)];
  const changed = Object.keys({ ...olds, ...news }).filter(
    (key) => !key.startsWith("__") && JSON.stringify(olds[key]) !== JSON.stringify(news[key]),
  );
  const identified = olds.clusterIdentifier !== undefined && news.clusterIdentifier !== undefined;
  const moves = (key: string) =>
    CLUSTER_KEYS.includes(key) && (hasUnknown(news[key]) || connectionOf(olds).server !== connectionOf(news).server);
  const replaces = (key: string) => (identified ? key === "clusterIdentifier" : moves(key));
  return { changes: changed.map((path) => ({ path, kind: "update", replace: replaces(path) })) };
}

export function readSettings(marked: Props): Settings {
  const config = reveal(marked);
  const connection = connectionOf(config);
  const { hostname } = new URL(connection.server);
  if (!["127.0.0.1", "localhost", "[::1]"].includes(hostname) && connection.server !== connectionOf({}).server) {
    throw new Error(
      `this provider's kubeconfig names ${connection.server}, which is outside the sandbox. Leave it out, or start ` +
        "the sandbox with --kubeconfig FILE.",
    );
  }
  const flags = Object.entries(FLAGS).map(([key, name]) => [key, String(config[key] ?? process.env[name]) === "true"]);
  return {
    ...(Object.fromEntries(flags) as Record<keyof typeof FLAGS, boolean>),
    client: new KubeClient(connection),
    namespace: (config.namespace as string | undefined) || connection.namespace,
  };
}
