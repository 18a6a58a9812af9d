// The steps that configure PostgreSQL. They reach its Unix socket through SSH, where root is the superuser.
import { CroftError } from "../../core/errors";
import { stepProvider } from "../host/step";
import { tunnelled } from "../host/tunnel";
import { applyDatabase, closeCluster, hasDatabase, removeDatabase } from "./databases";
import type { ClusterProps, DatabaseProps, UserProps } from "./props";
import { applyUser, hasUser, removeUser } from "./users";
import { SOCKET } from "./workload";

export const cluster = stepProvider<ClusterProps>({
  // The release upgrades. This only refuses at preview what the host would refuse later.
  refuse({ majorVersion: old }, { server, majorVersion, upgradeFrom }) {
    if (majorVersion === old || upgradeFrom === old) return;
    const holds = `majorVersion is ${majorVersion}, but ${server} holds the data of PostgreSQL ${old}`;
    throw new CroftError(
      majorVersion > old
        ? `${holds}\n    fix: set it back to ${old}; or, to upgrade the data, set upgradeFrom: ${old}`
        : `${holds}, which cannot be downgraded\n` +
            `    fix: set it back to ${old}; or declare a second service, and use croft db export and croft db import`,
    );
  },
  apply: tunnelled(SOCKET, async (dial) => void (await closeCluster(dial))),
  holds: async () => true,
  remove: async () => undefined,
});

export const database = stepProvider<DatabaseProps>({
  apply: tunnelled(SOCKET, applyDatabase),
  holds: tunnelled(SOCKET, hasDatabase),
  remove: tunnelled(SOCKET, async (dial, props: DatabaseProps) => {
    if (!(await removeDatabase(dial, props))) return;
    console.warn(
      `The database "${props.database}" stays on ${props.server}, with its owner locked out. Declare it again to use ` +
        'it. To delete it, declare it with "onDelete: drop", run pulumi up, and remove it again.',
    );
  }),
});

export const user = stepProvider<UserProps>({
  apply: tunnelled(SOCKET, async (dial, props: UserProps, olds?: UserProps) => {
    if (olds && olds.database !== props.database) await removeUser(dial, olds);
    await applyUser(dial, props);
  }),
  holds: tunnelled(SOCKET, hasUser),
  remove: tunnelled(SOCKET, removeUser),
});
