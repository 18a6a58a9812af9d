// A service's slot on a shared server. Its deletion takes the service off the server, and leaves its data.
import { DAY } from "../../core/duration";
import { releaseScripts } from "../release/provider";
import { labelOf, type Slot } from "../slot";
import { run } from "../ssh/jobs";
import { expectSuccess, type Outcome, showNotices } from "../ssh/output";
import { type StepProps, stepProvider } from "../ssh/step-provider";

export interface SlotProps extends StepProps {
  slot: Slot;
  /** The names that the service and the server have now. */
  service: string;
  sharedServer: string;
  /** Tells the component from one that succeeds it under the same name, and has the slot before this is deleted. */
  owner: string;
  keepsData: boolean;
}

function act(script: string, props: SlotProps): Promise<Outcome> {
  const values = { OWNER: props.owner, SHARED_SERVER: props.sharedServer, SLOT_BACKUPS: props.slot.backups };
  // The job may have to wait for a release or a backup to end.
  return run(props, { folder: __dirname, script, values, files: releaseScripts(), timeout: DAY });
}

export const provider = stepProvider<SlotProps>({
  apply: async (props) => expectSuccess(`make room for ${labelOf(props)}`, await act("occupy.sh", props)),
  holds: async () => true,
  async remove(props) {
    const outcome = await act("vacate.sh", props);
    expectSuccess(`remove ${labelOf(props)}`, outcome);
    showNotices(labelOf(props), outcome, []);
  },
});
