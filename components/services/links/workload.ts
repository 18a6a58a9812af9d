// What links put on the host of the service that has them.
import type { Input } from "@pulumi/pulumi";
import { linkPortsPath, type Slot } from "../../hosts/slot";
import { type HostFile, template } from "../../hosts/workload";

/** The folder of the CAs' certificates, in the container. */
export const LINK_FILES = "/etc/croft/links";

const onHost = ({ settings }: Slot, path: string): string => `${settings}/links${path.slice(LINK_FILES.length)}`;

export interface Linked {
  variables: Record<string, Input<string>>;
  /** Declares what a release command needs, and returns its variables: the same, with admin rights in each database. */
  forRelease(): Record<string, Input<string>>;
  /** What is linked to, such as `database:db/shop`. */
  ids: string[];
  /** Content by path. None of it is secret. */
  files: Record<string, Input<string>>;
  /** What the links reach on the private network. Each is known once it is open. */
  ports: Input<LinkedPort>[];
}

export interface LinkedPort {
  service: string;
  address: string;
  port: number;
}

/** The list of ports that each release, and `croft status`, ask from the host. `slot-lib.sh` has its format. */
export function linkPortsFiles(slot: Slot, ports: Linked["ports"] = []): HostFile[] {
  const content = template({ ports }, ({ ports }) =>
    [...new Set(ports.map(({ service, address, port }) => `${address} ${port} ${service}\n`))].join(""),
  );
  return ports.length > 0 ? [{ path: linkPortsPath(slot), content }] : [];
}

export function linkFiles(slot: Slot, restarts: string, files: Linked["files"] = {}): HostFile[] {
  return Object.entries(files).map(([path, pem]) => ({
    path: onHost(slot, path),
    content: template({ pem }, ({ pem }) => pem),
    restarts,
  }));
}

/** The mounts, as Docker's API takes them, that show those files to the container. */
export function linkMounts(slot: Slot, files: Linked["files"] = {}): object[] {
  return Object.keys(files).map((path) => ({ Type: "bind", Source: onHost(slot, path), Target: path, ReadOnly: true }));
}
