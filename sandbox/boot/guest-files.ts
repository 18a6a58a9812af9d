// A guest's disk: a folder with what it has written over the shared root.
import fs from "node:fs";
import path from "node:path";
import { readOrEmpty, writeFile } from "../files";
import type { Server } from "../plugins/hcloud/project";
import { GATEWAY, GATEWAY_V6, OUTSIDE, REGISTRY } from "./addresses";
import { rootFolder } from "./root";
import { scriptPath } from "./run";

const SYSTEM_CAS = "etc/ssl/certs/ca-certificates.crt";

export const guestFolder = (dir: string, serverId: number | string) => path.join(dir, "guests", String(serverId));
export const leaderFile = (dir: string, serverId: number) => path.join(dir, "devices", `${serverId}.pid`);
/** The CAs of the sandbox and of Pebble. */
export const trustFile = (dir: string) => path.join(dir, "trust.pem");

/** Each new guest gets a copy of what is in this folder, at the same paths. */
export const extraFiles = (dir: string) => path.join(dir, "guest-files");

/** The process id of a running guest's systemd. */
export function leaderOf(dir: string, serverId: number): number | undefined {
  return Number(readOrEmpty(leaderFile(dir, serverId))) || undefined;
}

/** What to put before a command to run it in a guest, as root. */
export const enterCommand = (leader: number) => [
  ...["nsenter", "--all", `--target=${leader}`],
  ...["/usr/bin/env", "-i", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8"],
];

/**
 * NoCloud alone, so that nothing asks a metadata address. cloud-init also reads that line with a shell script, which
 * knows only this form. The rest is what a container cannot or need not do.
 */
const CLOUD_INIT = `datasource_list: [NoCloud]
network: { config: disabled }
growpart: { mode: "off" }
resize_rootfs: false
locale: false
manage_etc_hosts: localhost
apt: { preserve_sources_list: true }
`;

/** Stands in for the unit of hc-utils, which Hetzner's image has. */
const IFUP_SCRIPT = "usr/local/lib/sandbox/ifup.sh";
const IFUP_UNIT = `[Unit]
After=network-online.target
[Service]
RemainAfterExit=true
ExecStart=/bin/bash /${IFUP_SCRIPT} %i
`;

/** systemd runs its generators at every reload, and these have nothing to do in a container. An empty file masks one. */
const IDLE_GENERATORS = "debug getty gpt-auto hibernate-resume rc-local run ssh system-update sysv tpm2"
  .split(" ")
  .map((name) => `etc/systemd/system-generators/systemd-${name}-generator`);

export interface PublicAddresses {
  ipv4?: string;
  ipv6?: string;
}

function publicNetwork({ ipv4, ipv6 }: PublicAddresses): string {
  return [
    "[Match]\nName=eth0\n[Network]\nLinkLocalAddressing=no\nIPv6AcceptRA=no",
    ...(ipv4 ? [`[Address]\nAddress=${ipv4}/32\n[Route]\nGateway=${GATEWAY}\nGatewayOnLink=yes`] : []),
    ...(ipv6 ? [`[Address]\nAddress=${ipv6}/64\nDuplicateAddressDetection=none\n[Route]\nGateway=${GATEWAY_V6}`] : []),
    "",
  ].join("\n");
}

function firstFiles({ id, name, userData, authorizedKeys }: Server): Record<string, string> {
  const metadata = { "instance-id": String(id), "local-hostname": name, "public-keys": authorizedKeys };
  return {
    "var/lib/cloud/seed/nocloud/user-data": userData,
    "var/lib/cloud/seed/nocloud/meta-data": JSON.stringify(metadata),
    "etc/cloud/cloud.cfg.d/99-sandbox.cfg": CLOUD_INIT,
    "etc/docker/daemon.json": JSON.stringify({ "registry-mirrors": [`https://${REGISTRY}`] }),
    "etc/resolv.conf": `nameserver ${OUTSIDE}\n`,
    "etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    ...Object.fromEntries(IDLE_GENERATORS.map((file) => [file, ""])),
  };
}

/** Readies the disk for a boot, and tells whether that is its first. */
export function prepareDisk(dir: string, server: Server, addresses: PublicAddresses): boolean {
  const folder = guestFolder(dir, server.id);
  const image = path.join(folder, "image");
  const first = !fs.lstatSync(image, { throwIfNoEntry: false });
  const trust = fs.readFileSync(trustFile(dir), "utf8");
  const files = {
    ...(first && firstFiles(server)),
    "etc/systemd/network/10-eth0.network": publicNetwork(addresses),
    "etc/systemd/system/hc-net-ifup@.service": IFUP_UNIT,
    [IFUP_SCRIPT]: fs.readFileSync(scriptPath("ifup.sh"), "utf8"),
    "usr/local/share/ca-certificates/sandbox.crt": trust,
    [SYSTEM_CAS]: trust,
  };
  const umask = process.umask(0o022);
  try {
    for (const name of ["work", "docker", "containerd"]) fs.mkdirSync(path.join(folder, name), { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      writeFile(path.join(folder, "upper", name), text, name.endsWith("user-data") ? 0o600 : 0o644);
    }
    if (first && fs.existsSync(extraFiles(dir)))
      fs.cpSync(extraFiles(dir), path.join(folder, "upper"), { recursive: true });
  } finally {
    process.umask(umask);
  }
  // A guest keeps the root that it was made from, even when a later Croft builds another.
  if (first) fs.symlinkSync(rootFolder(), image);
  return first;
}
