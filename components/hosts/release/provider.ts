// Delivers a slot's packages, files and units as one release, which the host checks and, failing that, rolls back.
import type { dynamic } from "@pulumi/pulumi";
import { HOUR, MINUTE, SECOND } from "../../core/duration";
import { canonicalJson, compact, mapValues } from "../../core/values";
import { envFile, scripts, type Settings } from "../formats";
import { labelOf } from "../slot";
import { ConnectError } from "../ssh/connect";
import { unlessGone } from "../ssh/gone";
import { type Job, run } from "../ssh/jobs";
import { expectSuccess, showNotices, splitFacts } from "../ssh/output";
import type { Stage } from "../workload";
import type { ReleaseProps } from "./props";
import { isRendered, render, unrender } from "./render";

/** A restore is part of a release, and takes as long as the data is large. */
export const RELEASE_TIMEOUT = 24 * HOUR;

/** What a job needs to make a release. */
export const releaseScripts = (): Record<string, string> =>
  scripts(__dirname, "release.sh", "split-base.sh", "stage.sh", "switch.sh", "originals.sh", "failure-logs.sh");

/** The last release of a slot that has passed, as its host tells it. */
export interface GoodRelease {
  /** What it runs, where its hooks have recorded that. */
  version?: string;
  /** The version that a rollback has left. */
  heldBack?: string;
}

export function goodIn(facts: (kind: string) => string[][]): GoodRelease {
  const [version, heldBack] = facts("good")[0] ?? [];
  return { version: version || undefined, heldBack: heldBack || undefined };
}

const contentsOf = ({ files }: ReleaseProps): Record<string, string> => mapValues(files, ({ content }) => content);

function releaseEnv(props: ReleaseProps, more?: Settings): string {
  const entries = Object.entries(props.files);
  const hooks = (...stages: Stage[]): string[] =>
    stages.flatMap((stage) => (props.hooks ?? []).filter((hook) => hook.stage === stage).map(({ path }) => path));
  return envFile({
    PACKAGES: props.packages,
    MASKED: props.masked,
    UNITS: props.units,
    RELOADS: props.reloads ?? [],
    WATCHED: props.watched ?? [],
    MIN_HEALTHY_SECONDS: props.minHealthySeconds ?? 10,
    PATHS: entries.map(([path]) => path),
    MODES: entries.map(([, { mode }]) => mode),
    RESTARTS: entries.map(([, { restarts }]) => restarts ?? ""),
    EARLY: entries.filter(([, { early }]) => early).map(([path]) => path),
    STATELESS: props.data === false ? "yes" : "",
    PREPARE: hooks("prepare", "restore", "initialize"),
    CHECK: hooks("check"),
    STATUS: hooks("status"),
    HEAL: hooks("heal"),
    FINISH: hooks("finish"),
    CLEAN: hooks("clean"),
    ...more,
  });
}

/** What a job needs to stage this release. */
export const stagingOf = (props: ReleaseProps, more?: Settings): Pick<Job, "files" | "hostFiles"> => ({
  files: { ...releaseScripts(), "release.env": releaseEnv(props, more) },
  hostFiles: contentsOf(props),
});

/**
 * `hold` has what the plan takes a rollback to have left, and what this release is to record as left. Where the host knows
 * better, it changes nothing, and its word is returned.
 */
export async function release(
  props: ReleaseProps,
  olds?: ReleaseProps,
  hold?: { expected?: string; next?: string },
): Promise<GoodRelease | undefined> {
  if (olds) unrender(olds, props);
  if (props.renderTo !== undefined) {
    render(props);
    return undefined;
  }
  const outcome = await run(props, {
    folder: __dirname,
    script: "release.sh",
    values: {
      DEPLOYED_BEFORE: olds && olds.renderTo === undefined ? "yes" : "",
      ...(hold && { EXPECTED_HOLD: hold.expected ?? "" }),
    },
    ...stagingOf(props, { HELD_BACK: hold?.next ?? "" }),
    timeout: RELEASE_TIMEOUT,
    onProgress: (text) => console.log(`${labelOf(props)}: ${text}`),
  });
  const secrets = [...props.secrets, ...(olds?.secrets ?? [])];
  expectSuccess(`release to ${labelOf(props)}`, outcome, secrets);
  showNotices(labelOf(props), outcome, secrets);
  const { facts } = splitFacts(outcome.output);
  return facts("good").length > 0 ? goodIn(facts) : undefined;
}

/** How the host differs. The state's word stands where the host cannot say: a refresh must get past a dead one. */
export async function observe(props: ReleaseProps): Promise<{ drift?: string; good?: GoodRelease }> {
  if (props.renderTo !== undefined) return { drift: isRendered(props) ? undefined : "rendered files differ" };
  try {
    const files = { "release.env": releaseEnv(props) };
    const job = { folder: __dirname, script: "drift.sh", files, hostFiles: contentsOf(props), timeout: MINUTE };
    const timeout = Math.min(props.connectTimeout, 10 * SECOND);
    const { status, output } = await unlessGone(props, () => run(props, job, { timeout }));
    const { facts, text } = splitFacts(output);
    return { drift: status === 0 ? undefined : text || "the host differs", good: goodIn(facts) };
  } catch (error) {
    if (!(error instanceof ConnectError)) throw error;
    console.warn(`${props.server} was not checked for drift. ${error.message}`);
    return { drift: props.drift };
  }
}

export const provider = {
  diff: async (_id, olds, news) => ({ changes: canonicalJson(olds) !== canonicalJson(news) }),
  create: (props) => release(props).then(() => ({ id: props.server, outs: props })),
  update: (_id, olds, news) => release(news, olds).then(() => ({ outs: news })),
  read: async (id, state) => ({ id, props: state && compact({ ...state, drift: (await observe(state)).drift }) }),
  // On a real host, deleting the `HostSetup` or the `HostSlot` stops the units.
  delete: async (_id, props) => unrender(props),
} satisfies dynamic.ResourceProvider<ReleaseProps, ReleaseProps>;
