// How a host looks after itself.
import type { HostsConfig } from "../schema";
import type { Workload } from "../workload";

const JOURNAL = "[Journal]\nSystemMaxUse=500M\n";

/** Debian's own settings choose the updates: those of its security archive and of its point releases. */
const updates = (enabled: boolean): string => `APT::Periodic::Update-Package-Lists "1";
APT::Periodic::Unattended-Upgrade "${Number(enabled)}";
APT::Periodic::CleanInterval "7";
Unattended-Upgrade::Automatic-Reboot "false";
`;

export function upkeep({ securityUpdates = true }: HostsConfig = {}): Partial<Workload> {
  return {
    packages: ["unattended-upgrades"],
    files: [
      { path: "/etc/apt/apt.conf.d/60croft", content: updates(securityUpdates) },
      { path: "/etc/systemd/journald.conf.d/10-croft.conf", content: JOURNAL, restarts: "systemd-journald.service" },
    ],
  };
}
