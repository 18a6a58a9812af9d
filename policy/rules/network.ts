// What may be open to the internet.
import { at, hcloudKind, kubernetesKind, lacks, listAt, type Resource, textAt } from "../../components/core/planned";
import { cidr, parseRange, within } from "../../components/core/ranges";
import { plannedRelease } from "../../components/services/state";
import { type Rule, where } from "../rule";
import { containersOf, podsOf } from "../workloads";

const SSH = 22;

const ADMIN_PORTS: Record<number, string> = {
  ...{ 23: "Telnet", 445: "SMB", 1433: "SQL Server", 1521: "Oracle", 2019: "Caddy's admin API", 2049: "NFS" },
  ...{ 2375: "Docker", 2376: "Docker", 2379: "etcd", 2380: "etcd", 3306: "MySQL", 3389: "RDP", 3901: "Garage's RPC" },
  ...{ 3903: "Garage's admin API", 5432: "PostgreSQL", 5900: "VNC", 5984: "CouchDB", 6379: "Redis", 6432: "PgBouncer" },
  ...{ 6443: "the Kubernetes API", 8123: "ClickHouse", 9042: "Cassandra", 9200: "Elasticsearch", 10250: "the kubelet" },
  ...{ 11211: "memcached", 15672: "RabbitMQ's console", 27017: "MongoDB" },
};

const PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"].map(cidr);

/** A public range of more than 65,536 IPv4 addresses, or wider than an IPv6 provider's, is nobody's own. */
function isInternet(text: unknown): boolean {
  const range = typeof text === "string" && parseRange(text.trim());
  if (!range || range.prefix >= (range.address.kind() === "ipv4" ? 16 : 32)) return false;
  return !PRIVATE.some((block) => within(range, block));
}

interface Opening {
  from: number;
  to: number;
  /** How to close it. */
  fix: string;
}

const single = (port: unknown, fix: string): Opening[] =>
  typeof port === "number" ? [{ from: port, to: port, fix }] : [];

function firewallOpenings({ props }: Resource): Opening[] {
  const fix = at(props, "labels", "croft/service")
    ? "list your own ranges under hosts.sshAllowFrom for SSH, or access.from for a publicPort, or use croft tunnel"
    : "limit the rule's sourceIps to your own ranges, or remove it";
  return listAt(props, "rules").flatMap((rule) => {
    const inbound = at(rule, "direction") === "in" && /^(tcp|udp)$/.test(textAt(rule, "protocol") ?? "");
    const port = lacks(rule, "port") ? "any" : textAt(rule, "port");
    if (!inbound || port === undefined || !listAt(rule, "sourceIps").some(isInternet)) return [];
    const [from = 0, to = from] = /^(any)?$/.test(port) ? [1, 65535] : port.split("-").map(Number);
    return [{ from, to, fix }];
  });
}

/** The firewall shows only the public port, which may have any number. */
function containerOpenings(resource: Resource): Opening[] {
  const open =
    plannedRelease(resource)
      ?.published()
      .filter(({ from }) => from?.some(isInternet) ?? true) ?? [];
  // A container's own SSH server is no way into the host.
  return open
    .filter(({ publicPort, containerPort }) => publicPort !== containerPort && containerPort !== SSH)
    .flatMap(({ publicPort, containerPort }) =>
      single(containerPort, `remove "publicPort: ${publicPort}", or list your own ranges under access.from`),
    );
}

function serviceOpenings({ props }: Resource): Opening[] {
  const spec = at(props, "spec");
  const type = at(spec, "type");
  const unlimited =
    lacks(spec, "loadBalancerSourceRanges") || listAt(spec, "loadBalancerSourceRanges").some(isInternet);
  if (!(type === "NodePort" || (type === "LoadBalancer" && unlimited) || listAt(spec, "externalIPs").length > 0))
    return [];
  const fix = "make it a ClusterIP, or a LoadBalancer with your own loadBalancerSourceRanges";
  return listAt(spec, "ports").flatMap((port) => ["port", "targetPort"].flatMap((key) => single(at(port, key), fix)));
}

function openingsOf(resource: Resource): Opening[] {
  if (hcloudKind(resource) === "Firewall") return firewallOpenings(resource);
  if (hcloudKind(resource) === "LoadBalancerService") {
    const fix = "remove the service: a load balancer has no firewall";
    return ["listenPort", "destinationPort"].flatMap((key) => single(at(resource.props, key), fix));
  }
  if (/^Service(Patch)?$/.test(kubernetesKind(resource) ?? "")) return serviceOpenings(resource);
  if (plannedRelease(resource)) return containerOpenings(resource);
  return podsOf(resource).flatMap((pod) =>
    containersOf(pod)
      .flatMap((container) => listAt(container, "ports"))
      .filter((port) => at(pod, "hostNetwork") === true || at(port, "hostPort"))
      .flatMap((port) =>
        single(at(port, "containerPort"), "remove hostPort and hostNetwork, and use a ClusterIP Service"),
      ),
  );
}

function isBareServer(resource: Resource): boolean {
  const nets = listAt(resource.props, "publicNets");
  const isPrivate =
    nets.length > 0 && nets.every((net) => at(net, "ipv4Enabled") === false && at(net, "ipv6Enabled") === false);
  return hcloudKind(resource) === "Server" && !isPrivate && lacks(resource.props, "firewallIds");
}

export const noOpenAdminPorts: Rule = {
  name: "no-open-admin-ports",
  description: "No database or admin port is open to the internet.",
  lenient: "mandatory",
  check(resource) {
    const openings = openingsOf(resource);
    const open = Object.entries(ADMIN_PORTS).flatMap(([port, what]) => {
      const opening = openings.find(({ from, to }) => from <= Number(port) && Number(port) <= to);
      return opening ? [{ port: `${port} (${what})`, fix: opening.fix }] : [];
    });
    return [
      ...where(open[0], `It opens ${open.map(({ port }) => port).join(", ")} to the internet.`, open[0]?.fix ?? ""),
      ...where(
        isBareServer(resource),
        "It has no firewall, so every port is open.",
        "set firewallIds, which applies from the server's first boot",
      ),
    ];
  },
};

export const sshFromKnownRanges: Rule = {
  name: "ssh-from-known-ranges",
  description: "SSH is limited to known ranges.",
  lenient: "advisory",
  check(resource) {
    const opening = openingsOf(resource).find(({ from, to }) => from <= SSH && SSH <= to);
    return where(opening, "It opens SSH to the internet.", opening?.fix ?? "");
  },
};
