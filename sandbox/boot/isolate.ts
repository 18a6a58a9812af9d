// The booted world lives in a network namespace of its own, which a process can only be started in.
import fs from "node:fs";
import { runCommand } from "../command";
import { SandboxError } from "../errors";
import { onPath } from "../tools";
import { buildRoot } from "./root";

/** Names the network namespace that the process was started from. */
const ISOLATED_VARIABLE = "CROFT_SANDBOX_LEFT";

/** The Debian package that holds each program. */
const PROGRAMS = {
  mmdebstrap: "mmdebstrap",
  "systemd-nspawn": "systemd-container",
  ip: "iproute2",
  nft: "nftables",
  "mkfs.ext4": "e2fsprogs",
  losetup: "mount",
  setpriv: "util-linux",
  pebble: "pebble",
  "docker-registry": "docker-registry",
  containerd: "containerd",
  runc: "runc",
};
/** The same for files that are not on PATH. */
const FILES = {
  "/usr/share/keyrings/debian-archive-keyring.gpg": "debian-archive-keyring",
  "/usr/lib/cni/bridge": "containernetworking-plugins",
};

const namespaceOf = (pid: number | "self") => fs.readlinkSync(`/proc/${pid}/ns/net`);

/** Whether this process is the one that `isolate` started. Only there may the network be changed. */
export function isIsolated(): boolean {
  const left = process.env[ISOLATED_VARIABLE];
  return left !== undefined && left === namespaceOf(process.ppid) && left !== namespaceOf("self");
}

/** `more` names further programs, each with its Debian package. */
export function checkMachine(more: Record<string, string> = {}): void {
  if (process.platform !== "linux" || process.getuid?.() !== 0) {
    throw new SandboxError(
      "--boot needs Linux and root. Run it with sudo, or leave --boot out to write each host's files to a folder instead.",
    );
  }
  const programs = Object.entries({ ...PROGRAMS, ...more }).filter(([program]) => !onPath(program));
  const files = Object.entries(FILES).filter(([file]) => !fs.existsSync(file));
  const missing = [...programs, ...files].map(([, name]) => name);
  if (missing.length === 0) return;
  throw new SandboxError(
    `--boot needs packages that this machine lacks. On Debian or Ubuntu, run:\n  apt-get install --no-install-recommends ${missing.join(" ")}`,
  );
}

/** Runs this same program again in new namespaces, and returns its status. It dies if this process does. */
export async function isolate(): Promise<number> {
  buildRoot();
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [ISOLATED_VARIABLE]: namespaceOf("self") };
  return runCommand(["setpriv", "--pdeathsig", "KILL", "unshare", "--net", "--mount", ...again], env);
}
