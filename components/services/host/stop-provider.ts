// Stops a host's service before a change of server type, for which Hetzner's provider cuts the power.
import type { dynamic } from "@pulumi/pulumi";
import { MINUTE } from "../../core/duration";
import { envFile, mountSettings } from "./formats";
import type { StopProps } from "./props";
import { expectSuccess, run } from "./ssh";
import { MOUNT_POINTS, type VolumeRole } from "./workload";

interface StopState {
  serverType: string;
  /** The steps that mount and start take this as an input, so they run again after each stop. */
  stoppedAt: string;
}

/** The provider resizes whenever its state differs, and that may be behind Hetzner or behind this resource's. */
function mustStop({ serverType, runningType }: StopProps, olds?: StopState): boolean {
  return runningType !== undefined && (runningType !== serverType || (olds?.serverType ?? serverType) !== serverType);
}

async function stop(props: StopProps, olds?: StopState): Promise<StopState> {
  const { server, serverType } = props;
  if (!mustStop(props, olds)) return { serverType, stoppedAt: olds?.stoppedAt ?? "never" };
  if (props.renderTo === undefined) {
    const files = { "job.env": envFile(mountSettings(Object.keys(MOUNT_POINTS) as VolumeRole[])) };
    const outcome = await run(props, { script: "stop.sh", files, timeout: 30 * MINUTE });
    expectSuccess(`stop ${server}, so it keeps its server type`, outcome);
  }
  return { serverType, stoppedAt: new Date().toISOString() };
}

export const provider: dynamic.ResourceProvider<StopProps, StopState> = {
  diff: async (_id, olds, news) => ({ changes: olds.serverType !== news.serverType || mustStop(news, olds) }),
  create: async (props) => ({ id: props.server, outs: await stop(props) }),
  update: async (_id, olds, news) => ({ outs: await stop(news, olds) }),
};
