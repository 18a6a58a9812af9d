// All logins of a server at once, for the commands. A restore takes them back to what they were.
import type { Logins } from "../../hosts/ssh/step-provider";
import { withTunnel } from "../../hosts/ssh/tunnel";
import { socketOf } from "./places";
import type { DatabaseProps, UserProps } from "./props";
import { cluster, database, user } from "./providers";
import { findRole, lockOut, loginsMadeByCroft, logsIn } from "./roles";
import { inCluster, inDatabase } from "./session";

type Login = DatabaseProps | UserProps;

const nameOf = (login: Login): string => ("user" in login ? (login.login ?? login.user) : login.database);

export const logins: Logins<Login> = {
  steps: { PostgresqlCluster: cluster, PostgresqlDatabase: database, PostgresqlUser: user },
  revoker: "PostgresqlOldLogins",
  isLogin: (props): props is Login => "password" in props,

  refused: (target, wanted) =>
    withTunnel(target, socketOf, (dial) =>
      inDatabase(dial, "postgres", async (query) => {
        const refused: string[] = [];
        for (const login of wanted) {
          const role = await findRole(query, nameOf(login), "kind" in login ? login.kind : "owner");
          if (!logsIn(role, login.password)) refused.push(`the password of "${nameOf(login)}"`);
        }
        return refused;
      }),
    ),

  revokeOthers: (target, wanted) =>
    withTunnel(target, socketOf, (dial) =>
      inCluster(dial, async (query) => {
        const names = wanted.map(nameOf);
        for (const name of await loginsMadeByCroft(query)) if (!names.includes(name)) await lockOut(query, name);
      }),
    ),
};
