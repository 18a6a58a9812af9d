// The page that says how to run a shared server with Croft absent.
import { PROXY_UNIT } from "../base/routes";
import { OWN_SLOT, slotFor } from "../slot";
import type { HostFile } from "../workload";

export function serverManual(server: string): HostFile {
  const { suffix, settings, data, backups } = slotFor({ name: "NAME", server });
  const content = `# ${server}

Croft set this server up for several services, and it runs without Croft. The next \`pulumi up\` that reaches it may undo edits.

Each service has a page of its own, ${settings}/README.md, on how to operate, back up and restore it.

    systemctl list-units 'croft${suffix}-*'   # a hyphen in NAME is an underscore here
    systemctl reload ${PROXY_UNIT}         # a restart would interrupt every site

A service's data is in ${data}/, and its backups are in ${backups}/. Both stay when the
service is removed, until you delete them.
`;
  return { path: `${OWN_SLOT.settings}/README.md`, content };
}
