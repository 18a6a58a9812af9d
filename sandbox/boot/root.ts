// The Debian root that every guest boots from. It is built once for each user.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { SandboxError } from "../errors";
import { cacheFolder } from "../tools";
import { scriptPath } from "./run";

const SUITE = "trixie";

/** What a cloud image has. */
const INSTALLED = [
  ...["systemd", "systemd-sysv", "dbus", "cloud-init", "openssh-server", "iproute2", "e2fsprogs"],
  ...["curl", "ca-certificates", "procps", "sudo"],
];

/** The largest libraries that PostgreSQL needs. They have no program and no service, and each guest would unpack them anew. */
const LIBRARIES = ["libllvm19", "libicu76", "libperl5.40"];

/** What a guest can install, and an image can be built from. */
const OFFERED = [
  ...["docker.io", "docker-cli", "apparmor", "jq", "caddy", "nftables", "busybox", "unattended-upgrades"],
  ...["postgresql", "postgresql-17", "postgresql-17-pgvector", "postgresql-17-postgis-3", "pgbackrest"],
  ...["restic", "nmap", "ssh-audit"],
  ...["valkey-server", "conntrack", "tzdata-legacy", "prometheus-node-exporter", "iputils-ping", "ntfy"],
];

const SCRIPT = scriptPath("build-root.sh");
const ARGUMENTS = [SUITE, [...INSTALLED, ...LIBRARIES].join(), OFFERED.join()];

/** A name in the cache that changes with what goes into the entry. */
export function cacheEntry(kind: string, ...inputs: (string | Buffer)[]): string {
  const hash = inputs.reduce((sum, input) => sum.update(input).update("\0"), createHash("sha256"));
  fs.mkdirSync(cacheFolder("boot"), { recursive: true, mode: 0o700 });
  return path.join(cacheFolder("boot"), `${kind}-${hash.digest("hex").slice(0, 16)}`);
}

export const rootFolder = (): string => cacheEntry(SUITE, fs.readFileSync(SCRIPT), ...ARGUMENTS);

/** Needs the machine's network, unless the root is there already. */
export function buildRoot(): void {
  const root = rootFolder();
  if (fs.existsSync(root)) return;
  console.error(`Building Debian 13 for the guests in ${root}. This takes a few minutes, once.`);
  const { status, stderr } = spawnSync("bash", [SCRIPT, root, ...ARGUMENTS], { encoding: "utf8", maxBuffer: 1 << 26 });
  if (status === 0) return;
  throw new SandboxError(`cannot build the guests' root:\n  ${stderr.trim().split("\n").slice(-10).join("\n  ")}`);
}
