// Delivers a host's packages, files and units as one release, which the host checks and, failing that, rolls back.
import type { dynamic } from "@pulumi/pulumi";
import { HOUR, MINUTE, SECOND } from "../../core/duration";
import { changedKeys } from "../../core/pulumi/provider";
import { compact } from "../../core/values";
import { chooseImage, type DeployedImage } from "../../services/docker/image";
import { envFile } from "../formats";
import { ConnectError, expectSuccess, type Job, run, showNotices, splitFacts } from "../ssh/jobs";
import type { ReleaseProps } from "../ssh/target";
import { DATA_READY, HOOKS, IMAGE_FILE } from "../workload";
import { isRendered, render, unrender } from "./render";

interface ReleaseState extends ReleaseProps {
  /** Set by a refresh that found the host to differ from its release. */
  drift?: string;
}

/** A restore is part of a release, and takes as long as the data is large. */
const RELEASE_TIMEOUT = 24 * HOUR;

function job(script: string, props: ReleaseProps, timeout: number, olds?: ReleaseProps): Job {
  const { serverId, packages, masked, units, files, image, imageUnit, heldBack = "" } = props;
  const entries = Object.entries(files);
  if (image !== undefined) entries.push([IMAGE_FILE, { content: `${image}\n`, mode: "644", restarts: imageUnit }]);
  const settings = envFile({
    SERVER_ID: serverId,
    PACKAGES: packages,
    MASKED: masked,
    UNITS: units,
    WATCHED: props.watched ?? [],
    MIN_HEALTHY_SECONDS: props.minHealthySeconds ?? 10,
    PATHS: entries.map(([path]) => path),
    MODES: entries.map(([, { mode }]) => mode),
    RESTARTS: entries.map(([, { restarts }]) => restarts ?? ""),
    PREPARE: [HOOKS.prepare, HOOKS.restore, HOOKS.initialize],
    CHECK: HOOKS.check,
    STATUS: HOOKS.status,
    FINISH: HOOKS.finish,
    CLEAN: HOOKS.clean,
    DATA_READY,
    HELD_BACK: heldBack,
    DEPLOYED_BEFORE: olds && olds.renderTo === undefined ? "yes" : "",
  });
  const contents = Object.fromEntries(entries.map(([path, { content }]) => [`files${path}`, content]));
  return { script, files: { ...contents, "job.env": settings }, timeout };
}

/** The image that a host says it runs, which is another than the state's after a rollback or an interrupted release. */
function withHostsImage<Props extends ReleaseProps>(props: Props, output: string): Props {
  const [image, heldBack] = splitFacts(output).facts("image")[0] ?? [];
  if (props.image === undefined || !image) return props;
  const deployed: DeployedImage = { image, heldBack: (props.imageOf === undefined && heldBack) || undefined };
  return compact({ ...props, ...deployed });
}

async function release(props: ReleaseProps, olds?: ReleaseProps): Promise<ReleaseProps> {
  if (props.renderTo !== undefined) {
    render(props);
    return props;
  }
  const outcome = await run(props, job("release.sh", props, RELEASE_TIMEOUT, olds));
  const secrets = [...props.secrets, ...(olds?.secrets ?? [])];
  expectSuccess(`release to ${props.server}`, outcome, secrets);
  showNotices(props.server, outcome, secrets);
  return withHostsImage(props, outcome.output);
}

/** The state as the host has it. It stays as it is where the host cannot say: a refresh must get past a dead one. */
async function observe(props: ReleaseState): Promise<ReleaseState> {
  if (props.renderTo !== undefined) return { ...props, drift: isRendered(props) ? undefined : "rendered files differ" };
  try {
    const timeout = Math.min(props.connectTimeout, 10 * SECOND);
    const { status, output } = await run(props, job("drift.sh", props, MINUTE), { timeout });
    const drift = status === 0 ? undefined : splitFacts(output).text || "the host differs";
    return { ...withHostsImage(props, output), drift };
  } catch (error) {
    if (!(error instanceof ConnectError)) throw error;
    console.warn(`${props.server} was not checked for drift. ${error.message}`);
    return props;
  }
}

export const provider: dynamic.ResourceProvider<ReleaseProps, ReleaseState> = {
  // The inputs that `olds` holds are those of the last release that passed, so a tag that failed does not last.
  async check(olds, { keepTag, ...news }) {
    const { image, heldBack } = chooseImage(news.server, olds, { image: news.image, keepTag });
    if (heldBack) {
      console.warn(
        `${news.server} stays on ${image}, as it was rolled back from ${heldBack}. A new image, or croft rollback --to, ends that.`,
      );
    }
    return { inputs: compact({ ...news, image, heldBack }) };
  },

  async diff(_id, olds, news) {
    const keys = Object.keys({ ...olds, ...news }) as (keyof ReleaseState)[];
    return { changes: changedKeys<ReleaseState, keyof ReleaseState>(olds, news, keys).length > 0 };
  },

  async create(props) {
    return { id: props.server, outs: await release(props) };
  },

  async update(_id, olds, news) {
    unrender(olds);
    return { outs: await release(news, olds) };
  },

  async read(id, state) {
    if (!state) return { id };
    const props = compact(await observe(state));
    const { drift: _, ...inputs } = props;
    return { id, props, ...(props.image !== undefined && { inputs }) };
  },

  // On a real host, deleting the `HostSetup` stops the units.
  async delete(_id, props) {
    unrender(props);
  },
};
