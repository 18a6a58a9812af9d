// The step that keeps a rotation from revoking the passwords and keys of a job that is running.
import { labelOf } from "../../../hosts/slot";
import { run } from "../../../hosts/ssh/jobs";
import { expectSuccess, showNotices } from "../../../hosts/ssh/output";
import { type StepProps, stepProvider } from "../../../hosts/ssh/step-provider";
import { DRAIN_JOBS } from "./commands";

export interface DrainProps extends StepProps {
  /** A digest of the variables that its links set. */
  links: string;
}

export const provider = stepProvider<DrainProps>({
  async apply(props, olds) {
    if (!olds || olds.links === props.links) return;
    const outcome = await run(props, DRAIN_JOBS);
    expectSuccess(`wait for the jobs of ${labelOf(props)}`, outcome);
    showNotices(labelOf(props), outcome, []);
  },
  holds: async () => true,
  remove: async () => undefined,
});
