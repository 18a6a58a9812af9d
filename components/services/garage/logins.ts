// All keys of a store at once, for the commands. A restore takes them back to what they were.
import type { Logins } from "../../hosts/ssh/step-provider";
import { withTunnel } from "../../hosts/ssh/tunnel";
import { adminOf } from "./admin";
import { expireKey, isValid, keysMadeByCroft } from "./keys";
import type { KeyProps } from "./props";
import { bucket, key, layout } from "./providers";
import { adminPortOf } from "./workload";

export const logins: Logins<KeyProps> = {
  steps: { GarageLayout: layout, GarageBucket: bucket, GarageKey: key },
  revoker: "GarageOldKeys",
  isLogin: (props): props is KeyProps => "keyName" in props,

  refused: (target, wanted) =>
    withTunnel(target, adminPortOf, async (dial) => {
      const refused: string[] = [];
      for (const { adminToken, accessKey, keyName } of wanted) {
        if (!(await isValid(adminOf(dial, adminToken), accessKey))) refused.push(`the key "${keyName}"`);
      }
      return refused;
    }),

  revokeOthers: (target, wanted) =>
    withTunnel(target, adminPortOf, async (dial) => {
      const admin = adminOf(dial, wanted[0]?.adminToken ?? "");
      for (const id of await keysMadeByCroft(admin)) {
        if (!wanted.some(({ accessKey }) => accessKey === id)) await expireKey(admin, id);
      }
    }),
};
