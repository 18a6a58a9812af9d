// Runs a release command on a service's first host, in the image that is about to be released.
import type { dynamic } from "@pulumi/pulumi";
import { SECOND } from "../../core/duration";
import { changedKeys } from "../../core/pulumi/provider";
import { compact } from "../../core/values";
import { scripts } from "../../hosts/formats";
import { goodIn, type GoodRelease, RELEASE_TIMEOUT } from "../../hosts/release/provider";
import { labelOf } from "../../hosts/slot";
import { run } from "../../hosts/ssh/jobs";
import { expectSuccess, redact, showNotices, splitFacts } from "../../hosts/ssh/output";
import type { Target } from "../../hosts/ssh/target";
import { chooseImage, type WantedImage } from "./image";
import { PACKAGES } from "./workload";

/** What is kept of a run. */
export interface CommandState {
  server: string;
  image?: string;
  /** The command runs again when these or the image change, and not for a new server. */
  settings: unknown;
  /** To be struck from its logs. */
  secrets: string[];
  /** Set where the host was only rendered, so that nothing has run. */
  renderTo?: string;
}

export interface CommandProps extends CommandState, Target, WantedImage {
  /** In milliseconds. */
  timeout: number;
  /** Content by path, as the release will have it. */
  files: Record<string, string>;
}

/** The image to run it in. There is none where the release that follows would not run that, or will ask for a tag. */
function comingImage(props: CommandProps, { version, heldBack }: GoodRelease): string | undefined {
  const { server, keepTag, secrets } = props;
  const image = props.image ?? version;
  const chosen = chooseImage(server, { image: version ?? image, heldBack }, { image, keepTag });
  if (!chosen.heldBack && chosen.image === image) return image;
  const notice = `The release command does not run, because the service is pinned to ${version}.`;
  console.warn(redact(`${labelOf(props)}: ${notice}`, secrets));
  return undefined;
}

/** A host that knows of another rollback than `expected` runs nothing, and says what it has. */
async function attempt(props: CommandProps, image: string, expected: string): Promise<void> {
  const { secrets, timeout } = props;
  const outcome = await run(props, {
    folder: __dirname,
    script: "release-command.sh",
    values: { PACKAGES, IMAGE: image, EXPECTED_HOLD: expected, LIMIT: Math.ceil(timeout / SECOND) },
    files: scripts(__dirname, "containers.sh"),
    hostFiles: props.files,
    // The job may also have to wait for a release, to install Docker, and to pull the image.
    timeout: timeout + RELEASE_TIMEOUT,
  });
  const failed = `its release command failed, so no service that waits for it has switched`;
  expectSuccess(`release to ${labelOf(props)}: ${failed}`, outcome, secrets);
  showNotices(labelOf(props), outcome, secrets);
  const { facts } = splitFacts(outcome.output);
  const told = facts("good").length > 0 && goodIn(facts);
  const coming = told && comingImage(props, told);
  if (told && coming) await attempt(props, coming, told.heldBack ?? "");
}

/** No host has this as its rollback, so each says what it runs first. */
const ASK = "?";

async function execute(props: CommandProps): Promise<CommandState> {
  const { server, image, keepTag, settings, secrets, renderTo } = props;
  if (renderTo === undefined) await attempt(props, image ?? "", keepTag || !image ? ASK : "");
  return compact({ server, image, settings, secrets, renderTo });
}

export const provider: dynamic.ResourceProvider<CommandProps, CommandState> = {
  async check(olds, news) {
    // A command that is new to a running service has no tag to keep, and takes the image that the host runs.
    const { image } = news.keepTag && olds.image === undefined ? olds : chooseImage(news.server, olds, news);
    return { inputs: compact({ ...news, image }) };
  },
  diff: async (_id, olds, news) => ({
    changes: changedKeys<CommandState, keyof CommandState>(olds, news, ["image", "settings", "renderTo"]).length > 0,
  }),
  create: async (props) => ({ id: props.server, outs: await execute(props) }),
  update: async (_id, _olds, news) => ({ outs: await execute(news) }),
};
