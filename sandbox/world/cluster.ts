import fs from "node:fs";
import path from "node:path";
import { readKubeconfig } from "../../components/core/kubernetes/kubeconfig";
import { toBase64 } from "../../components/core/text";
import { SandboxError } from "../errors";
import { writeFile } from "../files";
import { KubeClient } from "../kubernetes/client";
import { crdsAreServed, installCrds } from "../kubernetes/crds";
import { newCertificate } from "./certificates";
import { type Context, type Part, versionOf } from "./part";
import { API_SERVICE, LOOPBACK, requirePorts } from "./state";

export const CLUSTER_TOOLS = ["etcd", "kube-apiserver", "kube-controller-manager"] as const;
/** With a scheduler, the cluster is readied for a node. */
type Tools = Record<(typeof CLUSTER_TOOLS)[number], string> & { "kube-scheduler"?: string };

/** Enough for deletions to finish and for service accounts to exist. Nothing here makes or runs a pod. */
const CONTROLLERS = ["namespace", "garbagecollector", "serviceaccount", "serviceaccount-token", "pvc-protection"];
/** Not that of nodes' lifecycles, which would taint a Node that a test has made by hand. */
const POD_CONTROLLERS = ["job", "cronjob", "ttl-after-finished", "podgc", "root-ca-cert-publisher"];

const flags = (values: Record<string, string | number | boolean>) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

function writeCredentials({ dir, world }: Context) {
  const write = (name: string, content: string) => writeFile(path.join(dir, "kubernetes", name), content);
  const { cert, key } = newCertificate(world.ca, [LOOPBACK, API_SERVICE]);
  const { token, serviceAccountKey } = world.kubernetes;
  const server = `https://${LOOPBACK}:${world.ports.kubernetes}`;
  const name = "croft-sandbox";
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority-data": toBase64(world.ca.cert) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return {
    ca: write("ca.pem", world.ca.cert),
    cert: write("cert.pem", cert),
    key: write("key.pem", key),
    tokens: write("tokens.csv", `${token},admin,admin,system:masters\n`),
    serviceAccountKey: write("service-account.pem", serviceAccountKey),
    kubeconfig: write("kubeconfig", JSON.stringify(kubeconfig)),
  };
}

function startServers({ world, supervisor }: Context, tools: Tools, files: ReturnType<typeof writeCredentials>): void {
  const etcd = `https://${LOOPBACK}:${world.ports.etcd}`;
  const peer = `https://${LOOPBACK}:${world.ports.etcdPeer}`;
  const mutualTls = (prefix: string) => ({
    [`${prefix}cert-file`]: files.cert,
    [`${prefix}key-file`]: files.key,
    [`${prefix}trusted-ca-file`]: files.ca,
    [`${prefix}client-cert-auth`]: true,
  });
  const etcdFlags = flags({
    "data-dir": "kubernetes/etcd",
    logger: "zap",
    "listen-client-urls": etcd,
    "advertise-client-urls": etcd,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
    // A single member has nobody to wait for before it elects itself. Shorter beats cost processor time while it idles.
    "heartbeat-interval": 50,
    "election-timeout": 250,
    ...mutualTls(""),
    ...mutualTls("peer-"),
  });
  supervisor.start(tools.etcd, etcdFlags, process.arch === "arm64" ? { ETCD_UNSUPPORTED_ARCH: "arm64" } : {});
  supervisor.start(
    tools["kube-apiserver"],
    flags({
      "etcd-servers": etcd,
      "etcd-cafile": files.ca,
      "etcd-certfile": files.cert,
      "etcd-keyfile": files.key,
      "bind-address": LOOPBACK,
      "advertise-address": LOOPBACK,
      "secure-port": world.ports.kubernetes,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "10.215.0.0/24",
      "tls-cert-file": files.cert,
      "tls-private-key-file": files.key,
      "token-auth-file": files.tokens,
      "authorization-mode": "RBAC",
      "disable-admission-plugins": "TaintNodesByCondition",
      "kubelet-preferred-address-types": "InternalIP",
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-account-key-file": files.serviceAccountKey,
      "service-account-signing-key-file": files.serviceAccountKey,
    }),
  );
}

/** Readies the cluster behind a kubeconfig, and returns its version. */
async function prepare({ supervisor }: Context, kubeconfig: string, starting: boolean): Promise<string> {
  const client = new KubeClient(readKubeconfig(kubeconfig));
  try {
    if (starting) await supervisor.until("The API server", () => client.request("GET", "/readyz").then(() => true));
    await installCrds(client);
    await supervisor.until("The custom resource definitions", () => crdsAreServed(client));
    return (await client.request<{ gitVersion: string }>("GET", "/version")).gitVersion;
  } catch (error) {
    if (error instanceof SandboxError) throw error;
    throw new SandboxError(`cannot set up the cluster at ${client.connection.server}: ${(error as Error).message}`);
  } finally {
    client.close();
  }
}

function clusterPart({ dir }: Context, kubeconfig: string, summary: string): Part {
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: path.join(dir, "kubernetes", "cache") };
  return { env, lines: [["Kubernetes", summary]] };
}

export async function startCluster(context: Context, tools: Tools): Promise<Part> {
  await requirePorts(context.dir, context.world, ["etcd", "etcdPeer", "kubernetes"]);
  const files = writeCredentials(context);
  startServers(context, tools, files);
  const etcd = versionOf(tools.etcd, ["--version"]);
  const version = await prepare(context, files.kubeconfig, true);
  const scheduler = tools["kube-scheduler"];
  const client = { kubeconfig: files.kubeconfig, "leader-elect": false, "secure-port": 0 };
  if (scheduler) context.supervisor.start(scheduler, flags(client));
  // After the CRDs, because the garbage collector looks for new kinds only twice a minute.
  context.supervisor.start(
    tools["kube-controller-manager"],
    flags({
      ...client,
      controllers: [...CONTROLLERS, ...(scheduler ? POD_CONTROLLERS : [])].join(","),
      "kube-api-qps": 200,
      "kube-api-burst": 400,
      "root-ca-file": files.ca,
      "service-account-private-key-file": files.serviceAccountKey,
    }),
  );
  const summary = `real: API server ${version} and etcd ${await etcd}${scheduler ? "" : "; no node, so no pod runs"}`;
  return clusterPart(context, files.kubeconfig, summary);
}

/** Uses the cluster that the user named, in place of the sandbox's own. */
export async function attachCluster(context: Context, file: string): Promise<Part> {
  const kubeconfig = path.resolve(file);
  if (!fs.statSync(kubeconfig, { throwIfNoEntry: false })?.isFile()) {
    throw new SandboxError(`--kubeconfig: there is no file ${kubeconfig}.`);
  }
  const version = await prepare(context, kubeconfig, false);
  return clusterPart(context, kubeconfig, `real: your cluster ${version} at ${readKubeconfig(kubeconfig).server}`);
}
