// The steps that give links their users.
import { createHash } from "node:crypto";
import { HOUR } from "../../core/duration";
import { scripts } from "../../hosts/formats";
import { labelOf } from "../../hosts/slot";
import { run } from "../../hosts/ssh/jobs";
import { expectSuccess, type Outcome } from "../../hosts/ssh/output";
import { type StepProps, stepProvider } from "../../hosts/ssh/step-provider";
import type { Revocation } from "../credential";

/** It is read from state, so a key is never renamed. */
export interface UserProps extends StepProps, Revocation {
  /** The name of the service that has the link. */
  consumer: string;
  /** `<consumer>.<id>`. Each password has a user of its own, so that revoking it ends its connections and no others. */
  user: string;
  password: string;
}

function act(actions: string[], props: UserProps): Promise<Outcome> {
  const { consumer, user, password } = props;
  const hash = createHash("sha256").update(password).digest("hex");
  const values = { ACTIONS: actions, CONSUMER: consumer, LOGIN: user, HASH: hash };
  const [files, readOnly] = [scripts(__dirname, "valkey.sh"), actions.some((action) => action.startsWith("has_"))];
  // It may have to wait for a restore.
  return run(props, { folder: __dirname, script: "users.sh", values, files, timeout: HOUR, readOnly });
}

async function change(actions: string[], props: UserProps): Promise<void> {
  expectSuccess(`change the user of ${props.consumer} in ${labelOf(props)}`, await act(actions, props));
}

const holds = (action: string) => async (props: UserProps) => (await act([action], props)).status === 0;

export const user = stepProvider<UserProps>({
  apply: (props) => change(["add", ...(props.revokeAtOnce ? ["revoke_others"] : [])], props),
  holds: holds("has_user"),
  remove: (props) => change(["revoke"], props),
});

export const oldUsers = stepProvider<UserProps>({
  apply: (props) => change(["revoke_others"], props),
  holds: holds("has_no_others"),
  // After a failed release, this step still has the user that was in use.
  remove: (props) => change(["revoke"], props),
});
