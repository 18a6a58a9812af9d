// The steps that configure PostgreSQL. They reach its Unix socket through SSH, where root is the superuser.
import type { dynamic } from "@pulumi/pulumi";
import { CroftError } from "../../core/errors";
import { formatRefusal } from "../../core/pulumi/holdings";
import { changedKeys } from "../../core/pulumi/provider";
import { stepProvider } from "../../hosts/ssh/step-provider";
import { tunnelled } from "../../hosts/ssh/tunnel";
import { checkLocale, checkMajorVersion } from "../holdings";
import { applyDatabase, closeCluster, hasDatabase, ownerOf, removeDatabase } from "./databases";
import { chooseLogin, hasOldLogins } from "./link-logins";
import { socketOf } from "./places";
import type { ClusterProps, DatabaseProps, LoginProps, UserProps } from "./props";
import { inCluster } from "./session";
import { applyUser, hasUser, removeUser, settleUser } from "./users";

export const cluster = stepProvider<ClusterProps>({
  // The release upgrades. This only refuses at preview what the host would refuse later.
  refuse({ majorVersion: old }, wanted) {
    for (const refusal of checkMajorVersion(old, wanted)) throw new CroftError(formatRefusal(refusal));
  },
  apply: tunnelled(socketOf, async (dial) => void (await closeCluster(dial))),
  holds: async () => true,
  remove: async () => undefined,
});

export const database = stepProvider<DatabaseProps>({
  refuse({ locale: old }, { database, locale }) {
    for (const refusal of checkLocale(database, old, locale)) throw new CroftError(formatRefusal(refusal));
  },
  apply: tunnelled(socketOf, applyDatabase),
  holds: tunnelled(socketOf, hasDatabase),
  remove: tunnelled(socketOf, async (dial, props: DatabaseProps) => {
    if (!(await removeDatabase(dial, props))) return;
    console.warn(
      `The database "${props.database}" stays on ${props.server}, with its owner locked out. Declare it again to use ` +
        'it. To delete it, declare it with "onDelete: drop", run pulumi up, and remove it again.',
    );
  }),
});

export const user = stepProvider<UserProps>({
  apply: tunnelled(socketOf, async (dial, props: UserProps, olds?: UserProps) => {
    // A database that is gone was renamed, and its users keep what they have in it.
    const moved =
      olds && olds.database !== props.database && (await inCluster(dial, (query) => ownerOf(query, olds.database)));
    if (moved) await removeUser(dial, olds);
    await applyUser(dial, props);
  }),
  holds: tunnelled(socketOf, hasUser),
  remove: tunnelled(socketOf, removeUser),
});

async function withLogin(props: LoginProps, olds?: LoginProps): Promise<LoginProps> {
  if (props.renderTo !== undefined) return { ...props, login: props.user };
  const choose = tunnelled(socketOf, (dial) => inCluster(dial, (query) => chooseLogin(query, props, olds?.login)));
  return { ...props, login: await choose(props) };
}

/** It changes nothing on the host. As a step of its own, its answer stays known in a preview until the password changes. */
export const login: dynamic.ResourceProvider<LoginProps, LoginProps> = {
  diff: async (_id, olds, news) => ({ changes: changedKeys(olds, news, ["user", "password"]).length > 0 }),
  create: async (props) => ({ id: props.server, outs: await withLogin(props) }),
  update: async (_id, olds, news) => ({ outs: await withLogin(news, olds) }),
};

export const oldLogins = stepProvider<UserProps>({
  apply: tunnelled(socketOf, settleUser),
  holds: tunnelled(socketOf, (dial, props: UserProps) =>
    inCluster(dial, async (query) => !(await hasOldLogins(query, props))),
  ),
  remove: async () => undefined,
});
