// What a slot gets beside the workload of its service type, such as the page that says how to run it with Croft absent.
import { publicPortFiles } from "../hosts/base/firewall";
import { PROXY_UNIT, routeFiles } from "../hosts/base/routes";
import { watchedFiles } from "../hosts/base/watch/workload";
import type { ServerPlace } from "../hosts/placement";
import { isShared, labelOf, library, nameIn, scriptFiles, type Slot } from "../hosts/slot";
import { combine, type HostFile, type Workload } from "../hosts/workload";
import { backupPlaces, type HostBackups, repositoriesOf } from "./backup/engine";
import { backupWorkload } from "./backup/workload";

function backupSection(server: string, backups: HostBackups | undefined): string {
  if (!backups) return "This host takes no backups.";
  const { local, prefix, config } = backupPlaces(backups, server);
  const command = nameIn(backups.slot, "backup");
  const places = { local: `${local}, on the backup volume`, s3: `${prefix}/ in the bucket that secrets.env names` };
  return `${backups.engine.name} backs up ${backups.data.folder} whenever ${command}.timer finds that due, to:

${repositoriesOf(backups)
  .map((name) => `- ${name}: ${places[name]}`)
  .join("\n")}

The settings are in ${config}/. The KEY in secrets.env decrypts the backups. Keep a copy off this host.
After a rotation, EARLIER_KEYS has the keys of the repositories beside these.

    ${command} status                  # each repository's last success and drill
    ${command} now                     # back up now
    ${command} list
    ${command} verify                  # restore into scratch space, and check the result
    journalctl -u ${command}

## Restore

    ${command} restore                 # the newest backup; it does not ask first
    ${command} restore --to '2026-01-31 14:00 UTC' --from REPO
    ${command} restore --allow-older   # where the newest data cannot be restored

Passwords and keys go back with the data. Run \`pulumi up --refresh\` to set the current ones again.

The service runs until the backup has been fetched. The data that it had is kept until it is healthy again, and is put
back if it is not. To get files out and leave the service alone:

${backups.engine.byHand(`${command} tool REPO`)}`;
}

function manual(
  slot: Slot,
  server: string,
  { units, reloads = [], routes = [] }: Workload,
  backups?: HostBackups,
): HostFile {
  const services = [...units.filter((unit) => unit.endsWith(".service")), ...(routes.length > 0 ? [PROXY_UNIT] : [])];
  const reloading =
    reloads.length > 0 ? `\n    systemctl reload ${reloads.join(" ")}   # a restart that drops no request` : "";
  const page = `# ${labelOf({ server, slot })}

Croft set this host up, and it runs without Croft. The next \`pulumi up\` that reaches it may undo edits.

## Operate

    systemctl status ${services.join(" ")}
    systemctl restart UNIT${reloading}
    journalctl -f -u UNIT
    journalctl -u croft-watch              # what the server's own checks have restarted and reported
    apt-get update && apt-get upgrade

Settings are in ${slot.settings}/, and the firewall's rules in /etc/croft/firewall.nft. Whatever outlives the server is on
the volumes under /storage/. The last releases are in ${slot.state}/releases/.

## Back up

${backupSection(server, backups)}
`;
  return { path: `${slot.settings}/README.md`, content: page };
}

/** All that Croft puts in the slot: the library, the type's own workload, its routes, its backups and the manual. */
export function slotWorkload(
  slot: Slot,
  place: ServerPlace & { service: string },
  own: Workload,
  backups?: HostBackups,
): Workload {
  const { server } = place;
  return combine({ files: scriptFiles(slot, library(slot)) }, own, backups ? backupWorkload(backups, server) : {}, {
    files: [
      ...routeFiles(slot, own.routes ?? []),
      ...(isShared(slot) ? publicPortFiles(slot, own.ports) : []),
      ...watchedFiles(slot, place.service),
      manual(slot, server, own, backups),
    ],
  });
}
