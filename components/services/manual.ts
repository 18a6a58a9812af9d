// The page on each host that says how to run it with Croft absent.
import type { HostFile, Workload } from "../hosts/workload";
import { type HostBackups, placesOf, repositoriesOf } from "./backup/workload";

const PATH = "/etc/croft/README.md";

function byHand({ data }: HostBackups): string {
  if (data.engine === "restic") {
    return `    croft-backup tool REPO snapshots --tag croft
    croft-backup tool REPO restore latest --tag croft --target /var/tmp/restored

On any other machine, restic needs only the repository and the key. Use the snapshots tagged "croft".`;
  }
  return `    croft-backup tool REPO info
    croft-backup tool REPO restore --pg1-path /var/tmp/restored

On any other machine, pgBackRest needs only /etc/pgbackrest/pgbackrest.conf. The stanza is "main". The backups
hold no postgresql.conf or pg_hba.conf: those are in /etc/croft/postgresql/.`;
}

function backupSection(server: string, backups: HostBackups | undefined): string {
  if (!backups) return "This host takes no backups.";
  const { local, prefix } = placesOf(backups.data, server);
  const places = { local: `${local}, on the backup volume`, s3: `${prefix}/ in the bucket that secrets.env names` };
  return `${backups.data.engine} backs up ${backups.data.folder} whenever croft-backup.timer finds that due, to:

${repositoriesOf(backups)
  .map((name) => `- ${name}: ${places[name]}`)
  .join("\n")}

The settings are in /etc/croft/backup/. The KEY in secrets.env decrypts the backups. Keep a copy off this host.

    croft-backup status                  # each repository's last success
    croft-backup now                     # back up now
    croft-backup list
    croft-backup verify                  # restore into scratch space, and check the result
    journalctl -u croft-backup

## Restore

    croft-backup restore                 # the newest backup; it does not ask first
    croft-backup restore --to '2026-01-31 14:00 UTC' --from REPO
    croft-backup restore --allow-older   # where the newest data cannot be restored

Passwords and keys go back with the data. Run \`pulumi up --refresh\` to set the current ones again.

The service runs until the backup has been fetched. The data that it had is kept until it is healthy again, and is put
back if it is not. To get files out and leave the service alone:

${byHand(backups)}`;
}

export function manualFiles(server: string, { units }: Workload, backups: HostBackups | undefined): HostFile[] {
  const services = units.filter((unit) => unit.endsWith(".service")).join(" ");
  const page = `# ${server}

Croft set this host up, and it runs without Croft. The next \`pulumi up\` that reaches it may undo edits.

## Operate

    systemctl status ${services}
    systemctl restart UNIT
    journalctl -f -u UNIT
    apt-get update && apt-get upgrade

Settings are in /etc/croft/, and the firewall's rules in /etc/croft/firewall.nft. Whatever outlives the server is on
the volumes under /storage/. The last releases are in /var/lib/croft/releases/.

## Back up

${backupSection(server, backups)}
`;
  return [
    { path: PATH, content: page },
    { path: "/etc/motd.d/croft", content: `How to operate, back up and restore this host: ${PATH}\n` },
  ];
}
