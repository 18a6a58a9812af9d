// Opens ports of a host to a service that links to it, or lets that service's containers out of a shared server.
import { MINUTE } from "../../core/duration";
import { run } from "../ssh/jobs";
import { expectSuccess, type Outcome } from "../ssh/output";
import { type StepProps, stepProvider } from "../ssh/step-provider";
import type { Port } from "../workload";
import { admission, FIREWALL_RULES, GRANTS, OUTBOUND, passage } from "./firewall";

export interface GrantProps extends StepProps {
  /** Tells this grant from the host's others. */
  grant: string;
  port: number;
  /** Where there is more than that TCP port: all of them. */
  ports?: Port[];
  /** The private addresses at the link's other end. */
  sources: string[];
  /** Set at the end where the link begins: the bridge of the containers that have it. */
  bridge?: string;
}

function act(action: "put" | "compare" | "remove", props: GrantProps): Promise<Outcome> {
  const { grant, port, ports = [{ port }], sources, bridge } = props;
  const values = { ACTION: action, GRANT: `${bridge ? OUTBOUND : GRANTS}/${grant}.nft`, RULES: FIREWALL_RULES };
  const files = { rule: bridge ? passage(bridge, sources, ports) : admission(sources, ports) };
  return run(props, { folder: __dirname, script: "grant.sh", values, files, timeout: 5 * MINUTE, readOnly: true });
}

export const provider = stepProvider<GrantProps>({
  apply: async (props) => expectSuccess(`open port ${props.port} of ${props.server}`, await act("put", props)),
  holds: async (props) => (await act("compare", props)).status === 0,
  remove: async (props) => expectSuccess(`close port ${props.port} of ${props.server}`, await act("remove", props)),
});
