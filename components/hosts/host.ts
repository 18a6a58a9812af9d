// One server: its Hetzner resources, first contact and base.
import { relative, sep } from "node:path";
import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { milliseconds } from "../core/duration";
import { digest } from "../core/names";
import { provided } from "../core/pulumi/mocked";
import { after } from "../core/pulumi/outputs";
import { compact } from "../core/values";
import type { VolumeRole } from "./base/mounts";
import { networkFiles } from "./base/network";
import { userData } from "./base/user-data";
import { createPrimaryIps } from "./hetzner/addresses";
import { ipv4Of } from "./hetzner/dns";
import type { Machine, PrimaryIps } from "./hetzner/machine";
import { createServer, joinNetwork } from "./hetzner/server";
import { type AttachedVolume, attachVolumes } from "./hetzner/volumes";
import type { ServerPlace } from "./placement";
import { contentOf } from "./release/content";
import { Release, type Releasable, renderedFiles } from "./release/declare";
import { HostLoginKey, HostSetup, type Inputs } from "./resources";
import { BASE_SLOT } from "./slot";
import { type KeyPair, lastingKey, passingKey } from "./ssh/keys";
import type { Login } from "./ssh/target";
import type { VolumeSpec } from "./volume-plan";
import { template, type Workload } from "./workload";

export interface ServerSpec extends Pick<ServerPlace, "domain" | "privateAddress"> {
  serverType: string | Promise<string>;
  generation: number;
  volumes: VolumeSpec[];
  protect: boolean;
  firewall: hcloud.Firewall;
  base: Workload;
  /** The base and the services, for cloud-init. */
  whole: Workload;
  /** The instance before it. Their proxies restart one at a time. */
  after: DeclaredServer | undefined;
}

export interface DeclaredServer extends PrimaryIps, Releasable {
  /** The server's name. */
  name: string;
  /** Its DNS name, where it has one. */
  domain: string | undefined;
  /** Its public IPv4 address. */
  address: pulumi.Output<string>;
  /** Its address in the private network. */
  privateAddress: string;
  /** The Hetzner server. */
  server: hcloud.Server;
  /** Its volumes, by role. */
  volumes: Partial<Record<VolumeRole, hcloud.Volume>>;
  /** The step that makes first contact with the server. */
  setup: HostSetup;
  /** What goes with the service. Then nothing is left for its steps to revoke, even on a dead host. */
  endsWith: pulumi.Resource;
  /** Where services share it: the name that it was first deployed under. */
  sharedServer?: string;
}

/** A server, with one service's slot on it. */
export interface Host extends DeclaredServer {
  /** The step that delivers the service's files and starts its units. Any further step depends on it. */
  release: Release;
  /** The DNS records of its name. */
  records: hcloud.ZoneRrset[];
}

function loginOf({ server, group }: Machine, ips: PrimaryIps, hostKey: KeyPair) {
  const { renderTo, connectTimeout = "5m", jumpHost } = group.settings.hosts ?? {};
  return compact({
    server,
    address: ipv4Of(ips),
    hostKey: hostKey.publicKey,
    clientKey: group.key.privateKey,
    connectTimeout: milliseconds(connectTimeout),
    jump: jumpHost && pulumi.output({ ...jumpHost, privateKey: pulumi.secret(jumpHost.privateKey) }),
    renderTo: renderTo && (relative(process.cwd(), renderTo).replaceAll(sep, "/") || "."),
  });
}

/** Each step that takes this login depends on the resource whose deletion revokes its key. */
function revocable<Given extends Inputs<Login> & { clientKey: pulumi.Output<string> }>(
  { name, parent }: Machine,
  login: Given,
  revision: string,
  { ipv4 }: PrimaryIps,
): Given {
  const key = new HostLoginKey(`${name}-login-${digest(revision).slice(0, 8)}`, login, { parent, deletedWith: ipv4 });
  return { ...login, clientKey: after([key], login.clientKey) };
}

/** The engine deletes first contact's step before an attachment only if it takes one of that attachment's outputs. */
const toMount = ({ role, volume, attachment }: AttachedVolume): pulumi.Inputs => ({
  role,
  id: attachment.id,
  device: volume.linuxDevice,
  size: volume.size,
});

export function declareServer(machine: Machine, spec: ServerSpec): DeclaredServer {
  const { name, group, parent } = machine;
  const { domain, privateAddress } = spec;
  const ips = createPrimaryIps(machine, spec.protect);

  const hostKey = lastingKey(`${name}-host-key`, { ...group.scope, name: `${machine.server}-host-key` }, parent);
  // Whoever read one server's user data must not be able to pose as its successor.
  const bootstrapKey = passingKey(`${name}-bootstrap-key-${spec.generation}`, parent);
  const keys = { clientKey: group.key.publicKey, bootstrapKey: { ...bootstrapKey } };
  const boot = { path: "/user-data.yaml", content: template(keys, (known) => userData(spec.whole, known)) };
  const keyRevision = group.settings.hosts?.keyRevision?.toString() ?? "";
  const login = revocable(machine, loginOf(machine, ips, hostKey), keyRevision, ips);
  // The steps up to first contact may find a server that has yet to get a rotated key.
  const earlierKeys = group.key.previous?.apply((key) => [key]);

  const { server, stop, api } = createServer(machine, {
    ...spec,
    ips,
    login: { ...login, earlierKeys },
    userData: contentOf({ ...boot, secret: true }),
  });
  const volumes = attachVolumes(machine, server, spec.volumes, spec.protect);
  const network = joinNetwork(machine, server, privateAddress, volumes.at(-1)?.attachment);
  const mac = provided(network.macAddress, "86:00:00:00:00:00");

  const target = { ...login, serverId: server.id };
  const { stoppedAt } = stop;
  const contact = {
    ...{ keyRevision, earlierKeys, api },
    bootstrapKey: bootstrapKey.publicKey,
    hostPrivateKey: hostKey.privateKey,
    network: pulumi.output({ address: privateAddress, mac, range: group.range }).apply(networkFiles),
    volumes: volumes.map(toMount),
  };
  const setup = new HostSetup(`${name}-setup`, { ...target, stoppedAt, ...contact }, { parent });

  const rendered = login.renderTo && renderedFiles([...spec.base.files, boot]);
  const started = { setupId: setup.id, stoppedAt };
  const inputs = { ...target, ...started, slot: BASE_SLOT, rendered };
  const base = new Release("HostBase", `${name}-base`, spec.base, inputs, { parent, dependsOn: spec.after?.base });

  return {
    ...ips,
    ...{ domain, privateAddress, target, server, network, setup, base },
    name: machine.server,
    // The address outlives each server.
    endsWith: ips.ipv4,
    address: target.address,
    volumes: Object.fromEntries(volumes.map(({ role, volume }) => [role, volume])),
    releaseInputs: { ...started, renderedByBase: rendered && Object.keys(rendered) },
  };
}
