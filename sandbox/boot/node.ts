// The cluster's one node: a kubelet and containerd, with a network for pods.
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { readKubeconfig } from "../../components/core/kubernetes/kubeconfig";
import { digest } from "../../components/core/names";
import { writeFile } from "../files";
import { KubeClient } from "../kubernetes/client";
import { startDaemon } from "../world/daemon";
import type { Context, Part } from "../world/part";
import { API_SERVICE, LOOPBACK } from "../world/state";
import { OUTSIDE, PAUSE_IMAGE, REGISTRY } from "./addresses";
import { trustFile } from "./guest-files";
import { ip, scriptPath } from "./run";

/** Where the node sees its folder. */
const INSIDE = "/run/node";
const NODE_IP = "10.214.0.1";

const CONTAINERD = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${REGISTRY}/${PAUSE_IMAGE}"
  restrict_oom_score_adj = true
  disable_apparmor = true
  cni = { bin_dir = "/usr/lib/cni", conf_dir = "${INSIDE}/cni" }
  registry = { config_path = "${INSIDE}/registries" }
`;

const MIRROR = `server = "https://${REGISTRY}"
[host."https://${REGISTRY}"]
  ca = "${INSIDE}/trust.pem"
`;

const POD_NETWORK = {
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [
    {
      ...{ type: "bridge", bridge: "pods", isDefaultGateway: true },
      ipam: { type: "host-local", ranges: [[{ subnet: "10.216.0.0/24" }], [{ subnet: "fd00:216::/64" }]] },
    },
  ],
};

const KUBELET = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
  cgroupDriver: "cgroupfs",
  failSwapOn: false,
  // To lower it would take a capability that root in a container lacks.
  oomScoreAdj: 0,
  clusterDNS: [OUTSIDE],
  makeIPTablesUtilChains: false,
  volumePluginDir: "/var/lib/flex",
  // The disk is the machine's, and may well be fuller than a node's should.
  imageGCHighThresholdPercent: 100,
  evictionHard: { "memory.available": "100Mi" },
  localStorageCapacityIsolation: false,
  address: NODE_IP,
  // For `kubectl logs`. Nothing outside the sandbox's network can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
};

/** There is no kube-proxy, so the API server's own Service is the only one that answers. */
async function serveApi({ world, supervisor }: Context): Promise<void> {
  const server = net.createServer((pod) => {
    const api = net.connect(world.ports.kubernetes, LOOPBACK);
    for (const socket of [pod, api]) socket.unref().on("error", () => [pod, api].forEach((end) => end.destroy()));
    pod.pipe(api).pipe(pod);
  });
  await once(server.listen(443, API_SERVICE), "listening");
  supervisor.atStop(async () => void server.close());
}

async function isReady(client: KubeClient, since: number): Promise<boolean> {
  type Node = { status: { conditions: { type: string; status: string; lastHeartbeatTime: string }[] } };
  const { conditions } = (await client.request<Node>("GET", "/api/v1/nodes/sandbox")).status;
  const ready = conditions.find(({ type }) => type === "Ready");
  return ready?.status === "True" && Date.parse(ready.lastHeartbeatTime) >= since - 1000;
}

/** A machine that cannot run the node still gets the rest of the sandbox. */
export async function startNode(context: Context, kubelet: string, kubeconfig: string): Promise<Part> {
  const { dir, supervisor } = context;
  const folder = path.join(dir, "node");
  const files = {
    "containerd.toml": CONTAINERD,
    "kubelet.json": JSON.stringify(KUBELET),
    "cni/10-pods.conflist": JSON.stringify(POD_NETWORK),
    [`registries/${REGISTRY}/hosts.toml`]: MIRROR,
    "registries/docker.io/hosts.toml": MIRROR,
    "trust.pem": fs.readFileSync(trustFile(dir), "utf8"),
    kubeconfig: fs.readFileSync(kubeconfig, "utf8"),
  };
  for (const [name, text] of Object.entries(files)) writeFile(path.join(folder, name), text);
  const addresses = [NODE_IP, API_SERVICE].map((address) => `address add ${address}/32 dev node`);
  await ip(["link add node up type bridge", ...addresses]);
  await serveApi(context);

  const log = path.join(dir, "logs", "node.log");
  const name = `croft-node-${digest(dir).slice(0, 12)}`;
  const since = Date.now();
  const options = { env: { NODE_IP }, stdin: "pipe", log: fs.openSync(log, "w") } as const;
  const { child: node, ended } = startDaemon("bash", [scriptPath("node.sh"), folder, name, kubelet], options);
  supervisor.atStop(async () => {
    node.stdin?.on("error", () => undefined).end();
    await ended;
  });
  const client = new KubeClient(readKubeconfig(kubeconfig));
  await supervisor
    .until("The node", async () => node.exitCode !== null || isReady(client, since))
    .finally(() => client.close());
  if (node.exitCode !== null) return { env: {}, lines: [["Node", `none, as it did not start. See ${log}`]] };
  return { env: {}, lines: [["Node", "real: a kubelet with containerd, so Jobs run"]] };
}
