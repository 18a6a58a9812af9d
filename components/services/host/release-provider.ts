// Delivers a host's packages, files and units as one release, which the host checks and, failing that, rolls back.
import type { dynamic } from "@pulumi/pulumi";
import { HOUR, MINUTE, SECOND } from "../../core/duration";
import { changedKeys } from "../../core/provider";
import { envFile } from "./formats";
import type { ReleaseProps } from "./props";
import { isRendered, render, unrender } from "./render";
import { ConnectError, expectSuccess, type Job, run } from "./ssh";
import { HOOKS } from "./workload";

interface ReleaseState extends ReleaseProps {
  /** Set by a refresh that found the host to differ from its release. */
  drift?: string;
}

function job(script: string, { serverId, packages, masked, units, files }: ReleaseProps, timeout: number): Job {
  const entries = Object.entries(files);
  const settings = envFile({
    SERVER_ID: serverId,
    PACKAGES: packages,
    MASKED: masked,
    UNITS: units,
    PATHS: entries.map(([path]) => path),
    MODES: entries.map(([, { mode }]) => mode),
    RESTARTS: entries.map(([, { restarts }]) => restarts ?? ""),
    PREPARE: HOOKS.prepare,
    CHECK: HOOKS.check,
  });
  const contents = Object.fromEntries(entries.map(([path, { content }]) => [`files${path}`, content]));
  return { script, files: { ...contents, "job.env": settings }, timeout };
}

async function release(props: ReleaseProps, oldSecrets: readonly string[] = []): Promise<void> {
  if (props.renderTo !== undefined) return render(props);
  const outcome = await run(props, job("release.sh", props, HOUR));
  expectSuccess(`release to ${props.server}`, outcome, [...props.secrets, ...oldSecrets]);
}

/** How the host differs from its release. Undefined where it does not, or cannot say: a refresh must get past a dead one. */
async function driftOf(props: ReleaseState): Promise<string | undefined> {
  if (props.renderTo !== undefined) return isRendered(props) ? undefined : "rendered files differ";
  try {
    const patience = Math.min(props.connectTimeout, 10 * SECOND);
    const { status, output } = await run(props, job("drift.sh", props, MINUTE), { patience });
    return status === 0 ? undefined : output || "the host differs";
  } catch (error) {
    if (!(error instanceof ConnectError)) throw error;
    console.warn(`${props.server} was not checked for drift. ${error.message}`);
    return props.drift;
  }
}

export const provider: dynamic.ResourceProvider<ReleaseProps, ReleaseState> = {
  async diff(_id, olds, news) {
    const keys = Object.keys({ ...olds, ...news }) as (keyof ReleaseState)[];
    return { changes: changedKeys<ReleaseState, keyof ReleaseState>(olds, news, keys).length > 0 };
  },

  async create(props) {
    await release(props);
    return { id: props.server, outs: props };
  },

  async update(_id, olds, news) {
    unrender(olds);
    await release(news, olds.secrets);
    return { outs: news };
  },

  async read(id, state) {
    if (!state) return { id };
    const { drift: _, ...props } = state;
    const drift = await driftOf(state);
    return { id, props: drift === undefined ? props : { ...props, drift } };
  },

  // On a real host, deleting the `HostSetup` stops the units.
  async delete(_id, props) {
    unrender(props);
  },
};
