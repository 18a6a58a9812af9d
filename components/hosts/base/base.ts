// What every server has, whatever its services: a firewall, key-only SSH, upkeep, its own checks and, where any may have a route, the proxy.
import type { Input } from "@pulumi/pulumi";
import { toCidr } from "../../core/ranges";
import type { HostsConfig } from "../settings-schema";
import { combine, template, type Workload } from "../workload";
import type { ProxyOptions } from "./caddyfile";
import { firewall, SSH_PORT } from "./firewall";
import { proxy } from "./proxy";
import type { AlertOptions } from "./watch/alerts";
import { watch } from "./watch/workload";

export interface BaseOptions extends ProxyOptions, AlertOptions {
  /** People's public keys. */
  authorizedKeys: readonly Input<string>[];
}

const PEOPLE = "/etc/ssh/croft_authorized_keys";

/** A client that has gone silent is dropped, which frees the database locks that its tunnel holds. */
const SSHD = `HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile .ssh/authorized_keys ${PEOPLE}
PermitRootLogin prohibit-password
PasswordAuthentication no
KbdInteractiveAuthentication no
ClientAliveInterval 30
ClientAliveCountMax 4
`;

function sshd({ hosts, authorizedKeys }: BaseOptions): Partial<Workload> {
  const people = template({ keys: [...authorizedKeys] }, ({ keys }) => keys.map((key) => `${key.trim()}\n`).join(""));
  return {
    ports: [{ port: SSH_PORT, description: "SSH", from: hosts?.sshAllowFrom?.map(toCidr) }],
    files: [
      { path: "/etc/ssh/sshd_config.d/10-croft.conf", content: SSHD, restarts: "ssh.service", bootstrap: true },
      { path: PEOPLE, content: people },
    ],
  };
}

const JOURNAL = "[Journal]\nSystemMaxUse=500M\n";

/** Debian's own settings choose the updates: those of its security archive and of its point releases. */
const updates = (enabled: boolean): string => `APT::Periodic::Update-Package-Lists "1";
APT::Periodic::Unattended-Upgrade "${Number(enabled)}";
APT::Periodic::CleanInterval "7";
Unattended-Upgrade::Automatic-Reboot "false";
`;

function upkeep({ securityUpdates = true }: HostsConfig = {}): Partial<Workload> {
  return {
    packages: ["unattended-upgrades"],
    files: [
      { path: "/etc/apt/apt.conf.d/60croft", content: updates(securityUpdates) },
      { path: "/etc/systemd/journald.conf.d/10-croft.conf", content: JOURNAL, restarts: "systemd-journald.service" },
      { path: "/etc/motd.d/croft", content: "How to operate, back up and restore this host: /etc/croft/README.md\n" },
    ],
  };
}

/** The base for the ports and routes of a server's services. Its `ports` are all that the server opens. */
export function baseWorkload({ ports, routes = [] }: Workload, options: BaseOptions): Workload {
  const served = routes.length > 0 || options.shared ? proxy(routes, options) : {};
  const rest = combine(sshd(options), { ports }, served, upkeep(options.hosts), watch(options, options.hosts));
  return combine(firewall(rest.ports, options.shared), rest);
}
