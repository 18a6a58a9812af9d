// Delivers a host's packages, files and units as one release, which the host checks and, failing that, rolls back.
import type { dynamic } from "@pulumi/pulumi";
import { HOUR, MINUTE, SECOND } from "../../core/duration";
import { changedKeys } from "../../core/provider";
import { envFile } from "./formats";
import type { ReleaseProps } from "./props";
import { isRendered, render, unrender } from "./render";
import { ConnectError, expectSuccess, type Job, redact, run } from "./ssh";
import { DATA_READY, HOOKS } from "./workload";

interface ReleaseState extends ReleaseProps {
  /** Set by a refresh that found the host to differ from its release. */
  drift?: string;
}

/** A restore is part of a release, and takes as long as the data is large. */
const RELEASE_TIMEOUT = 24 * HOUR;

function job(script: string, props: ReleaseProps, timeout: number, olds?: ReleaseProps): Job {
  const { serverId, packages, masked, units, files } = props;
  const entries = Object.entries(files);
  const settings = envFile({
    SERVER_ID: serverId,
    PACKAGES: packages,
    MASKED: masked,
    UNITS: units,
    PATHS: entries.map(([path]) => path),
    MODES: entries.map(([, { mode }]) => mode),
    RESTARTS: entries.map(([, { restarts }]) => restarts ?? ""),
    PREPARE: [HOOKS.prepare, HOOKS.restore, HOOKS.initialize],
    CHECK: HOOKS.check,
    FINISH: HOOKS.finish,
    DATA_READY,
    DEPLOYED_BEFORE: olds && olds.renderTo === undefined ? "yes" : "",
  });
  const contents = Object.fromEntries(entries.map(([path, { content }]) => [`files${path}`, content]));
  return { script, files: { ...contents, "job.env": settings }, timeout };
}

async function release(props: ReleaseProps, olds?: ReleaseProps): Promise<void> {
  if (props.renderTo !== undefined) return render(props);
  const outcome = await run(props, job("release.sh", props, RELEASE_TIMEOUT, olds));
  const secrets = [...props.secrets, ...(olds?.secrets ?? [])];
  expectSuccess(`release to ${props.server}`, outcome, secrets);
  for (const [, notice = ""] of outcome.output.matchAll(/^notice: (.*)/gm)) {
    console.warn(`${props.server}: ${redact(notice, secrets)}`);
  }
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
    await release(news, olds);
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
