import { KubeClient, type KubeObject } from "../../sandbox/kubernetes/client";
import { readKubeconfig } from "../../components/core/kubernetes/kubeconfig";
import { exec, type ExecOptions, type ExecResult, sandboxEnv, uniqueName } from "./exec";

export type { KubeObject };

let client: KubeClient | undefined;
afterAll(() => client?.close());

/** A client for the sandbox's API server. It is much faster than kubectl. */
export const kube = (): KubeClient => (client ??= new KubeClient(readKubeconfig(sandboxEnv.KUBECONFIG ?? "")));

export const kubectl = (args: string[], options?: ExecOptions): Promise<ExecResult> =>
  exec(["kubectl", ...args], options);

export function getObject(apiVersion: string, kind: string, namespace: string | undefined, name: string) {
  return kube().find({ apiVersion, kind, metadata: { name, namespace } });
}

/** Creates or changes an object, as a manager other than Pulumi. */
export const applyObject = (object: KubeObject): Promise<KubeObject> => kube().apply(object, "test", { force: true });

export const deleteObject = (object: KubeObject): Promise<unknown> => kube().call("DELETE", object);

/** Sets an object's status, as its controller would. */
export function setStatus(object: KubeObject, status: object): Promise<KubeObject> {
  const contentType = "application/merge-patch+json";
  return kube().call("PATCH", object, { subresource: "status", contentType, body: { status } });
}

/** A Secret's decoded data, or undefined if there is no such Secret. */
export async function secretData(namespace: string, name: string): Promise<Record<string, string> | undefined> {
  const secret = await getObject("v1", "Secret", namespace, name);
  const entries = Object.entries(secret?.data ?? {});
  return secret && Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, "base64").toString()]));
}

/** Creates a namespace that no other test uses, and returns its name. */
export async function createNamespace(): Promise<string> {
  const name = uniqueName("test");
  await applyObject({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  return name;
}
