import { ApiError, type KubeClient, type KubeObject } from "./client";

/** Other projects' kinds that Croft emits. These definitions accept any content, and no operator acts on them. */
const KINDS: [apiVersion: string, kind: string, scope?: "Cluster"][] = [
  ["execution.securecodebox.io/v1", "Scan"],
  ["execution.securecodebox.io/v1", "ScheduledScan"],
  ["execution.securecodebox.io/v1", "ScanType"],
  ["execution.securecodebox.io/v1", "ParseDefinition"],
  ["execution.securecodebox.io/v1", "ScanCompletionHook"],
  ["cascading.securecodebox.io/v1", "CascadingRule"],
  ["s3.stackable.tech/v1alpha1", "S3Connection"],
  ["s3.stackable.tech/v1alpha1", "S3Bucket"],
  ["secrets.stackable.tech/v1alpha1", "SecretClass", "Cluster"],
  ["objectbucket.io/v1alpha1", "ObjectBucketClaim"],
];

function definition([apiVersion, kind, scope]: (typeof KINDS)[number]): KubeObject {
  const [group, version] = apiVersion.split("/");
  const plural = `${kind.toLowerCase()}${kind.endsWith("s") ? "es" : "s"}`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, labels: { "app.kubernetes.io/managed-by": "croft-sandbox" } },
    spec: {
      group,
      scope: scope ?? "Namespaced",
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
}

/** Adds the definitions that the cluster lacks. One that is there, perhaps the real one, is left alone. */
export async function installCrds(client: KubeClient): Promise<void> {
  const unlessThere = (error: unknown): void => {
    if (!(error instanceof ApiError && error.reason === "AlreadyExists")) throw error;
  };
  await Promise.all(KINDS.map(definition).map((body) => client.call("POST", body, { body }).catch(unlessThere)));
}

export async function crdsAreServed(client: KubeClient): Promise<boolean> {
  for (const [apiVersion, kind] of KINDS) if (!(await client.resourceOf({ apiVersion, kind }))) return false;
  return true;
}
