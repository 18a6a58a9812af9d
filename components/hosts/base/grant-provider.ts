// Opens one port of a host to the private addresses of a service that links to it.
import { MINUTE } from "../../core/duration";
import { run } from "../ssh/jobs";
import { expectSuccess, type Outcome } from "../ssh/output";
import { type StepProps, stepProvider } from "../ssh/step-provider";
import { admission, FIREWALL_RULES, GRANTS } from "./firewall";

export interface GrantProps extends StepProps {
  /** Tells this grant from the host's others. */
  grant: string;
  port: number;
  sources: string[];
}

function act(action: "put" | "compare" | "remove", props: GrantProps): Promise<Outcome> {
  const values = { ACTION: action, GRANT: `${GRANTS}/${props.grant}.nft`, RULES: FIREWALL_RULES };
  const files = { rule: admission(props.sources, props.port) };
  // The job may have to wait for a release to end.
  return run(props, { folder: __dirname, script: "grant.sh", values, files, timeout: 30 * MINUTE });
}

export const provider = stepProvider<GrantProps>({
  apply: async (props) => expectSuccess(`open port ${props.port} of ${props.server}`, await act("put", props)),
  holds: async (props) => (await act("compare", props)).status === 0,
  remove: async (props) => expectSuccess(`close port ${props.port} of ${props.server}`, await act("remove", props)),
});
