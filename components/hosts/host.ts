// One host: its Hetzner resources, first contact, and the release of its workload.
import { relative, sep } from "node:path";
import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { milliseconds, seconds } from "../core/duration";
import { provided } from "../core/pulumi/mocked";
import { type Dependencies, withMore } from "../core/pulumi/outputs";
import { compact } from "../core/values";
import { networkFiles } from "./base/network";
import { userData } from "./base/user-data";
import { createPrimaryIps } from "./hetzner/addresses";
import { createRecordSets, ipv4Of } from "./hetzner/dns";
import type { Machine, PrimaryIps } from "./hetzner/machine";
import { createServer, joinNetwork } from "./hetzner/server";
import { attachVolumes, type VolumeSpec } from "./hetzner/volumes";
import { contentOf, maskedContentOf, secretsOf } from "./release/content";
import { HostRelease, HostSetup, type Inputs } from "./resources";
import { lastingKey, passingKey } from "./ssh/keys";
import type { ReleaseProps, Target } from "./ssh/target";
import {
  combine,
  type HostFile,
  IMAGE_FILE,
  type Template,
  template,
  type VolumeRole,
  type Workload,
} from "./workload";

export interface HostSpec {
  serverType: string | Promise<string>;
  generation: number;
  privateAddress: string;
  /** The name to give the host in DNS, if any. */
  domain: string | undefined;
  volumes: VolumeSpec[];
  protect: boolean;
  firewall: hcloud.Firewall;
  workload: Workload;
  /** What the user adds. Cloud-init gets none of it, so that a mistake there cannot spoil a first boot. */
  extras: Partial<Workload>;
  image?: Inputs<Pick<ReleaseProps, "image" | "keepTag" | "imageUnit" | "imageOf">>;
  /** What must be done before this host's release starts. */
  releaseAfter: Dependencies;
}

export interface Host extends PrimaryIps {
  /** The server's name. */
  name: string;
  /** Its DNS name, where it has one. */
  domain: string | undefined;
  /** Its public IPv4 address. */
  address: pulumi.Output<string>;
  /** Its address in the private network. */
  privateAddress: string;
  /** The inputs with which any further SSH step reaches this host. Such a step depends on `release`. */
  target: { [Key in keyof Target]: pulumi.Input<NonNullable<Target[Key]>> };
  /** The Hetzner server. */
  server: hcloud.Server;
  /** Its volumes, by role. */
  volumes: Partial<Record<VolumeRole, hcloud.Volume>>;
  /** The DNS records of its name. */
  records: hcloud.ZoneRrset[];
  /** Its place in the private network. */
  network: hcloud.ServerNetwork;
  /** The step that makes first contact with the server. */
  setup: HostSetup;
  /** The step that delivers its files and starts its units. */
  release: HostRelease;
}

function modeOf({ secret, group, executable }: HostFile): string {
  if (secret && executable) return group ? `750:${group}` : "700";
  if (secret) return group ? `640:${group}` : "600";
  return executable ? "755" : "644";
}

function releaseInputs({ packages, masked, units, files, loopbackPorts }: Workload, image: HostSpec["image"]) {
  const delivered = files.map((file) => {
    const entry = compact({ content: contentOf(file), mode: modeOf(file), restarts: file.restarts });
    return [file.path, entry] as const;
  });
  const named = image ? [{ path: IMAGE_FILE, content: template({ name: image.image }, String) }] : [];
  const secrets = secretsOf([...files, ...named]);
  return { packages, masked, units, loopbackPorts, files: Object.fromEntries(delivered), secrets, ...image };
}

function renderedFiles({ files }: Workload, boot: Template): Record<string, pulumi.Input<string>> {
  const all = [...files, { path: "/user-data.yaml", content: boot }];
  return Object.fromEntries(all.map((file) => [file.path.slice(1), maskedContentOf(file)]));
}

export function declareHost(machine: Machine, spec: HostSpec): Host {
  const { name, group, parent } = machine;
  const { workload, domain, privateAddress } = spec;
  const { renderTo, connectTimeout = "5m", minHealthyTime, jumpHost } = group.settings.hosts ?? {};

  const ips = createPrimaryIps(machine, spec.protect);
  const records = domain ? createRecordSets(machine, { name: domain }, [ips]) : [];

  const hostKey = lastingKey(`${name}-host-key`, `${machine.server}-host-key`, group.scope, parent);
  // Whoever read one server's user data must not be able to pose as its successor.
  const bootstrapKey = passingKey(`${name}-bootstrap-key-${spec.generation}`, parent);
  const boot = template({ clientKey: group.key.publicKey, bootstrapKey: { ...bootstrapKey } }, (values) =>
    userData(workload, values),
  );
  const login = compact({
    server: machine.server,
    address: ipv4Of(ips),
    hostKey: hostKey.publicKey,
    clientKey: group.key.privateKey,
    connectTimeout: milliseconds(connectTimeout),
    jump: jumpHost && pulumi.output({ ...jumpHost, privateKey: pulumi.secret(jumpHost.privateKey) }),
    renderTo: renderTo && (relative(process.cwd(), renderTo).replaceAll(sep, "/") || "."),
  });
  const { server, stop } = createServer(machine, {
    ...spec,
    ips,
    login,
    userData: contentOf({ content: boot, secret: true }),
  });
  const volumes = attachVolumes(machine, server, spec.volumes, spec.protect);
  const network = joinNetwork(machine, server, privateAddress, volumes.at(-1)?.attachment);
  const mac = provided(network.macAddress, "86:00:00:00:00:00");

  const target = { ...login, serverId: server.id };
  const { stoppedAt } = stop;
  const setup = new HostSetup(
    `${name}-setup`,
    {
      ...target,
      stoppedAt,
      bootstrapKey: bootstrapKey.publicKey,
      hostPrivateKey: hostKey.privateKey,
      network: pulumi.output({ address: privateAddress, mac, range: group.range }).apply(networkFiles),
      volumes: volumes.map(({ role, volume, attachment }) => ({
        role,
        // The engine deletes this step before an attachment only if it takes one of that attachment's outputs.
        id: attachment.id,
        device: volume.linuxDevice,
        size: volume.size,
      })),
    },
    { parent },
  );
  const whole = combine(workload, spec.extras);
  const release = new HostRelease(
    `${name}-release`,
    {
      ...target,
      ...releaseInputs(whole, spec.image),
      watched: spec.extras.units,
      minHealthySeconds: minHealthyTime === undefined ? undefined : seconds(minHealthyTime),
      setupId: setup.id,
      stoppedAt,
      rendered: renderTo && renderedFiles(whole, boot),
    },
    // Caddy asks for a certificate as soon as it starts, so the name must resolve by then.
    { parent, dependsOn: withMore(spec.releaseAfter, () => [network, ...records]) },
  );

  return {
    ...ips,
    name: machine.server,
    domain,
    address: target.address,
    privateAddress,
    target,
    server,
    volumes: Object.fromEntries(volumes.map(({ role, volume }) => [role, volume])),
    records,
    network,
    setup,
    release,
  };
}
