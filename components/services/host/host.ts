// One host: its Hetzner resources, first contact, and the release of its workload.
import { relative, sep } from "node:path";
import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { milliseconds } from "../../core/duration";
import { compact } from "../../core/values";
import { keyPair } from "../keys";
import { contentOf, maskedContentOf, secretsOf } from "./content";
import {
  attach,
  createPrimaryIps,
  createRecords,
  createServer,
  createVolume,
  joinNetwork,
  type Machine,
  type PrimaryIps,
} from "./machine";
import type { Target } from "./props";
import { HostRelease, HostSetup } from "./steps";
import { userData } from "./user-data";
import { type Template, template, type VolumeRole, type Workload } from "./workload";

export interface HostSpec {
  serverType: string;
  generation: number;
  privateAddress: string;
  /** The name to give the host in DNS, if any. */
  domain: string | undefined;
  volumes: { role: VolumeRole; size: number }[];
  protect: boolean;
  firewall: hcloud.Firewall;
  workload: Workload;
  /** What must be done before this host's release starts. */
  releaseAfter: pulumi.Resource[];
}

export interface Host extends PrimaryIps {
  /** The server's name. */
  name: string;
  domain: string | undefined;
  address: pulumi.Output<string>;
  privateAddress: string;
  /** The inputs with which any further SSH step reaches this host. Such a step depends on `release`. */
  target: { [Key in keyof Target]: pulumi.Input<NonNullable<Target[Key]>> };
  server: hcloud.Server;
  volumes: Partial<Record<VolumeRole, hcloud.Volume>>;
  records: hcloud.ZoneRrset[];
  setup: HostSetup;
  release: HostRelease;
}

function releaseInputs({ packages, masked, units, files }: Workload) {
  const delivered = files.map((file) => {
    const entry = compact({ content: contentOf(file), mode: file.secret ? "600" : "644", restarts: file.restarts });
    return [file.path, entry] as const;
  });
  return { packages, masked, units, files: Object.fromEntries(delivered), secrets: secretsOf(files) };
}

function renderedFiles({ files }: Workload, boot: Template): Record<string, pulumi.Input<string>> {
  const all = [...files, { path: "/user-data.yaml", content: boot }];
  return Object.fromEntries(all.map((file) => [file.path.slice(1), maskedContentOf(file)]));
}

export function declareHost(machine: Machine, spec: HostSpec): Host {
  const { name, group, parent } = machine;
  const { workload, domain, privateAddress } = spec;
  const { renderTo, connectTimeout = "5m" } = group.settings.hosts ?? {};

  const volumes = spec.volumes.map(({ role, size }) => ({
    role,
    volume: createVolume(machine, role, size, spec.protect),
  }));
  const devices = volumes.map(({ role, volume }) => ({ role, device: volume.linuxDevice }));
  const ips = createPrimaryIps(machine);
  const records = domain ? createRecords(machine, domain, ips) : [];

  const hostKey = keyPair(`${name}-host-key`, parent);
  // Whoever read one server's user data must not be able to pose as its successor.
  const bootstrapKey = keyPair(`${name}-bootstrap-key-${spec.generation}`, parent);
  const boot = template(
    { clientKey: group.key.publicKey, bootstrapKey: { ...bootstrapKey }, volumes: devices },
    (values) => userData(workload, values),
  );
  const server = createServer(machine, { ...spec, ips, userData: contentOf({ content: boot, secret: true }) });
  const network = joinNetwork(machine, server, privateAddress);
  const attachments = volumes.map(({ role, volume }) => attach(machine, server, role, volume));

  const target = compact({
    server: machine.server,
    serverId: server.id,
    address: ips.ipv4.ipAddress,
    hostKey: hostKey.publicKey,
    clientKey: group.key.privateKey,
    connectTimeout: milliseconds(connectTimeout),
    renderTo: renderTo && (relative(process.cwd(), renderTo).replaceAll(sep, "/") || "."),
  });
  const setup = new HostSetup(
    `${name}-setup`,
    {
      ...target,
      bootstrapKey: bootstrapKey.publicKey,
      hostPrivateKey: hostKey.privateKey,
      volumes: volumes.map(({ role, volume }) => ({
        role,
        id: volume.id,
        device: volume.linuxDevice,
        size: volume.size,
      })),
    },
    { parent, dependsOn: attachments },
  );
  const release = new HostRelease(
    `${name}-release`,
    { ...target, ...releaseInputs(workload), setupId: setup.id, rendered: renderTo && renderedFiles(workload, boot) },
    // Caddy asks for a certificate as soon as it starts, so the name must resolve by then.
    { parent, dependsOn: [network, ...records, ...spec.releaseAfter] },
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
    setup,
    release,
  };
}
